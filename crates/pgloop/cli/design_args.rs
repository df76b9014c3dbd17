//! The flags that choose a design. Each takes a comma list, which only `compare` accepts.

use std::fmt;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use pgloop_driver::{Setup, Stage, Variant, Xact};
use pgloop_memory::{Allocator, Function, Inline, Macro, Palloc, Tuning};

use super::input_args::InputArgs;
use super::values::parse_bytes;
use super::{Exit, Outcome};
use crate::designs::Designs;

const PALLOC_FORMS: &[&str] = &[Function::NAME, Macro::NAME, Inline::NAME];
const MAX_EXTRA_PALLOCS: i64 = 1_000_000;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Design")]
pub(super) struct DesignArgs {
    /// The last stage to run
    #[arg(long, value_parser = one_of(Stage::ALL, Stage::name), ignore_case = true)]
    pub(super) stage: Option<Stage>,

    /// The list layout; `pgloop list` shows those compiled in [default: array]
    #[arg(long, value_name = "LAYOUT", value_delimiter = ',')]
    pub(super) list: Vec<String>,

    /// The allocator; `pgloop list` shows them [default: aset, or slab for queue]
    #[arg(long, value_name = "ALLOCATOR", value_delimiter = ',')]
    pub(super) alloc: Vec<String>,

    /// The first block of the contexts that start at 8kB, as in 64kB
    #[arg(long, value_name = "SIZE", value_delimiter = ',', value_parser = Size::parse)]
    pub(super) first_block: Vec<Size>,

    /// The largest block of the contexts whose blocks double up to 8MB
    #[arg(long, value_name = "SIZE", value_delimiter = ',', value_parser = Size::parse)]
    pub(super) max_block: Vec<Size>,

    /// A larger chunk gets a block of its own [default: 8kB under aset]
    #[arg(long, value_name = "SIZE", value_delimiter = ',', value_parser = Size::parse)]
    pub(super) chunk_limit: Vec<Size>,

    /// How palloc is called; inline goes with `--alloc bump` [default: function]
    #[arg(long, value_name = "FORM", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = one_of(PALLOC_FORMS, |name| name))]
    pub(super) palloc: Vec<&'static str>,

    /// When a transaction makes its four start-up allocations [default: lazy]
    #[arg(long, value_name = "WHEN", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = one_of(Xact::ALL, Xact::name))]
    pub(super) xact: Vec<Xact>,

    /// Small pallocs to add to each transaction [default: 0]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(..=MAX_EXTRA_PALLOCS))]
    pub(super) extra_pallocs: Vec<u32>,
}

/// Bytes, and how they were written, which is the name of their arm.
#[derive(Clone, Debug)]
pub(super) struct Size(u64, String);

impl Size {
    fn parse(text: &str) -> Result<Size, String> {
        Ok(Size(parse_bytes(text, 1)?, text.trim().into()))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.1)
    }
}

/// One value, or none, for each design flag.
#[derive(Clone, Debug, Default)]
pub(super) struct Choice {
    pub(super) list: Option<String>,
    pub(super) alloc: Option<String>,
    pub(super) first_block: Option<Size>,
    pub(super) max_block: Option<Size>,
    pub(super) chunk_limit: Option<Size>,
    pub(super) palloc: Option<&'static str>,
    pub(super) xact: Option<Xact>,
    pub(super) extra_pallocs: Option<u32>,
}

impl DesignArgs {
    /// Each flag, and how many values it has.
    pub(super) fn counts(&self) -> [(&'static str, usize); 9] {
        let DesignArgs { stage, list, alloc, first_block, max_block, chunk_limit, palloc, xact, extra_pallocs } = self;
        [
            ("--stage", stage.iter().len()),
            ("--list", list.len()),
            ("--alloc", alloc.len()),
            ("--first-block", first_block.len()),
            ("--max-block", max_block.len()),
            ("--chunk-limit", chunk_limit.len()),
            ("--palloc", palloc.len()),
            ("--xact", xact.len()),
            ("--extra-pallocs", extra_pallocs.len()),
        ]
    }

    /// With the defaults that depend on the workload filled in.
    pub(super) fn for_workload(&self, inputs: &InputArgs) -> DesignArgs {
        match self.alloc.is_empty() && inputs.memory_workload() == Some("queue") {
            true => DesignArgs { alloc: vec![Allocator::Slab.name().into()], ..self.clone() },
            false => self.clone(),
        }
    }

    /// The one design that the flags name.
    pub(super) fn variant(&self, designs: &Designs, default_stage: Stage) -> Outcome<Variant> {
        let choice = Choice {
            list: at_most_one("--list", &self.list)?,
            alloc: at_most_one("--alloc", &self.alloc)?,
            first_block: at_most_one("--first-block", &self.first_block)?,
            max_block: at_most_one("--max-block", &self.max_block)?,
            chunk_limit: at_most_one("--chunk-limit", &self.chunk_limit)?,
            palloc: at_most_one("--palloc", &self.palloc)?,
            xact: at_most_one("--xact", &self.xact)?,
            extra_pallocs: at_most_one("--extra-pallocs", &self.extra_pallocs)?,
        };
        let variant = choice.variant(designs, self.stage.unwrap_or(default_stage))?;
        refuse_idle_tuning([variant].into_iter()).map(|()| variant)
    }
}

impl Choice {
    /// Fills in the defaults, and refuses what cannot work.
    pub(super) fn variant(&self, designs: &Designs, stage: Stage) -> Outcome<Variant> {
        let palloc = self.palloc.unwrap_or(Function::NAME);
        let named = self.alloc.as_deref().map(|name| designs.find_allocator(name.trim()));
        let allocator = named.transpose().map_err(Exit::Usage)?.unwrap_or_default();
        if palloc == Inline::NAME && allocator != Allocator::Bump {
            let why = "only a bump allocation is short enough to inline";
            return Err(Exit::usage(format_args!("--palloc inline needs --alloc bump, not {allocator}: {why}")));
        }
        let [first, largest, limit] =
            [&self.first_block, &self.max_block, &self.chunk_limit].map(|size| size.as_ref().map(|size| size.0));
        let tuning = Tuning::new(first, largest, limit).map_err(Exit::Usage)?;
        let list = self.list.as_deref().map_or(designs.default_layout().list, str::trim);
        let (xact, extra_pallocs) = (self.xact.unwrap_or_default(), self.extra_pallocs.unwrap_or(0));
        Ok(Variant {
            front_end: designs.find(list, palloc).map_err(Exit::Usage)?,
            setup: Setup { stage, allocator, tuning, xact, extra_pallocs },
        })
    }
}

/// A size that none of the designs has a use for would be reported as measured.
pub(super) fn refuse_idle_tuning(variants: impl Iterator<Item = Variant> + Clone) -> Outcome {
    let Some(Variant { setup: first, .. }) = variants.clone().next() else { return Ok(()) };
    for (at, (flag, size)) in first.tuning.flags().into_iter().enumerate() {
        if size.is_some() && !variants.clone().any(|variant| variant.setup.allocator.takes_tuning()[at]) {
            return Err(Exit::usage(format_args!("--{flag} changes nothing under --alloc {}", first.allocator)));
        }
    }
    Ok(())
}

fn at_most_one<T: Clone>(flag: &str, values: &[T]) -> Outcome<Option<T>> {
    match values {
        [] | [_] => Ok(values.first().cloned()),
        _ => Err(Exit::usage(format_args!("{flag} takes one value here; `pgloop compare` takes several"))),
    }
}

/// Parses the name of one of `all`, and lists the names in help and errors.
pub(super) fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&value| PossibleValue::new(name(value)))).map(move |given| {
        *all.iter().find(|&&value| name(value).eq_ignore_ascii_case(&given)).expect("clap passes only listed names")
    })
}
