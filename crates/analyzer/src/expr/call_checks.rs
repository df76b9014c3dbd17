//! Whether the way that a call is written suits the kind of function that it names.

use pgloop_catalog::{AggregateKind, Catalog, FunctionKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::FuncCall;

use crate::resolve::{Call, Candidate};

/// What a call has besides its arguments.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Decorations {
    star: bool,
    distinct: bool,
    within_group: bool,
    filter: bool,
    over: bool,
    /// The items of ORDER BY.
    ordered: usize,
}

/// A call being checked. Its errors have no position yet.
pub(super) struct Checks<'c> {
    pub catalog: &'c Catalog,
    pub call: &'c Call<'c>,
    pub has: Decorations,
    /// The name as it was written.
    pub name: &'c dyn Fn() -> String,
}

impl Decorations {
    #[inline]
    pub(super) fn of<D: Design>(call: &FuncCall<'_, D>) -> Self {
        Decorations {
            star: call.agg_star,
            distinct: call.agg_distinct,
            within_group: call.agg_within_group,
            filter: call.agg_filter.is_some(),
            over: call.over.is_some(),
            ordered: call.agg_order.len(),
        }
    }

    #[inline]
    pub(super) fn are_none(self) -> bool {
        self == Decorations::default()
    }
}

impl Checks<'_> {
    /// The checks that come before the arguments are cast.
    #[inline]
    pub(super) fn kind(&self, candidate: &Candidate<'_, '_>) -> Result<()> {
        let (has, name) = (self.has, self.name);
        match candidate.function().kind {
            FunctionKind::Function => self.undecorated(),
            FunctionKind::Procedure => Err(error!(WRONG_OBJECT_TYPE, "{} is a procedure", self.signature())
                .with_hint("To call a procedure, use CALL.")),
            FunctionKind::Aggregate => self.aggregate(candidate),
            FunctionKind::Window if !has.over => {
                bail!(WRONG_OBJECT_TYPE, "window function {} requires an OVER clause", name())
            }
            FunctionKind::Window if has.within_group => {
                bail!(WRONG_OBJECT_TYPE, "window function {} cannot have WITHIN GROUP", name())
            }
            FunctionKind::Window => Ok(()),
        }
    }

    #[inline]
    pub(super) fn undecorated(&self) -> Result<()> {
        let (has, name) = (self.has, self.name);
        let what = match has {
            _ if has.are_none() => return Ok(()),
            Decorations { star: true, .. } => &format!("{}(*)", name()),
            Decorations { distinct: true, .. } => "DISTINCT",
            Decorations { within_group: true, .. } => "WITHIN GROUP",
            Decorations { ordered: 1.., .. } => "ORDER BY",
            Decorations { filter: true, .. } => "FILTER",
            _ => bail!(
                WRONG_OBJECT_TYPE,
                "OVER specified, but {} is not a window function nor an aggregate function",
                name()
            ),
        };
        bail!(WRONG_OBJECT_TYPE, "{what} specified, but {} is not an aggregate function", name())
    }

    fn aggregate(&self, candidate: &Candidate<'_, '_>) -> Result<()> {
        let (has, name, function) = (self.has, self.name, candidate.function());
        let Some(aggregate) = self.catalog.aggregate(function.oid).filter(|found| found.kind != AggregateKind::Normal)
        else {
            if has.within_group {
                bail!(WRONG_OBJECT_TYPE, "{} is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name());
            }
            return Ok(());
        };
        if !has.within_group {
            bail!(WRONG_OBJECT_TYPE, "WITHIN GROUP is required for ordered-set aggregate {}", name());
        }
        if has.over {
            bail!(FEATURE_NOT_SUPPORTED, "OVER is not supported for ordered-set aggregate {}", name());
        }
        let (direct, wanted) = (self.call.types.len() - has.ordered, usize::from(aggregate.direct_args));
        let (spread, plural) = (candidate.spread_count(), if wanted == 1 { "" } else { "s" });
        let hint = if !function.variadic_element.is_valid() || wanted < function.arg_types.len() {
            (direct != wanted).then(|| {
                format!("There is an ordered-set aggregate {}, but it requires {wanted} direct argument{plural}, not {direct}.", name())
            })
        } else if aggregate.kind == AggregateKind::Hypothetical {
            (spread != 2 * has.ordered).then(|| {
                format!(
                    "To use the hypothetical-set aggregate {}, the number of hypothetical direct arguments (here {}) \
                     must match the number of ordering columns (here {}).",
                    name(),
                    spread as isize - has.ordered as isize,
                    has.ordered
                )
            })
        } else {
            (spread <= has.ordered).then(|| {
                format!(
                    "There is an ordered-set aggregate {}, but it requires at least {wanted} direct argument{plural}.",
                    name()
                )
            })
        };
        hint.map_or(Ok(()), |hint| Err(self.missing().with_hint(hint)))
    }

    /// The checks of an aggregate or window call that come after its arguments are cast.
    pub(super) fn aggregation(&self, kind: FunctionKind) -> Result<()> {
        let (has, is_aggregate) = (self.has, kind == FunctionKind::Aggregate);
        if has.over && has.distinct {
            bail!(FEATURE_NOT_SUPPORTED, "DISTINCT is not implemented for window functions");
        }
        if is_aggregate && self.call.types.is_empty() && !has.star {
            bail!(WRONG_OBJECT_TYPE, "{}(*) must be used to call a parameterless aggregate function", (self.name)());
        }
        if !has.over && !self.call.names.is_empty() {
            bail!(FEATURE_NOT_SUPPORTED, "aggregates cannot use named arguments");
        }
        if has.over && has.ordered > 0 {
            bail!(FEATURE_NOT_SUPPORTED, "aggregate ORDER BY is not implemented for window functions");
        }
        if !is_aggregate && has.filter {
            bail!(FEATURE_NOT_SUPPORTED, "FILTER is not implemented for non-aggregate window functions");
        }
        Ok(())
    }

    #[cold]
    pub(super) fn missing(&self) -> Error {
        let hint = if self.has.ordered > 1 && !self.has.within_group {
            "No aggregate function matches the given name and argument types. Perhaps you misplaced ORDER BY; \
             ORDER BY must appear after all regular arguments of the aggregate."
        } else {
            "No function matches the given name and argument types. You might need to add explicit type casts."
        };
        error!(UNDEFINED_FUNCTION, "function {} does not exist", self.signature()).with_hint(hint)
    }

    #[cold]
    pub(super) fn ambiguous(&self) -> Error {
        error!(AMBIGUOUS_FUNCTION, "function {} is not unique", self.signature())
            .with_hint("Could not choose a best candidate function. You might need to add explicit type casts.")
    }

    fn signature(&self) -> String {
        let Call { types, names, .. } = *self.call;
        let labels = std::iter::repeat_n(String::new(), types.len() - names.len());
        let labels = labels.chain(names.iter().map(|name| format!("{name} => ")));
        let arguments: Vec<_> = labels.zip(types).map(|(label, &oid)| label + &self.catalog.format_type(oid)).collect();
        format!("{}({})", (self.name)(), arguments.join(", "))
    }
}
