//! Scans of one range table entry.

use pgloop_catalog::RelationKind;
use pgloop_nodes::expr::{Expr, Exprs, FullType, Var};
use pgloop_nodes::plan::{Plan, PlanKind, ScanMethod};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{RteSource, TargetEntry, TargetList};

use super::{Builder, PlanRef, Wanted, create_plan, estimate_of, is_same_value};
use crate::state::{BaseRel, Clauses, IndexPath, PathKind, PathRef};

type ScanParts<'m, D> = (PlanKind<'m, D>, Exprs<'m, D>, Option<PlanRef<'m, D>>);

impl<'m, D: Design> Builder<'m, D> {
    #[doc(alias = "create_scan_plan")]
    pub(super) fn scan(self, path: PathRef<'m, D>, wanted: Wanted) -> Result<PlanRef<'m, D>> {
        let (mcx, base) = (self.mcx, path.parent.base());
        let own = match path.kind {
            PathKind::Index(search) => search.index.restrictions.get(),
            _ => base.restrictions.get(),
        };
        let clauses = path.param.map_or(own, |param| own.concat_copy(mcx, param.clauses).share());
        let gates = self.gates(clauses);
        let wanted = if gates.is_empty() { wanted } else { Wanted::Columns };
        let targets = match wanted {
            Wanted::Nothing => List::NIL,
            _ => self.stored_columns(path, wanted).unwrap_or_else(|| self.targets(path)),
        };
        let (kind, quals, input) = self.scan_kind(path, base, clauses)?;
        let plan = mcx.node(Plan::new(kind, targets, input, estimate_of(path)));
        plan.quals.set(self.parameterized(path, quals));
        Ok(self.gated(path, plan, gates))
    }

    /// The kind of node, the conditions that are left for it to test, and its input.
    fn scan_kind(
        self,
        path: PathRef<'m, D>,
        base: &BaseRel<'m, D>,
        clauses: Clauses<'m, D>,
    ) -> Result<ScanParts<'m, D>> {
        let scan = |method| PlanKind::Scan { rel: base.index, method };
        let method = match (path.kind, base.rte.source.get()) {
            (PathKind::Index(search), _) => {
                let (method, quals) = self.index_scan(path, &search, clauses);
                return Ok((scan(method), quals, None));
            }
            (PathKind::BitmapHeap { bitmap }, _) => {
                let (method, quals, input) = self.bitmap_scan(path, bitmap, clauses)?;
                return Ok((scan(method), quals, Some(input)));
            }
            (PathKind::TidScan { quals, is_range }, _) => {
                let is_enforced =
                    |clause| (is_range || quals.len() == 1) && quals.iter().any(|own| implies(own, clause));
                let others = List::collect(self.mcx, clauses.iter().filter(|&clause| !is_enforced(clause)));
                let conditions = self.parameterized(path, self.conditions(quals));
                let method =
                    if is_range { ScanMethod::TidRange { conditions } } else { ScanMethod::Tid { conditions } };
                return Ok((scan(method), self.conditions(self.in_testing_order(others)), None));
            }
            (PathKind::Result, _) => {
                let one_time_quals = self.parameterized(path, self.conditions(self.in_testing_order(clauses)));
                return Ok((PlanKind::Result { one_time_quals }, List::NIL, None));
            }
            (PathKind::SubqueryScan { subpath }, _) if let Some(subroot) = base.subroot.get() => {
                self.demand_all(base.subplan_params.get());
                ScanMethod::Subquery { plan: create_plan(subroot, subpath)? }
            }
            (PathKind::CteScan(cte), RteSource::Cte { levels_up, .. }) => {
                let mut calls = self.root.ancestor(levels_up).upper.init_plans.iter();
                let param = calls.find(|call| call.plan_id == cte.plan_id).and_then(|call| call.set_params.first());
                ScanMethod::Cte { plan_id: cte.plan_id, param: param.ok_or_else(unplanned_cte)? }
            }
            (PathKind::WorkTableScan, RteSource::Cte { levels_up, .. }) => {
                let union = self.root.ancestor(levels_up.saturating_sub(1));
                ScanMethod::WorkTable { param: union.upper.work_table_param.get().ok_or_else(unplanned_cte)? }
            }
            (_, RteSource::Relation { sample: Some(sample), .. }) => {
                ScanMethod::Sample(self.parameterized(path, sample))
            }
            (_, RteSource::Relation { oid, .. }) => match self.root.catalog.relation(oid).kind {
                RelationKind::ForeignTable => ScanMethod::Foreign,
                _ => ScanMethod::Seq,
            },
            (_, RteSource::Function { functions, ordinality }) => {
                ScanMethod::Function { functions: self.parameterized(path, functions), ordinality }
            }
            (_, RteSource::TableFunc(table)) => ScanMethod::TableFunc(self.parameterized(path, table)),
            (_, RteSource::Values { rows, .. }) => ScanMethod::Values { rows: self.parameterized(path, rows) },
            _ => bail!(INTERNAL_ERROR, "a path does not suit its relation"),
        };
        Ok((scan(method), self.conditions(self.in_testing_order(clauses)), None))
    }

    /// Whether a node above would do as well with all of a scan's columns, which saves the scan from projecting.
    #[inline(always)]
    #[doc(alias = "use_physical_tlist")]
    pub(super) fn can_return_stored(self, path: PathRef<'m, D>, wanted: Wanted) -> bool {
        let Some(base) = path.parent.base.as_ref().filter(|base| base.parent.is_none()) else { return false };
        let (rels, target) = (path.parent.relids, path.target.get());
        let needs_system_column = || (base.first_column..=0).any(|number| !base.column(number).needed.get().is_empty());
        let computes_placeholder = || {
            self.root.placeholders.iter().any(|it| it.eval_at.get().is_subset(rels) && !it.needed.get().is_subset(rels))
        };
        // A physical target list has one entry for each column, so each sort-group key must be a different Var.
        let labels_fit = || {
            let labelled = || target.columns().filter(|&(_, label)| label != 0).map(|(expr, _)| expr);
            let is_first = |(place, key)| !labelled().take(place).any(|earlier| is_same_value(earlier, key));
            labelled().all(|key| key.is::<Var>()) && labelled().enumerate().all(is_first)
        };
        let needs_no_columns = matches!(path.kind, PathKind::BitmapHeap { .. }) && target.exprs.is_empty();
        wanted <= Wanted::Labelled
            && !matches!(base.rte.source.get(), RteSource::Result)
            && !needs_no_columns
            && !needs_system_column()
            && !computes_placeholder()
            && (wanted < Wanted::Labelled || labels_fit())
    }

    /// All the columns that the scan's source has, if it may return those.
    #[doc(alias = "build_physical_tlist")]
    fn stored_columns(self, path: PathRef<'m, D>, wanted: Wanted) -> Option<TargetList<'m, D>> {
        if !self.can_return_stored(path, wanted) {
            return None;
        }
        let (mcx, base) = (self.mcx, path.parent.base());
        let entry =
            |(ty, at)| mcx.node(TargetEntry::new(Expr::new(mcx, Var::new(base.index, at, ty)), at, None, false));
        let all = |types: &mut dyn Iterator<Item = FullType>| List::collect(mcx, types.zip(1..).map(entry));
        let targets = match (path.kind, base.rte.source.get()) {
            (PathKind::Index(IndexPath { index, index_only: true, .. }), _) => {
                index.target_list.iter().all(|entry| !entry.junk.get()).then(|| index.target_list.copy_to(mcx))?
            }
            (_, RteSource::Relation { oid, .. }) => {
                let columns = &self.root.catalog.relation(oid).columns;
                let types =
                    columns.iter().map(|it| FullType { oid: it.type_oid, typmod: it.typmod, collation: it.collation });
                columns.iter().all(|column| !column.dropped).then(|| List::collect(mcx, types.zip(1..).map(entry)))?
            }
            (_, RteSource::Subquery { .. }) => {
                let output = &base.subroot.get()?.target_list;
                let targets = all(&mut output.iter().map(|entry| entry.expr.get().full_type()));
                targets.iter().zip(output).for_each(|(own, entry)| own.junk.set(entry.junk.get()));
                targets
            }
            (_, RteSource::Values { columns, .. } | RteSource::Cte { columns, .. }) => all(&mut columns.iter()),
            _ => return None,
        };
        if wanted == Wanted::Labelled {
            self.label(targets, path);
        }
        Some(targets)
    }

    /// Gives stored columns the sort-group references that they have in the path's target.
    pub(super) fn label(self, targets: TargetList<'m, D>, path: PathRef<'m, D>) {
        for (key, label) in path.target.get().columns().filter(|&(_, label)| label != 0) {
            if let Some(entry) = targets.iter().find(|entry| is_same_value(entry.expr.get(), key)) {
                entry.sort_group_ref.set(label);
            }
        }
    }
}

/// Whether `clause` is `enforced` itself, or was derived from the same class.
pub(super) fn implies<'m, D: Design>(
    enforced: crate::state::Clause<'m, D>,
    clause: crate::state::Clause<'m, D>,
) -> bool {
    std::ptr::eq(enforced, clause)
        || enforced.parent_class.get().zip(clause.parent_class.get()).is_some_and(|(a, b)| std::ptr::eq(a, b))
}

#[cold]
fn unplanned_cte() -> Error {
    error!(INTERNAL_ERROR, "a CTE is scanned before it is planned")
}
