//! `pgloop sweep`.

use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use pgloop_base::SourceFile;
use pgloop_driver::{Job, Sql};
use pgloop_measure::{
    Arm, Engines, Exponents, Point, Reading, Saved, SavedResult, Scope, Server, SiteTraffic, Sweep as Swept,
    count_transaction, time_sizes, trace_sites,
};
use pgloop_postgres::{Installation, front_end, share_one_cpu};
use pgloop_report::text;
use pgloop_workload::Input;

use super::compare::arms;
use super::design_args::DesignArgs;
use super::destination::check_destination;
use super::input_args::InputArgs;
use super::inputs::{ReadSchema, refuse_unused};
use super::output::{Bar, Output, note, warn, warn_if_unoptimized};
use super::postgres::{Prepared, Ready, ServerArgs, Study, Wanted};
use super::values::{CoverageFloor, parse_seconds};
use super::{Exit, Outcome};
use crate::designs::Designs;
use crate::machine::{command_line, machine};

/// For a script of the user's.
const USUAL_SIZES: &[u32] = &[1, 4, 16, 64, 256];
/// Each has its own engines, and its own cluster of each server.
const MOST_SIZES: usize = 32;

#[derive(Args)]
#[command(after_help = "Each design flag takes a comma list. A script and a schema get the size as :size.

Examples:
  pgloop sweep partitions
  pgloop sweep many-joins --size 4,16,64,256 --list cons,array --save joins.json
  pgloop sweep partitions-join --server pg17 --server pg18
  pgloop sweep long-in-list --source ~/postgres --patch mine.patch --execute")]
pub(super) struct Sweep {
    /// Measure for this many seconds, over all sizes
    #[arg(short = 'T', long, value_name = "SECS", default_value = "5", value_parser = parse_seconds)]
    time: Duration,

    /// Save the result, for `pgloop report`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    #[command(flatten)]
    coverage: CoverageFloor,
    #[command(flatten)]
    servers: ServerArgs,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

/// One size, counted. Each list has the designs first, and then the servers.
#[derive(Default)]
struct Counted {
    readings: Vec<Reading>,
    sites: Vec<SiteTraffic>,
    engines: Engines,
    /// What the designs run, until the servers take it over.
    loaded: Option<(Sql, ReadSchema)>,
}

impl Sweep {
    pub(super) fn execute(self, designs: &Designs, out: &mut Output) -> Outcome {
        let swept = self.measure(designs)?;
        warn_if_unoptimized();
        let saved = Saved::new(SavedResult::Sweep(Box::new(swept.clone())));
        let stored = self.save.as_deref().map_or(Ok(()), |path| saved.write(path).map_err(Exit::usage));
        stored.and(out.result(&saved, || text::sweep(&swept)))
    }

    fn measure(&self, designs: &Designs) -> Outcome<Swept> {
        let ServerArgs { execute, servers_only, .. } = self.servers;
        let flags = [("--execute", execute), ("--servers-only", servers_only)];
        refuse_unused(
            "needs --server or --source",
            flags.map(|(flag, given)| (flag, given && !self.servers.arms.are_named())),
        )?;
        let (arms, left_out) = arms(&self.design, designs)?;
        left_out.iter().for_each(|cause| warn(format_args!("left out {cause}")));
        let (sizes, mut inputs) = (self.sizes()?, self.reusable_inputs()?);
        let command = command_line(["pgloop".into()].into_iter().chain(std::env::args_os().skip(1)));
        let (scope, points, growth, warnings, seconds) = Default::default();
        let (workload, machine) = (self.inputs.title(), machine());
        let mut swept =
            Swept { workload, scope, executes: execute, points, growth, warnings, seconds, command, machine };

        if arms.iter().any(|arm| arm.variant.setup.allocator != arms[0].variant.setup.allocator) {
            let warning =
                "allocators in one process can slow each other by a quarter; `compare` sets them side by side";
            warn(warning);
            swept.warnings.push(warning.into());
        }

        let (mut all, mut installations) = (Vec::new(), Vec::new());
        for &size in &sizes {
            note(format_args!("size {size}"));
            inputs.sizes = vec![size];
            let mut counted = Counted::default();
            if !servers_only {
                self.count_designs(&inputs, &arms, &mut counted, &mut swept)?;
            }
            if self.servers.arms.are_named() {
                self.count_servers(&inputs, &arms[0], &mut installations, &mut counted, &mut swept)?;
            }
            all.push(counted);
        }
        if all.len() > 1
            && !inputs.files.is_empty()
            && all.iter().all(|counted| counted.sites == all[0].sites && !counted.sites[0].is_empty())
        {
            let warning = "the counts are the same at every size; a script or a schema grows by using :size";
            warn(warning);
            swept.warnings.push(warning.into());
        }
        self.time(&mut all, &mut swept)?;

        let (last, designs) = (all.len() - 1, if servers_only { 0 } else { arms.len() });
        let ends = [last.saturating_sub(1), last];
        let exponents = |arm: usize| {
            Exponents::new(
                ends.map(|at| sizes[at]),
                ends.map(|at| &all[at].readings[arm]),
                ends.map(|at| &all[at].sites[arm]),
            )
        };
        swept.growth = (0..all[0].readings.len()).map(exponents).collect();
        for (size, Counted { readings, .. }) in sizes.into_iter().zip(all) {
            let (designs, servers) = (readings[..designs].to_vec(), readings[designs..].to_vec());
            swept.points.push(Point { size, first: designs.first().cloned(), designs, servers });
        }
        Ok(swept)
    }

    fn sizes(&self) -> Outcome<Vec<u32>> {
        let builtins = self.inputs.chosen_builtins().unwrap_or_default();
        let usual = builtins.iter().find_map(|(builtin, _)| builtin.growth.as_ref()).map_or(USUAL_SIZES, |it| it.sizes);
        let mut sizes = if self.inputs.sizes.is_empty() { usual.to_vec() } else { self.inputs.sizes.clone() };
        sizes.sort_unstable();
        sizes.dedup();
        match sizes.len() > MOST_SIZES {
            true => Err(Exit::usage(format_args!("--size has more than {MOST_SIZES} values, which is the limit"))),
            false => Ok(sizes),
        }
    }

    /// They are loaded for each size, and a pipe can be read only once.
    fn reusable_inputs(&self) -> Outcome<InputArgs> {
        let mut others = self.inputs.schemas.iter().chain(&self.servers.data);
        if let Some(pipe) =
            others.find(|path| *path == "-" || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()))
        {
            return Err(Exit::usage(format_args!(
                "{}: this is read for each size, so it must be a file",
                pipe.display()
            )));
        }
        self.save.iter().try_for_each(|path| check_destination(path, &self.inputs.paths(&Default::default())))?;
        let mut inputs = self.inputs.clone();
        for input in &mut inputs.files {
            if let Input::File { path, weight } = input
                && !path.is_file()
            {
                let ((name, mut reader), mut bytes) = (SourceFile::open(path).map_err(Exit::usage)?, Vec::new());
                reader.read_to_end(&mut bytes).map_err(|cause| Exit::usage(format_args!("{name}: {cause}")))?;
                *input = Input::Bytes { name, bytes, weight: *weight };
            }
        }
        Ok(inputs)
    }

    fn count_designs(&self, inputs: &InputArgs, arms: &[Arm], counted: &mut Counted, swept: &mut Swept) -> Outcome {
        let (job, schema) = inputs.job(&Vec::from_iter(arms.iter().map(|arm| arm.variant)), 1)?;
        self.save.iter().try_for_each(|path| check_destination(path, &inputs.paths(&schema)))?;
        swept.scope = Scope::new(&job, arms[0].variant);
        self.coverage.check(&swept.scope)?;
        let size = inputs.size().unwrap_or_default();
        swept.warnings.extend(swept.scope.thresholds.drain(..).map(|warning| format!("at size {size}, {warning}")));
        for Arm { name, variant } in arms {
            let (phases, mut sites) = (count_transaction(&job, *variant)?, SiteTraffic::new());
            for site in trace_sites(&job, *variant, false)?.sites {
                let sum = sites.entry((site.stage, site.function)).or_default();
                *sum = [sum[0] + site.pallocs, sum[1] + site.bytes];
            }
            let name = if name.is_empty() { "pgloop".to_owned() } else { name.clone() };
            let stages = phases.iter().map(|(phase, counts)| (phase.name().to_owned(), *counts)).collect();
            counted.readings.push(Reading {
                name,
                ns_per_transaction: 0.0,
                ns_interval: None,
                stages,
                total: Some(phases.total()),
            });
            counted.sites.push(sites);
            counted.engines.push(job.engine(*variant, 0, None)?);
        }
        if let Job::Sql(sql) = job {
            counted.loaded = Some((sql, schema));
        }
        Ok(())
    }

    fn count_servers(
        &self,
        inputs: &InputArgs,
        first: &Arm,
        installations: &mut Vec<Installation>,
        counted: &mut Counted,
        swept: &mut Swept,
    ) -> Outcome {
        let (Sweep { servers, coverage, save, .. }, variant) = (self, first.variant);
        let study = Study {
            servers,
            inputs,
            coverage,
            variant,
            wanted: Wanted::Both,
            save: save.as_ref(),
            record: None,
            loaded: counted.loaded.take(),
            installations,
        };
        let (report, Prepared { clusters, ready, .. }) = study.prepare(Vec::new())?;
        share_one_cpu(&clusters)?;
        match ready {
            Ready::Transactions(transactions) => counted.engines.extend(transactions.engines()?),
            Ready::Loop(sql) => {
                let through = [variant.setup.stage];
                clusters
                    .iter()
                    .try_for_each(|it| front_end::engines(it, &sql, &through).map(|all| counted.engines.extend(all)))?;
            }
        }
        // The warnings have the thresholds, by size.
        swept.scope = Scope { thresholds: Vec::new(), ..report.scope };
        let new_warnings = Vec::from_iter(report.warnings.into_iter().filter(|it| !swept.warnings.contains(it)));
        swept.warnings.extend(new_warnings);
        for Server { build, side, sites, .. } in report.servers {
            let stages = side.stages.into_iter().filter_map(|(stage, usage)| Some((stage, usage.counts?))).collect();
            let (name, total) = (build.name, side.total.counts);
            counted.readings.push(Reading { name, ns_per_transaction: 0.0, ns_interval: None, stages, total });
            counted.sites.push(
                sites.into_iter().map(|it| ((it.stage, it.function), [it.counts.pallocs, it.counts.bytes])).collect(),
            );
        }
        Ok(())
    }

    fn time(&self, all: &mut [Counted], swept: &mut Swept) -> Outcome {
        let (engines, bar, start) =
            (all.iter_mut().map(|it| std::mem::take(&mut it.engines)), Bar::new(), Instant::now());
        let times =
            time_sizes(engines.collect(), self.time, self.inputs.random_seed.0, &mut move |done| bar.show(done))?;
        swept.seconds = start.elapsed().as_secs_f64();
        for (reading, time) in all.iter_mut().flat_map(|it| &mut it.readings).zip(times.into_iter().flatten()) {
            (reading.ns_per_transaction, reading.ns_interval) = (time.ns, time.interval);
        }
        Ok(())
    }
}
