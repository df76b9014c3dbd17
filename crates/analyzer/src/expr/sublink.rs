//! Subqueries in expressions.

use pgloop_catalog::oids;
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;
use pgloop_nodes::raw::{self, Names};

use crate::resolve::array_of;
use crate::state::{Analyzer, Clause};

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformSubLink")]
    pub(super) fn sublink(&self, link: &raw::SubLink<'m, D>) -> Result<Expr<'m, D>> {
        let location = link.location;
        let kind = match link.sub_link_type {
            raw::SubLinkType::Exists => SubLinkType::Exists,
            raw::SubLinkType::All => SubLinkType::All,
            raw::SubLinkType::Any => SubLinkType::Any,
            raw::SubLinkType::Expr => SubLinkType::Expr,
            raw::SubLinkType::Array => SubLinkType::Array,
        };
        if let Some(left) = link.testexpr {
            let names = if link.oper_name.is_empty() { List::of(self.mcx, [name!("=")]) } else { link.oper_name };
            return self.comparing_sublink(kind, left, names, link.subselect, location);
        }
        let query = self.sublink_query(link.subselect, location)?;
        let result_type = if kind == SubLinkType::Exists { oids::BOOL } else { only_column_type(query, location)? };
        let result_type = match kind {
            SubLinkType::Array
                if !self.catalog.ty(result_type).is_array() || self.catalog.array_type(result_type).is_some() =>
            {
                array_of(self.catalog, result_type)?
            }
            _ => result_type,
        };
        Ok(Expr::new(self.mcx, SubLink { kind, id: 0, test: None, query, result_type, location }))
    }

    /// Analyzes the query of a sublink, if the clause may have one.
    pub(crate) fn sublink_query(
        &self,
        select: &'m raw::SelectStmt<'m, D>,
        location: Location,
    ) -> Result<&'m Query<'m, D>> {
        match self.clause.get() {
            Clause::IndexExpression => {
                bail!(FEATURE_NOT_SUPPORTED, at location, "cannot use subquery in index expression")
            }
            Clause::IndexPredicate => {
                bail!(FEATURE_NOT_SUPPORTED, at location, "cannot use subquery in index predicate")
            }
            _ => {}
        }
        self.query.has_sublinks.set(true);
        self.subquery(select)
    }

    /// `left op ANY (select)` and its kin, in which parameters stand for the query's columns.
    pub(super) fn comparing_sublink(
        &self,
        kind: SubLinkType,
        left: raw::Expr<'m, D>,
        names: Names<'m, D>,
        select: &'m raw::SelectStmt<'m, D>,
        location: Location,
    ) -> Result<Expr<'m, D>> {
        let mcx = self.mcx;
        let query = self.sublink_query(select, location)?;
        let left = self.expr(left)?;
        let left = left.get::<RowExpr<'m, D>>().map_or_else(|| List::of(mcx, [left]), |row| row.args);
        let columns = query.output().map(|entry| {
            let FullType { oid: type_oid, typmod, collation } = entry.expr.get().full_type();
            let (id, collation) = (entry.resno.get() as u32, Cell::new(collation));
            Expr::new(
                mcx,
                Param { kind: ParamKind::Sublink, id, type_oid, typmod, collation, location: Location::NONE },
            )
        });
        let right = List::collect(mcx, columns);
        if left.len() != right.len() {
            let amount = if left.len() < right.len() { "many" } else { "few" };
            bail!(SYNTAX_ERROR, at location, "subquery has too {amount} columns");
        }
        let test = Some(self.compare_rows(names, left, right, location)?);
        Ok(Expr::new(mcx, SubLink { kind, id: 0, test, query, result_type: oids::BOOL, location }))
    }
}

pub(super) fn only_column_type<D: Design>(query: &Query<'_, D>, location: Location) -> Result<Oid> {
    let mut columns = query.output();
    match (columns.next(), columns.next()) {
        (Some(only), None) => Ok(only.expr.get().type_oid()),
        _ => bail!(SYNTAX_ERROR, at location, "subquery must return only one column"),
    }
}
