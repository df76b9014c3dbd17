//! A trace that has been recorded, and can still be cut down.

use pgloop_trace::Trace;

/// All the transactions that were counted.
pub struct Recording {
    /// Its shares and its number of statements are not final.
    pub(crate) trace: Trace,
    /// For each transaction, its share times its statements.
    pub(crate) statements: Vec<f64>,
}

impl Recording {
    /// With only the `count` most common transactions.
    pub fn into_trace(self, count: usize) -> Trace {
        let Recording { mut trace, statements } = self;
        let sum = |trace: &Trace| trace.transactions.iter().map(|transaction| transaction.share).sum::<f64>();
        let all = sum(&trace);
        trace.transactions.truncate(count);
        let kept = sum(&trace);
        trace.transactions.iter_mut().for_each(|transaction| transaction.share /= kept);
        trace.statements_per_transaction = statements.iter().take(count).sum::<f64>() / kept;
        trace.kept_percent = (count < statements.len()).then(|| 100.0 * kept / all);
        trace
    }
}
