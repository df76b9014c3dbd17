//! The output columns of SELECT and RETURNING.

use pgloop_base::limits::MAX_TARGET_ENTRIES;
use pgloop_catalog::oids;
use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, TargetEntry};
use pgloop_nodes::raw;

use crate::expr::column_name;
use crate::scope::{Expansion, ends_in_star};
use crate::state::{Analyzer, Clause};

/// A target list that is being built.
pub(crate) type Targets<'m, D> = ListVar<'m, &'m TargetEntry<'m, D>, D>;
type Entries<'m, D> = OwnedList<'m, &'m TargetEntry<'m, D>, D>;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformTargetList")]
    pub(crate) fn add_targets(
        &self,
        items: raw::Targets<'m, D>,
        clause: Clause,
        targets: &Targets<'m, D>,
    ) -> Result<()> {
        self.within(
            clause,
            #[inline(always)]
            || {
                for item in items {
                    let column = item.val.get::<raw::ColumnRef<D>>();
                    if let Some(column) = column
                        && let Some(name) = column.fields.last().and_then(raw::Field::name)
                    {
                        self.add_target(targets, self.column_ref(column)?, Some(item.name.unwrap_or(name)))?;
                    } else if ends_in_star(item.val) {
                        targets.concat(self.mcx, self.star_entries(item.val, targets.len())?);
                    } else {
                        let expr = self.expr(item.val)?;
                        self.add_target(targets, expr, Some(item.name.unwrap_or_else(|| column_name(item.val, expr))))?;
                    }
                }
                Ok(())
            },
        )
    }

    /// Appends an entry. One with no name is junk.
    #[inline(always)]
    #[doc(alias = "transformTargetEntry")]
    pub(crate) fn add_target(
        &self,
        targets: &Targets<'m, D>,
        expr: Expr<'m, D>,
        name: Option<Str<'m>>,
    ) -> Result<&'m TargetEntry<'m, D>> {
        let entry = self.mcx.node(TargetEntry::new(expr, entry_number(targets.len())?, name, name.is_none()));
        targets.lappend(self.mcx, entry);
        Ok(entry)
    }

    /// The entries that a star stands for, to follow `before` others.
    #[inline(never)]
    fn star_entries(&self, star: raw::Expr<'m, D>, before: usize) -> Result<Entries<'m, D>> {
        let Some(bare) = star.get::<raw::ColumnRef<D>>().filter(|reference| reference.fields.len() == 1) else {
            return self.entries_of(self.expand_qualified_star(star)?, before);
        };
        let mut items = self.scope.iter().filter(|item| item.columns_visible.get()).peekable();
        if items.peek().is_none() {
            bail!(SYNTAX_ERROR, at bare.location, "SELECT * with no tables specified is not valid");
        }
        let mut entries = OwnedList::new();
        for item in items {
            entries.concat(self.mcx, self.entries_of(self.expand_item(item, bare.location), before + entries.len())?);
        }
        Ok(entries)
    }

    #[doc(alias = "expandNSItemAttrs")]
    pub(super) fn entries_of(&self, (names, exprs): Expansion<'m, D>, before: usize) -> Result<Entries<'m, D>> {
        let mut entries = OwnedList::new();
        for (at, (name, expr)) in names.iter().zip(exprs).enumerate() {
            entries.lappend(
                self.mcx,
                self.mcx.node(TargetEntry::new(expr, entry_number(before + at)?, Some(name), false)),
            );
        }
        Ok(entries)
    }

    /// Makes `text` of each literal or parameter that nothing has given a type.
    #[inline(always)]
    #[doc(alias = "resolveTargetListUnknowns")]
    pub(crate) fn settle_unknowns(&self, targets: &Targets<'m, D>) -> Result<()> {
        targets.iter().try_for_each(|entry| self.settled_type(entry).map(drop))
    }

    /// The type of an entry, which becomes `text` if it had none.
    #[inline]
    pub(super) fn settled_type(&self, entry: &TargetEntry<'m, D>) -> Result<Oid> {
        match entry.expr.get().type_oid() {
            oids::UNKNOWN => {
                entry.expr.set(self.coerce_implicitly(entry.expr.get(), oids::TEXT)?);
                Ok(oids::TEXT)
            }
            oid => Ok(oid),
        }
    }
}

/// The number of the entry that follows `before` others.
#[inline]
fn entry_number(before: usize) -> Result<AttrNumber> {
    if before >= MAX_TARGET_ENTRIES {
        bail!(TOO_MANY_COLUMNS, "target lists can have at most {MAX_TARGET_ENTRIES} entries");
    }
    Ok(before as AttrNumber + 1)
}
