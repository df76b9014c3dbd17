//! Arms that run in other processes, and take their turns when they are told to.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::rc::Rc;
use std::time::Duration;

use pgloop_driver::{Engine, Failure, Items, Job, Lap};
use serde::{Deserialize, Serialize};

use super::processes::failed;
use super::{Engines, Lineup, Pace, Sample, in_random_order, take_sample};

/// The lead-in and the batch are one order, so that nothing runs between them.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Order {
    arm: usize,
    stratum: usize,
    lead_in: u64,
    batch: u64,
    itemizes: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Reply {
    elapsed: Duration,
    interrupted: Duration,
    items: Vec<(Option<usize>, Duration)>,
}

/// One sample, with a child for each of the lineup's homes. `command` starts the one for a home, which reads `input` first.
pub(super) fn sample(
    command: &dyn Fn(usize) -> Command,
    mut input: File,
    (lineup, shares): (&Lineup, &[f64]),
    pace: Pace,
) -> Result<Sample, Failure> {
    let homes = Vec::from_iter(std::collections::BTreeSet::from_iter(lineup.homes.iter().copied()));
    on_one_cpu(|| {
        let players = in_random_order(homes.len(), pace.seed, |at| {
            let player = Player::start(command(homes[at]), &mut input)?;
            Ok((homes[at], Rc::new(RefCell::new(player))))
        })?;
        let players = BTreeMap::from_iter(players);
        let engine = |(arm, home): (usize, &usize)| -> Box<dyn Engine> {
            Box::new(Remote { player: Rc::clone(&players[home]), next: Order { arm, ..Order::default() } })
        };
        take_sample(&mut Engines::from_iter(lineup.homes.iter().enumerate().map(engine)), shares, pace)
    })
}

/// In a child: makes the arms of `home`, and runs them as it is told until its input ends.
pub(super) fn serve(job: &Job, lineup: &Lineup, home: usize, seed: u64) -> Result<(), Failure> {
    let make =
        |arm: usize| (lineup.homes[arm] == home).then(|| job.engine(lineup.arms[arm].variant, 0, None)).transpose();
    let mut engines = in_random_order(lineup.arms.len(), seed, make)?;
    // Another crate's `main` may have printed part of a line.
    writeln!(io::stdout())
        .and_then(|()| send(&mut io::stdout(), &Reply::default()))
        .map_err(failed("cannot answer"))?;
    for line in io::stdin().lines() {
        let order = line.and_then(|line| Ok(serde_json::from_str(&line)?));
        let Order { arm, stratum, lead_in, batch, itemizes } = order.map_err(failed("cannot read an order"))?;
        let engine = engines.get_mut(arm).and_then(Option::as_mut);
        let engine = engine.ok_or_else(|| Failure::External("a measuring process has other arms".into()))?;
        let mut items = Vec::with_capacity(if itemizes { 1024 } else { 0 });
        engine.keep_to(stratum);
        if lead_in > 0 {
            engine.lead_in(lead_in)?;
        }
        let Lap { elapsed, interrupted } = match itemizes {
            true => engine.itemize(batch, &mut |statement, time| items.push((statement, time)))?,
            false => engine.run(batch)?,
        };
        send(&mut io::stdout(), &Reply { elapsed, interrupted, items }).map_err(failed("cannot answer"))?;
    }
    Ok(())
}

fn send(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    pipe.write_all(format!("{}\n", serde_json::to_string(message)?).as_bytes())
}

struct Player {
    child: Child,
    replies: BufReader<ChildStdout>,
    /// A file, which unlike a pipe cannot fill.
    errors: File,
}

impl Player {
    /// Returns when it is ready, so that no start runs beside another's batch.
    fn start(mut command: Command, input: &mut File) -> Result<Player, Failure> {
        let mut spawn = || {
            let errors = tempfile::tempfile()?;
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?).spawn()?;
            Ok(Player { replies: BufReader::new(child.stdout.take().expect("it is a pipe")), child, errors })
        };
        let mut player = spawn().map_err(failed("cannot start a measuring process"))?;
        player.ask(|pipe| input.rewind().and_then(|()| io::copy(input, pipe)).map(drop))?;
        Ok(player)
    }

    fn ask(&mut self, write: impl FnOnce(&mut std::process::ChildStdin) -> io::Result<()>) -> Result<Reply, Failure> {
        let sent = write(self.child.stdin.as_mut().expect("it is a pipe"));
        // Another crate's `main` may print lines of its own.
        let mut lines = self.replies.by_ref().split(b'\n').map_while(Result::ok);
        let reply = sent.ok().and_then(|()| lines.find_map(|line| serde_json::from_slice(&line).ok()));
        reply.ok_or_else(|| {
            let mut said = Vec::new();
            let status = self.child.wait().map_or_else(|cause| cause.to_string(), |status| status.to_string());
            let _ = self.errors.rewind().and_then(|()| self.errors.read_to_end(&mut said));
            let said = String::from_utf8_lossy(&said);
            Failure::External(format!("a child process failed ({status})\n{said}").trim_end().into())
        })
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        let _ = self.child.wait();
    }
}

struct Remote {
    player: Rc<RefCell<Player>>,
    next: Order,
}

impl Remote {
    fn ask(&mut self, batch: u64, itemizes: bool, each: Items<'_>) -> Result<Lap, Failure> {
        let order = Order { batch, itemizes, lead_in: std::mem::take(&mut self.next.lead_in), ..self.next };
        let Reply { elapsed, interrupted, items } = self.player.borrow_mut().ask(|pipe| send(pipe, &order))?;
        items.into_iter().for_each(|(statement, time)| each(statement, time));
        Ok(Lap { elapsed, interrupted })
    }
}

impl Engine for Remote {
    fn run(&mut self, transactions: u64) -> Result<Lap, Failure> {
        self.ask(transactions, false, &mut |_, _| {})
    }

    fn lead_in(&mut self, transactions: u64) -> Result<(), Failure> {
        self.next.lead_in = transactions;
        Ok(())
    }

    fn keep_to(&mut self, stratum: usize) {
        self.next.stratum = stratum;
    }

    fn itemize(&mut self, transactions: u64, each: Items<'_>) -> Result<Lap, Failure> {
        self.ask(transactions, true, each)
    }
}

/// Two CPUs may run at different speeds. Children stay where their parent is; if the system refuses, intervals are wider.
fn on_one_cpu<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_os = "linux")]
    if let Ok(allowed) = rustix::thread::sched_getaffinity(None) {
        let mut here = rustix::thread::CpuSet::new();
        here.set(rustix::thread::sched_getcpu());
        let _ = rustix::thread::sched_setaffinity(None, &here);
        let result = work();
        let _ = rustix::thread::sched_setaffinity(None, &allowed);
        return result;
    }
    work()
}
