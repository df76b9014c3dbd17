//! What EXPLAIN and the plan checker both ask of a node. Neither is timed.

use super::{JoinMethod, Plan, PlanKind, ScanMethod};
use crate::expr::{ExprKind, SubPlan};
use crate::prelude::*;
use crate::tree::{Step, visit};

impl<'m, D: Design> Plan<'m, D> {
    /// The subplans that its own expressions call.
    pub fn called_subplans(&self) -> Vec<&'m SubPlan<'m, D>> {
        let mut found = Vec::new();
        visit(self, |expr| {
            if let ExprKind::SubPlan(subplan) = expr.kind() {
                found.push(subplan);
            }
            Step::Descend
        });
        found
    }
}

impl<D: Design> PlanKind<'_, D> {
    /// What EXPLAIN's JSON calls it, under "Node Type".
    pub fn node_type(&self) -> &'static str {
        match self {
            PlanKind::Result { .. } => "Result",
            PlanKind::ProjectSet => "ProjectSet",
            PlanKind::ModifyTable(_) => "ModifyTable",
            PlanKind::Append { .. } => "Append",
            PlanKind::MergeAppend { .. } => "Merge Append",
            PlanKind::RecursiveUnion { .. } => "Recursive Union",
            PlanKind::BitmapAnd { .. } => "BitmapAnd",
            PlanKind::BitmapOr { .. } => "BitmapOr",
            PlanKind::Scan { method, .. } => match method {
                ScanMethod::Seq => "Seq Scan",
                ScanMethod::Foreign => "Foreign Scan",
                ScanMethod::Sample(_) => "Sample Scan",
                ScanMethod::Index(_) => "Index Scan",
                ScanMethod::IndexOnly { .. } => "Index Only Scan",
                ScanMethod::BitmapIndex(_) => "Bitmap Index Scan",
                ScanMethod::BitmapHeap { .. } => "Bitmap Heap Scan",
                ScanMethod::Tid { .. } => "Tid Scan",
                ScanMethod::TidRange { .. } => "Tid Range Scan",
                ScanMethod::Subquery { .. } => "Subquery Scan",
                ScanMethod::Function { .. } => "Function Scan",
                ScanMethod::TableFunc(_) => "Table Function Scan",
                ScanMethod::Values { .. } => "Values Scan",
                ScanMethod::Cte { .. } => "CTE Scan",
                ScanMethod::WorkTable { .. } => "WorkTable Scan",
            },
            PlanKind::Join(join) => match join.method {
                JoinMethod::NestLoop { .. } => "Nested Loop",
                JoinMethod::Merge { .. } => "Merge Join",
                JoinMethod::Hash { .. } => "Hash Join",
            },
            PlanKind::Hash { .. } => "Hash",
            PlanKind::Material => "Materialize",
            PlanKind::Memoize { .. } => "Memoize",
            PlanKind::Sort { presorted: 0, .. } => "Sort",
            PlanKind::Sort { .. } => "Incremental Sort",
            PlanKind::Group { .. } => "Group",
            PlanKind::Agg(_) => "Aggregate",
            PlanKind::WindowAgg(_) => "WindowAgg",
            PlanKind::Unique { .. } => "Unique",
            PlanKind::SetOp(_) => "SetOp",
            PlanKind::LockRows { .. } => "LockRows",
            PlanKind::Limit { .. } => "Limit",
        }
    }
}
