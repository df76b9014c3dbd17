//! From a backend's events to a trace, in which each transaction stands alone.
//!
//! What one transaction leaves and the next frees, as it does the unnamed statement, is freed at the end of the first.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use pgloop_trace::{Call, Context, Coverage, Site, Trace, Transaction};

use crate::events::{Event, EventFile, Operation, Stack};
use crate::{Error, Recording};

const ZEROING: [&str; 3] = ["palloc0", "MemoryContextAllocZero", "MemoryContextAllocZeroAligned"];

#[derive(Default)]
pub(crate) struct Recorder {
    /// Each with what tells it from others like it: a lasting one's address, or a passing one's number among those alive.
    contexts: IndexSet<(Context, u64)>,
    sites: IndexSet<Site>,
    /// Each with its share, and that times its statements.
    transactions: IndexMap<Vec<pgloop_trace::Event>, (f64, f64)>,
}

/// The lives of the contexts in one file of events.
#[derive(Default)]
struct Lives {
    /// By address, the places in the file of the transactions that delete one, in order.
    deletions: HashMap<u64, Vec<u64>>,
    deleted_names: HashSet<String>,
    /// Those seen so far, and not deleted.
    known: HashSet<u64>,
}

/// One transaction, as it is written.
#[derive(Default)]
struct Draft {
    events: Vec<pgloop_trace::Event>,
    /// The numbers of the contexts in use, by address.
    contexts: HashMap<u64, u32>,
    /// By context, the numbers of its live chunks, by address.
    chunks: BTreeMap<u32, HashMap<u64, u32>>,
    pallocs: u32,
    /// The site and the context's name of each pfree of an earlier transaction's chunk.
    late_frees: Vec<(u32, String)>,
}

impl Recorder {
    /// Adds the last transactions between `borders`, which sent these `statements` and together have this `share`.
    pub(crate) fn add(
        &mut self,
        events: &EventFile,
        stacks: &[Stack],
        (borders, statements): (&[u64], &[u64]),
        share: f64,
    ) -> Result<(), Error> {
        let count = statements.len();
        let (stacks, first) =
            (HashMap::<_, _>::from_iter(stacks.iter().map(|it| (it.id, it))), borders.len() - 1 - count);
        let mut lives = Lives::default();
        events.read([0, borders[first]], |event| {
            lives.note(event);
            Some(())
        })?;
        for &[start, end] in borders[first..].array_windows() {
            events.read([start, end], |event| {
                lives.note_deletion(event, start);
                Some(())
            })?;
        }
        for (&[start, end], &sent) in borders[first..].array_windows().zip(statements) {
            let mut draft = Draft::default();
            events.read([start, end], |event| {
                if event.operation != Operation::Release {
                    self.write(&mut draft, event, stacks.get(&event.stack)?, &lives, start)?;
                    lives.note(event);
                }
                Some(())
            })?;
            let (sum, share) = (self.transactions.entry(self.finish(draft)).or_default(), share / count as f64);
            *sum = (sum.0 + share, sum.1 + share * sent as f64);
        }
        Ok(())
    }

    pub(crate) fn into_recording(mut self, server: &str, mode: &str, coverage: Option<Coverage>) -> Recording {
        self.transactions.sort_by(|_, one, _, two| two.0.total_cmp(&one.0));
        let parts = self.transactions.into_iter().map(|(events, (share, sent))| (Transaction { share, events }, sent));
        let (transactions, statements) = parts.unzip();
        let trace = Trace {
            server: server.into(),
            mode: mode.into(),
            statements_per_transaction: 0.0,
            kept_percent: None,
            coverage,
            contexts: self.contexts.into_iter().map(|(context, _)| context).collect(),
            sites: self.sites.into_iter().collect(),
            transactions,
        };
        Recording { trace, statements }
    }

    /// `None` if the event makes no sense. `place` is that of its transaction.
    fn write(&mut self, draft: &mut Draft, event: &Event<'_>, stack: &Stack, lives: &Lives, place: u64) -> Option<()> {
        let earlier = draft.contexts.get(&event.context).and_then(|context| draft.chunks.get_mut(context));
        let (former, size) = (earlier.and_then(|chunks| chunks.remove(&event.former)), u32::try_from(event.size).ok()?);
        let call = match (event.operation, former) {
            (Operation::Pfree, None) => {
                draft.late_frees.push((self.site(stack), event.name.to_owned()));
                return Some(());
            }
            (Operation::Pfree, Some(chunk)) => Call::Pfree { chunk },
            (Operation::Repalloc, None) => return Some(()),
            (Operation::Repalloc, Some(chunk)) => {
                draft.chunks.get_mut(draft.contexts.get(&event.context)?)?.insert(event.chunk, chunk);
                Call::Repalloc { chunk, size }
            }
            (Operation::Reset | Operation::Delete, _) => {
                let is_earlier = !draft.contexts.contains_key(&event.context) && lives.known.contains(&event.context);
                if is_earlier && !lives.lasts(event, place) {
                    return Some(());
                }
                let context = self.context(draft, event, stack, lives, place);
                draft.chunks.remove(&context);
                if event.operation == Operation::Reset {
                    Call::Reset { context }
                } else {
                    // Deleting an AllocSet resets it first, which a replay's will too.
                    draft.events.pop_if(|last| last.call == Call::Reset { context });
                    draft.contexts.remove(&event.context);
                    Call::Delete { context }
                }
            }
            _ => {
                let context = self.context(draft, event, stack, lives, place);
                draft.chunks.entry(context).or_default().insert(event.chunk, draft.pallocs);
                draft.pallocs += 1;
                let by_call = stack.callers.first().is_some_and(|caller| ZEROING.contains(&caller.as_str()));
                match by_call || event.operation == Operation::ZeroedPalloc {
                    true => Call::Palloc0 { context, size },
                    false => Call::Palloc { context, size },
                }
            }
        };
        draft.events.push(pgloop_trace::Event { site: self.site(stack), call });
        Some(())
    }

    /// No method sees a context being made, so that is written before its first use.
    fn context(&mut self, draft: &mut Draft, event: &Event<'_>, stack: &Stack, lives: &Lives, place: u64) -> u32 {
        if let Some(&number) = draft.contexts.get(&event.context) {
            return number;
        }
        let ([first_block, max_block], lasts) = (event.blocks.map(|size| size as usize), lives.lasts(event, place));
        let described = Context { name: event.name.into(), kind: event.kind, first_block, max_block, lasts };
        let alike = draft.contexts.values().map(|number| &self.contexts[*number as usize]);
        let taken = HashSet::<u64>::from_iter(alike.filter(|(other, _)| *other == described).map(|(_, which)| *which));
        let which = if lasts { event.context } else { (0..).find(|which| !taken.contains(which)).unwrap_or_default() };
        let context = self.contexts.insert_full((described, which)).0 as u32;
        draft.contexts.insert(event.context, context);
        if !lasts {
            draft.events.push(pgloop_trace::Event { site: self.site(stack), call: Call::Create { context } });
        }
        context
    }

    fn site(&mut self, Stack { stage, site, asker, list_pallocs, .. }: &Stack) -> u32 {
        let site =
            Site { stage: stage.clone(), function: site.clone(), call: asker.clone(), by_list: *list_pallocs > 0 };
        self.sites.insert_full(site).0 as u32
    }

    /// In a steady state, a transaction leaves as many chunks for later ones to free as it frees of earlier ones'.
    fn finish(&self, Draft { mut events, chunks, late_frees, .. }: Draft) -> Vec<pgloop_trace::Event> {
        let mut left: HashMap<&str, Vec<u32>> = HashMap::new();
        for (context, chunks) in chunks {
            left.entry(&self.contexts[context as usize].0.name).or_default().extend(chunks.into_values());
        }
        left.values_mut().for_each(|chunks| chunks.sort_unstable());
        for (site, name) in late_frees {
            let chunk = left.get_mut(name.as_str()).and_then(Vec::pop);
            events.extend(chunk.map(|chunk| pgloop_trace::Event { site, call: Call::Pfree { chunk } }));
        }
        events
    }
}

impl Lives {
    fn note(&mut self, event: &Event<'_>) {
        match event.operation {
            Operation::Release => {}
            Operation::Delete => _ = self.known.remove(&event.context),
            _ => _ = self.known.insert(event.context),
        }
    }

    fn note_deletion(&mut self, event: &Event<'_>, place: u64) {
        if event.operation == Operation::Delete {
            self.deletions.entry(event.context).or_default().push(place);
            self.deleted_names.insert(event.name.to_owned());
        }
    }

    /// A new one that is never seen to go may be the last transaction's, which would go as those of its name did.
    fn lasts(&self, event: &Event<'_>, place: u64) -> bool {
        let is_deleted = self.deletions.get(&event.context).and_then(|places| places.last()) >= Some(&place);
        !is_deleted && (self.known.contains(&event.context) || !self.deleted_names.contains(event.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_next_transaction_frees_is_freed_by_the_one_that_made_it() {
        let transaction = |old: u64, new: u64| {
            let lines = [
                format!("f 2 100 0 {old}1 0 0 0 8192 8192 aset Top"),
                format!("x 2 {old} 0 0 0 0 0 1024 8192 aset Unnamed"),
                format!("d 2 {old} 0 0 0 0 0 1024 8192 aset Unnamed"),
                format!("a 1 {new} 7 0 20 40 0 1024 8192 aset Unnamed"),
                format!("r 2 {new} 8 7 50 72 0 1024 8192 aset Unnamed"),
                format!("a 2 100 {new}1 0 30 40 0 8192 8192 aset Top"),
                "a 2 900 9 0 8 8 0 8192 8192 bump Scratch".into(),
                "x 2 900 0 0 0 0 0 8192 8192 bump Scratch".into(),
                "d 2 900 0 0 0 0 0 8192 8192 bump Scratch".into(),
            ];
            lines.join("\n") + "\n"
        };
        let (events, borders) = EventFile::of(&[&transaction(1, 2), &transaction(2, 3), &transaction(3, 4)]);
        let stacks = [Stack::of(1, "parse", "makeA_Expr", "palloc0"), Stack::of(2, "portal", "PortalDrop", "palloc")];
        let mut recorder = Recorder::default();
        recorder.add(&events, &stacks, (&borders, &[1, 1]), 1.0).unwrap();
        let trace = recorder.into_recording("18.6", "extended", None).into_trace(usize::MAX);

        let contexts = Vec::from_iter(trace.contexts.iter().map(|context| (context.name.as_str(), context.lasts)));
        assert_eq!(contexts, [("Unnamed", false), ("Top", true), ("Scratch", false)]);
        let [Transaction { share: 1.0, events }] = &trace.transactions[..] else { panic!("{trace:?}") };
        assert_eq!(
            Vec::from_iter(events.iter().map(ToString::to_string)).join(", "),
            "create 1 0, palloc0 1 0 20, repalloc 0 0 50, palloc 0 1 30, create 0 2, palloc 0 2 8, delete 0 2, pfree 0 1"
        );
        assert!(trace.programs().is_ok());
    }
}
