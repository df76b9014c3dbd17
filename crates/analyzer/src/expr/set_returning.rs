//! Where set-returning functions may stand.
//!
//! The level remembers its latest such call. If that changes while an argument is analyzed, the argument has one.

use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::{Step, visit};

use crate::state::{Analyzer, Clause};

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// Checks that the clause allows `call`, and remembers it. `before` is the latest call before its arguments.
    #[doc(alias = "check_srf_call_placement")]
    pub(super) fn note_set_call(
        &self,
        call: Expr<'m, D>,
        before: Option<Expr<'m, D>>,
        location: Location,
    ) -> Result<()> {
        let place = match self.clause.get() {
            Clause::SelectTarget
            | Clause::InsertTarget
            | Clause::SingleValues
            | Clause::GroupBy
            | Clause::OrderBy
            | Clause::DistinctOn
            | Clause::WindowPartition
            | Clause::WindowOrder => {
                self.query.has_target_srfs.set(true);
                None
            }
            Clause::FromFunction => match self.set_call_since(before) {
                Some(inner) => bail!(
                    FEATURE_NOT_SUPPORTED, at inner.location(),
                    "set-returning functions must appear at top level of FROM"
                ),
                None => None,
            },
            Clause::None | Clause::Stored => None,
            Clause::FrameRange | Clause::FrameRows | Clause::FrameGroups => Some("window definitions"),
            other => Some(other.place()),
        };
        if let Some(place) = place {
            bail!(FEATURE_NOT_SUPPORTED, at location, "set-returning functions are not allowed in {place}");
        }
        self.last_srf.set(Some(call));
        Ok(())
    }

    #[inline]
    fn set_call_since(&self, before: Option<Expr<'m, D>>) -> Option<Expr<'m, D>> {
        self.last_srf.get().filter(|&latest| !before.is_some_and(|before| before.is_same(latest)))
    }

    /// Fails with `message` if there has been a set-returning call since `before`.
    #[inline]
    pub(super) fn forbid_new_set_call(&self, before: Option<Expr<'m, D>>, message: &str) -> Result<()> {
        self.set_call_since(before).map_or(Ok(()), |call| Err(misplaced(message, call.location())))
    }

    /// Whether `expr` gives a set of values.
    #[inline]
    pub(crate) fn returns_set(&self, expr: Expr<'m, D>) -> bool {
        self.last_srf.get().is_some()
            && visit(&expr, |part| match part.kind() {
                ExprKind::FuncExpr(FuncExpr { returns_set: true, .. })
                | ExprKind::OpExpr(OpExpr { returns_set: true, .. }) => Step::Stop,
                ExprKind::Aggref(_) | ExprKind::GroupingFunc(_) | ExprKind::WindowFunc(_) => Step::Skip,
                _ => Step::Descend,
            })
    }
}

#[cold]
fn misplaced(message: &str, location: Location) -> Error {
    error!(FEATURE_NOT_SUPPORTED, at location, "{message}")
        .with_hint("You might be able to move the set-returning function into a LATERAL FROM item.")
}
