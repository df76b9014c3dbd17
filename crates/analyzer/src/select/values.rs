//! VALUES as a query.

use pgloop_nodes::expr::{Expr, FullType};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::ColumnTypes;
use pgloop_nodes::raw;

use crate::resolve::common_typmod;
use crate::state::{Analyzer, Clause};

type Cells<'m, D> = OwnedList<'m, Expr<'m, D>, D>;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformValuesClause")]
    pub(super) fn values_query(&self, raw: &raw::SelectStmt<'m, D>) -> Result<()> {
        let (mcx, query) = (self.mcx, self.query);
        self.with(raw.with_clause)?;
        let columns = self.value_columns(raw.values_lists)?;
        let mut types = Buffer::with_capacity(mcx, columns.len());
        let rows = mcx.array(raw.values_lists.len(), |_| OwnedList::new());
        for column in columns {
            types.push(mcx, self.unify(column)?);
            rows.iter_mut().zip(column.iter()).for_each(|(row, cell)| row.lappend(mcx, cell));
            column.take().free(mcx);
        }
        let rows = List::collect(mcx, rows.iter_mut().map(|row| row.take().share()));
        let item = self.add_values(rows, ColumnTypes::collect(mcx, types.iter().copied()));
        self.scope.lappend(mcx, item);
        query.join_tree.items.lappend(mcx, self.leaf(item));
        query.target_list.put(self.entries_of(self.expand_item(item, Location::NONE), 0)?);
        self.order_by(raw.sort_clause)?;
        self.limits(raw)?;
        if let Some(clause) = raw.locking_clause.first() {
            bail!(FEATURE_NOT_SUPPORTED, "{} cannot be applied to VALUES", clause.strength.keywords());
        }
        self.assign_query_collations(query)
    }

    /// Analyzes the rows, and sorts their cells into columns.
    fn value_columns(&self, rows: List<'m, raw::Exprs<'m, D>, D>) -> Result<&'m mut [Cells<'m, D>]> {
        let (mut columns, mut width) = (&mut [][..], None);
        for row in rows {
            let row = self.within(Clause::Values, || self.row_items(row, false))?;
            if width.is_none() {
                columns = self.mcx.array(row.len(), |_| OwnedList::new());
            }
            check_row_length(&row, &mut width)?;
            columns.iter_mut().zip(&row).for_each(|(column, cell)| column.lappend(self.mcx, cell));
            row.free(self.mcx);
        }
        Ok(columns)
    }

    /// Casts the cells of a column to one type.
    fn unify(&self, column: &mut Cells<'m, D>) -> Result<FullType> {
        let (oid, _) = self.common_type(&*column, "VALUES")?;
        let mut outcome = Ok(());
        column.update(self.mcx, |cell| match outcome {
            Ok(()) => self.to_common_type(cell, oid, "VALUES").map_err(|error| outcome = Err(error)).unwrap_or(cell),
            Err(_) => cell,
        });
        outcome?;
        Ok(FullType { oid, typmod: common_typmod(&*column, oid), collation: self.common_collation(&*column, true)? })
    }
}

/// Checks a row against the `width` of the first, which the first sets.
#[inline]
pub(crate) fn check_row_length<D: Design>(row: &Cells<'_, D>, width: &mut Option<usize>) -> Result<()> {
    if *width.get_or_insert(row.len()) != row.len() {
        bail!(SYNTAX_ERROR, at row.first().map_or(Location::NONE, Expr::location), "VALUES lists must all be the same length");
    }
    Ok(())
}
