//! ON CONFLICT.

use pgloop_catalog::oids;
use pgloop_nodes::expr::{Expr, FullType, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{InferenceElem, OnConflictExpr, TargetEntry, TargetList};
use pgloop_nodes::raw::{self, OnConflictAction, SortByDir, SortByNulls};

use super::Target;
use crate::resolve::dotted;
use crate::scope::{Columns, ScopeItem, column_type};
use crate::state::{Analyzer, Clause};

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformOnConflictClause")]
    pub(super) fn on_conflict(
        &self,
        target: Target<'m, D>,
        raw: &raw::OnConflictClause<'m, D>,
    ) -> Result<OnConflictExpr<'m, D>> {
        let (mcx, updates) = (self.mcx, raw.action == OnConflictAction::Update);
        if updates && raw.infer.is_none() {
            return Err(error!(SYNTAX_ERROR, at raw.location, "ON CONFLICT DO UPDATE requires inference specification or constraint name")
                .with_hint("For example, ON CONFLICT (column_name)."));
        }
        if target.table.namespace == oids::namespace::PG_CATALOG && target.table.view.is_none() {
            bail!(FEATURE_NOT_SUPPORTED, at raw.location, "ON CONFLICT is not supported with system catalog tables");
        }
        let excluded = updates.then(|| self.add_excluded(target)).transpose()?;
        let (arbiters, arbiter_where, set, quals, excluded_targets) = Default::default();
        let clause = OnConflictExpr {
            updates,
            arbiters,
            arbiter_where,
            constraint: raw.infer.and_then(|infer| infer.conname),
            set,
            quals,
            excluded: Cell::new(excluded.map(|item| item.rel)),
            excluded_targets,
        };
        if let Some(infer) = raw.infer {
            clause.arbiters.set(
                infer.index_elems.try_map(mcx, |key| Ok::<_, Error>(mcx.node(self.arbiter(key, infer.location)?)))?,
            );
            clause
                .arbiter_where
                .set(infer.where_clause.map(|raw| self.expr_in(raw, Clause::IndexPredicate)).transpose()?);
        }
        if let Some(name) = clause.constraint.filter(|name| target.table.find_constraint(name.name()).is_none()) {
            bail!(UNDEFINED_OBJECT, "constraint \"{name}\" for table \"{}\" does not exist", target.table.name);
        }
        if let Some(excluded) = excluded {
            clause.excluded_targets.set(self.excluded_targets(target, excluded));
            self.scope.lappend(mcx, excluded);
            clause.set.set(self.set_list(target, raw.target_list)?.share());
            clause.quals.set(self.condition(raw.where_clause, Clause::Where, "WHERE")?);
            self.scope.edit(mcx, |scope| scope.pop(mcx));
        }
        Ok(clause)
    }

    /// The row that was to be inserted. It is stored nowhere, so it has no system columns.
    fn add_excluded(&self, target: Target<'m, D>) -> Result<&'m ScopeItem<'m, D>> {
        let item = self.add_unlisted_table(target.table, Some(name!("excluded")))?;
        if let Columns::Table { has_system_columns, .. } = &mut item.columns {
            *has_system_columns = false;
        }
        Ok(item)
    }

    /// An entry for each column of EXCLUDED, and a junk one for its whole row.
    #[doc(alias = "BuildOnConflictExcludedTargetlist")]
    fn excluded_targets(&self, target: Target<'m, D>, excluded: &ScopeItem<'m, D>) -> TargetList<'m, D> {
        let mcx = self.mcx;
        let var = |attno, ty| Expr::new(mcx, Var::new(excluded.rel, attno, ty));
        let columns = target.table.columns.iter().zip(excluded.names.columns.iter()).map(|(column, name)| match column
            .dropped
        {
            true => TargetEntry::new(self.null_const(FullType::plain(oids::INT4)), column.number, None, false),
            false => {
                TargetEntry::new(var(column.number, column_type(column)), column.number, Some(name.copy_to(mcx)), false)
            }
        });
        let whole_row = TargetEntry::new(var(0, FullType::plain(target.table.row_type)), 0, None, true);
        List::collect(mcx, columns.chain([whole_row]).map(|entry| mcx.node(entry)))
    }

    #[doc(alias = "resolve_unique_index_expr")]
    fn arbiter(&self, key: &raw::IndexElem<'m, D>, location: Location) -> Result<InferenceElem<'m, D>> {
        if key.ordering != SortByDir::Default {
            bail!(INVALID_COLUMN_REFERENCE, at location, "ASC/DESC is not allowed in ON CONFLICT clause");
        }
        if key.nulls_ordering != SortByNulls::Default {
            bail!(INVALID_COLUMN_REFERENCE, at location, "NULLS FIRST/LAST is not allowed in ON CONFLICT clause");
        }
        let expr = match key.expr {
            Some(raw) => self.expr_in(raw, Clause::IndexExpression)?,
            None => {
                let fields = List::collect(self.mcx, key.name.map(raw::Field::from));
                self.column_ref(&raw::ColumnRef { fields, location })?
            }
        };
        let collation =
            (!key.collation.is_empty()).then(|| self.collation_named(key.collation, expr.location())).transpose()?;
        let operator_class = (!key.opclass.is_empty()).then(|| self.btree_class_named(key.opclass)).transpose()?;
        Ok(InferenceElem { expr, collation, operator_class })
    }

    fn btree_class_named(&self, names: raw::Names<'m, D>) -> Result<Oid> {
        let (path, name) = self.qualified(names, Location::NONE)?;
        match self.catalog.find_operator_class(path, name.name(), oids::method::BTREE) {
            Some(class) => Ok(class.oid),
            None => bail!(
                UNDEFINED_OBJECT,
                "operator class \"{}\" does not exist for access method \"btree\"",
                dotted(names)
            ),
        }
    }
}
