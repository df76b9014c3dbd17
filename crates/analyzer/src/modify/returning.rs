//! RETURNING, with OLD and NEW.

use pgloop_nodes::expr::VarReturning;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Alias;
use pgloop_nodes::raw::{self, ReturningOptionKind};

use super::Target;
use crate::scope::ScopeItem;
use crate::select::Targets;
use crate::state::{Analyzer, Clause};

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformReturningClause")]
    pub(super) fn returning(
        &self,
        target: Target<'m, D>,
        raw: Option<&raw::ReturningClause<'m, D>>,
        clause: Clause,
    ) -> Result<()> {
        let Some(raw) = raw else { return Ok(()) };
        let (mcx, visible) = (self.mcx, self.scope.len());
        self.add_row_versions(target, raw.options)?;
        let targets = Targets::new();
        self.add_targets(raw.exprs, clause, &targets)?;
        if targets.is_empty() {
            let location = raw.exprs.first().map_or(Location::NONE, |item| item.location);
            bail!(SYNTAX_ERROR, at location, "RETURNING must have at least one column");
        }
        self.settle_unknowns(&targets)?;
        self.query.returning.set(targets.get());
        self.scope.edit(mcx, |scope| scope.truncate(mcx, visible));
        Ok(())
    }

    /// Puts OLD and NEW in scope, under the names that `options` give them, or else their own if those are free.
    fn add_row_versions(
        &self,
        target: Target<'m, D>,
        options: List<'m, &'m raw::ReturningOption<'m>, D>,
    ) -> Result<()> {
        for (at, &raw::ReturningOption { option, value, location }) in options.iter().enumerate() {
            if options.iter().take(at).any(|earlier| earlier.option == option) {
                let keyword = if option == ReturningOptionKind::Old { "OLD" } else { "NEW" };
                bail!(SYNTAX_ERROR, at location, "{keyword} cannot be specified multiple times");
            }
            if self.find_local_table(value, Location::NONE)?.is_some() {
                bail!(DUPLICATE_ALIAS, at location, "table name \"{value}\" specified more than once");
            }
            self.add_row_version(target, option, value);
        }
        for (version, name) in [(ReturningOptionKind::Old, name!("old")), (ReturningOptionKind::New, name!("new"))] {
            if options.iter().all(|given| given.option != version)
                && self.find_local_table(name, Location::NONE)?.is_none()
            {
                self.add_row_version(target, version, name);
            }
        }
        Ok(())
    }

    #[doc(alias = "addNSItemForReturning")]
    fn add_row_version(&self, Target { item, .. }: Target<'m, D>, version: ReturningOptionKind, name: Str<'m>) {
        let mcx = self.mcx;
        self.scope.lappend(
            mcx,
            mcx.node(ScopeItem {
                names: mcx.node(Alias { name, columns: item.names.columns }),
                returning: if version == ReturningOptionKind::Old { VarReturning::Old } else { VarReturning::New },
                columns_visible: Cell::new(false),
                ..ScopeItem::new(item.entry, item.rel, item.columns)
            }),
        );
    }
}
