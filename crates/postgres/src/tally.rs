//! From a backend's events to its counts.

use std::collections::HashMap;

use pgloop_measure::Counts;

use crate::allocations::{STAGES, StageIndex};
use crate::events::{Event, EventFile, Operation, Stack};
use crate::{Allocations, Error};

/// The sum over the transactions between `borders`. Peaks are those of one transaction's own chunks.
pub(crate) fn count(events: &EventFile, stacks: &[Stack], borders: &[u64]) -> Result<Allocations, Error> {
    let mut tally = Tally::new(stacks);
    for transaction in borders.array_windows() {
        events.read(*transaction, |event| tally.note(event))?;
        tally.forget_chunks();
    }
    Ok(tally.finish())
}

/// A level, and the highest that it has been.
#[derive(Clone, Copy, Default)]
struct Gauge {
    now: u64,
    most: u64,
}

impl Gauge {
    fn change(&mut self, from: u64, to: u64) {
        self.now = self.now + to - from;
        self.most = self.most.max(self.now);
    }
}

/// A site's, or that of all contexts of one name.
#[derive(Clone, Default)]
struct Account {
    counts: Counts,
    live: Gauge,
    held: Gauge,
}

#[derive(Default)]
struct Context {
    /// Its place in `Tally::accounts`.
    account: usize,
    held: u64,
    /// Each live chunk's space and its site's account, by its address.
    chunks: HashMap<u64, (u64, usize)>,
}

struct Caller<'s> {
    stack: &'s Stack,
    stage: StageIndex,
    account: usize,
    pallocs: f64,
}

#[derive(Default)]
struct Tally<'s> {
    callers: HashMap<u64, Caller<'s>>,
    contexts: HashMap<u64, Context>,
    accounts: Vec<Account>,
    site_accounts: HashMap<(StageIndex, &'s str), usize>,
    context_accounts: HashMap<String, usize>,
    all: Account,
    stages: [Counts; STAGES.len()],
}

impl<'s> Tally<'s> {
    fn new(stacks: &'s [Stack]) -> Self {
        let mut tally = Tally::default();
        for stack in stacks {
            let stage = STAGES.iter().position(|name| *name == stack.stage).expect("the extension is our own");
            let account = *tally.site_accounts.entry((stage, &stack.site)).or_insert_with(|| open(&mut tally.accounts));
            tally.callers.insert(stack.id, Caller { stack, stage, account, pallocs: 0.0 });
        }
        tally
    }

    /// `None` if it makes no sense.
    fn note(&mut self, event: &Event<'_>) -> Option<()> {
        let Tally { callers, contexts, accounts, context_accounts, all, stages, .. } = self;
        let context = contexts.entry(event.context).or_insert_with(|| {
            let account = *context_accounts.entry(event.name.to_owned()).or_insert_with(|| open(accounts));
            Context { account, ..Context::default() }
        });
        let (own, held) = (context.account, std::mem::replace(&mut context.held, event.held));
        [&mut accounts[own], &mut *all].into_iter().for_each(|account| account.held.change(held, event.held));
        let mut change_live = |site: usize, from, to| {
            [site, own].into_iter().for_each(|account| accounts[account].live.change(from, to));
            all.live.change(from, to);
        };
        if matches!(event.operation, Operation::Reset | Operation::Delete) {
            context.chunks.drain().for_each(|(_, (space, site))| change_live(site, space, 0));
            if event.operation == Operation::Delete {
                contexts.remove(&event.context);
            }
        }
        let Some(context) = contexts.get_mut(&event.context).filter(|_| event.chunk != 0 || event.former != 0) else {
            return Some(());
        };
        let (caller, former) = (callers.get_mut(&event.stack)?, context.chunks.remove(&event.former));
        former.into_iter().for_each(|(space, site)| change_live(site, space, 0));
        if event.operation != Operation::Pfree {
            context.chunks.insert(event.chunk, (event.space, caller.account));
            change_live(caller.account, 0, event.space);
        }
        let consumed_bytes = event.space.saturating_sub(former.map_or(0, |(space, _)| space)) as f64;
        let (bytes, by_list) = (event.size as f64, f64::from(caller.stack.list_pallocs > 0));
        let (list_pallocs, list_bytes, none) = (by_list, by_list * bytes, Counts::default());
        let counts = match event.operation {
            Operation::Palloc | Operation::ZeroedPalloc => {
                Counts { pallocs: 1.0, list_pallocs, bytes, list_bytes, consumed_bytes, ..none }
            }
            Operation::Repalloc => Counts { repallocs: 1.0, consumed_bytes, ..none },
            _ => Counts { frees: 1.0, ..none },
        };
        caller.pallocs += counts.pallocs;
        [caller.account, own].into_iter().for_each(|account| accounts[account].counts.add(&counts, 1.0));
        stages[caller.stage].add(&Counts { peak_bytes: all.live.now as f64, ..counts }, 1.0);
        Some(())
    }

    fn forget_chunks(&mut self) {
        self.contexts.values_mut().for_each(|context| context.chunks.clear());
        self.accounts.iter_mut().chain([&mut self.all]).for_each(|account| account.live.now = 0);
    }

    fn finish(self) -> Allocations {
        let counts = |account: usize| {
            let Account { counts, live, .. } = &self.accounts[account];
            Counts { peak_bytes: live.most as f64, ..*counts }
        };
        let mut found = Allocations { held_in_all: self.all.held.most, ..Allocations::default() };
        found.stages.extend(self.stages.into_iter().enumerate());
        let sites = self.site_accounts.iter().map(|((stage, site), at)| ((*stage, (*site).to_owned()), counts(*at)));
        found.sites.extend(sites.filter(|(_, counts)| *counts != Counts::default()));
        for (name, &account) in &self.context_accounts {
            found.contexts.insert(name.clone(), counts(account));
            found.held.insert(name.clone(), self.accounts[account].held.most);
        }
        for Caller { stack, stage, pallocs, .. } in self.callers.values().filter(|caller| caller.pallocs > 0.0) {
            *found.callers.entry(stack.asker.clone()).or_default() += pallocs;
            *found.stacks.entry(stack.frames()).or_default() += pallocs;
            stack.list_lengths.iter().for_each(|length| *found.lengths.entry((*stage, *length)).or_default() += 1.0);
        }
        found
    }
}

const UNNAMED: &str = "?";

impl Stack {
    /// Without those that every stack of a backend starts with.
    fn own_callers(&self) -> &[String] {
        &self.callers[..self.callers.iter().position(|caller| caller == "PostgresMain").unwrap_or(self.callers.len())]
    }

    fn frames(&self) -> String {
        let callers = self.own_callers().iter().rev().filter(|caller| *caller != UNNAMED);
        Vec::from_iter([&self.stage].into_iter().chain(callers).map(String::as_str)).join(";")
    }
}

fn open(accounts: &mut Vec<Account>) -> usize {
    accounts.push(Account::default());
    accounts.len() - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_frees_and_resets_are_counted_by_stage_site_and_context() {
        let transaction = "a 1 100 1000 0 20 40 8192 8192 8192 aset Message Context\n\
             z 2 200 2000 0 100 136 1024 1024 8192 aset scratch\n\
             r 2 200 3000 2000 200 264 2048 1024 8192 aset scratch\n\
             d 2 200 0 0 0 0 0 1024 8192 aset scratch\n\
             a 2 100 1100 0 8 16 8192 8192 8192 aset Message Context\n\
             f 1 100 0 1100 0 0 8192 8192 8192 aset Message Context\n";
        let (events, borders) = EventFile::of(&["not counted\n", transaction, transaction]);
        let stacks = [Stack::of(1, "parse", "base_yyparse", "lappend"), Stack::of(2, "plan", "geqo_eval", "palloc")];
        let found = count(&events, &stacks, &borders[1..]).unwrap();

        let (pallocs, list_pallocs, bytes, list_bytes) = (6.0, 2.0, 256.0, 40.0);
        let (consumed_bytes, peak_bytes, repallocs, frees) = (2.0 * (40.0 + 264.0 + 16.0), 304.0, 2.0, 2.0);
        let total = Counts { pallocs, list_pallocs, bytes, list_bytes, consumed_bytes, peak_bytes, repallocs, frees };
        assert_eq!(found.of_first(STAGES.len()), total);
        assert_eq!((found.contexts["Message Context"].peak_bytes, found.contexts["scratch"].peak_bytes), (56.0, 264.0));
        assert_eq!((found.held["scratch"], found.held_in_all), (2048, 8192 + 2048));
        assert_eq!((found.sites[&(3, "geqo_eval".into())].pallocs, found.stacks["plan;geqo_eval;palloc"]), (4.0, 4.0));
    }
}
