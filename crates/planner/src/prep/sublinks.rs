//! Pulling up sublinks: turning ANY and EXISTS among a query's conditions into semi and anti joins.
//!
//! Legal only for a whole term of WHERE or ON, where false and null have the same effect. In an outer join's ON, the
//! sublink must read the nullable side alone, and it is joined to that side. NOT IN is never an anti join, as one null
//! in the subquery makes it null for every row.

use pgloop_nodes::expr::{
    ArrayExpr, BoolExprType, Const, Expr, ExprKind, OpExpr, Param, ParamKind, ScalarArrayOpExpr, SubLink, SubLinkType,
    Var,
};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Alias, ColumnNames, FromExpr, JoinExpr, JoinNode, JoinNodeKind, JoinType, Query, RangeTblEntry, RangeTblRef,
    RteSource, TargetEntry, conjunction, has_vars_of_level,
};
use pgloop_nodes::tree::replace;

use super::exists::{only_where_is_correlated, simplify_exists};
use super::from_items::add_result_if_empty;
use super::questions::{is_row_type, is_volatile, rels_of, rels_of_level};
use super::region::{absorb_range_table, lift_join_tree, query_to_merge};
use super::simplify::simplify;
use crate::state::Root;

pub(crate) fn pull_up_sublinks<D: Design>(root: Root<'_, D>) -> Result<()> {
    pull_up_sublinks_in(root, root.query)
}

/// The same for `query`, which may be a subquery that is about to be pulled up into `root`.
pub(super) fn pull_up_sublinks_in<'m, D: Design>(root: Root<'m, D>, query: &'m Query<'m, D>) -> Result<()> {
    if !query.has_sublinks.get() {
        return Ok(());
    }
    let (top, _) = SubLinks { root, query }.search((&query.join_tree).into())?;
    match top.get::<FromExpr<D>>() {
        Some(from) => {
            query.join_tree.items.put(from.items.take(root.mcx));
            query.join_tree.quals.set(from.quals.get());
        }
        None => {
            query.join_tree.items.put(OwnedList::of(root.mcx, [top]));
            query.join_tree.quals.set(None);
        }
    }
    Ok(())
}

struct SubLinks<'m, D: Design> {
    root: Root<'m, D>,
    query: &'m Query<'m, D>,
}

/// A place in the join tree where a new join can go, if its sublink reads only `rels`.
#[derive(Clone, Copy)]
struct Site<'s, 'm, D: Design> {
    node: &'s Cell<JoinNode<'m, D>>,
    rels: Bitset<'m>,
}

/// The right side and the condition of a new join.
type Inner<'m, D> = (JoinNode<'m, D>, Option<Expr<'m, D>>);

impl<'m, D: Design> SubLinks<'m, D> {
    /// What takes the place of `node`, and the relations that a sublink above it can read.
    #[doc(alias = "pull_up_sublinks_jointree_recurse")]
    fn search(&self, node: JoinNode<'m, D>) -> Result<(JoinNode<'m, D>, Bitset<'m>)> {
        guard(|| match node.kind() {
            JoinNodeKind::RangeTblRef(leaf) => Ok((node, Bitset::of(self.root.mcx, leaf.rel.get().get()))),
            JoinNodeKind::FromExpr(from) => self.search_list(from),
            JoinNodeKind::JoinExpr(join) => self.search_join(join),
        })
    }

    fn search_list(&self, from: &FromExpr<'m, D>) -> Result<(JoinNode<'m, D>, Bitset<'m>)> {
        let mcx = self.root.mcx;
        let (searched, mut rels) = (mcx.node(FromExpr::default()), OwnedBitset::new());
        for item in &from.items {
            let (item, own) = self.search(item)?;
            searched.items.lappend(mcx, item);
            rels.insert_all(mcx, own);
        }
        let (top, rels) = (Cell::new(searched.into()), rels.share());
        searched.quals.set(self.remaining(from.quals.get(), &[Site { node: &top, rels }])?);
        Ok((top.get(), rels))
    }

    fn search_join(&self, join: &'m JoinExpr<'m, D>) -> Result<(JoinNode<'m, D>, Bitset<'m>)> {
        let mcx = self.root.mcx;
        let ((left, left_rels), (right, right_rels)) = (self.search(join.left.get())?, self.search(join.right.get())?);
        join.left.set(left);
        join.right.set(right);
        let (top, rels) = (Cell::new(join.into()), left_rels.union(mcx, right_rels));
        let site = match join.join_type.get() {
            JoinType::Inner => Some(Site { node: &top, rels }),
            JoinType::Left => Some(Site { node: &join.right, rels: right_rels }),
            JoinType::Right => Some(Site { node: &join.left, rels: left_rels }),
            _ => None,
        };
        join.quals.set(self.remaining(join.quals.get(), site.as_slice())?);
        Ok((top.get(), join.rel.get().map_or(rels, |own| rels.with(mcx, own.get()))))
    }

    /// What is left of a condition when its sublinks have become joins at one of the `sites`.
    #[doc(alias = "pull_up_sublinks_qual_recurse")]
    fn remaining(&self, qual: Option<Expr<'m, D>>, sites: &[Site<'_, 'm, D>]) -> Result<Option<Expr<'m, D>>> {
        let (mcx, Some(qual)) = (self.root.mcx, qual) else { return Ok(None) };
        if let Some(terms) = qual.operands_of(BoolExprType::And) {
            let mut kept = OwnedList::new();
            for term in terms {
                kept.append_all(mcx, guard(|| self.remaining(Some(term), sites))?);
            }
            return Ok(conjunction(mcx, kept.share()));
        }
        let negated = qual.operands_of(BoolExprType::Not).and_then(|args| args.first());
        let Some(link) = negated.unwrap_or(qual).get::<SubLink<D>>() else { return Ok(Some(qual)) };
        let is_any = link.kind == SubLinkType::Any && negated.is_none();
        if is_any && let Some(comparison) = self.as_array_comparison(link)? {
            return Ok(Some(comparison));
        }
        for &site in sites {
            let inner = match link.kind {
                SubLinkType::Exists => self.exists_as_join(link.query, site.rels)?,
                _ if is_any => self.any_as_join(link, site.rels),
                _ => None,
            };
            if let Some(inner) = inner {
                self.attach(site, if negated.is_some() { JoinType::Anti } else { JoinType::Semi }, inner)?;
                return Ok(None);
            }
        }
        Ok(Some(qual))
    }

    /// Joins `inner` at `site`, and goes on with the sublinks that came with it.
    fn attach(&self, site: Site<'_, 'm, D>, join_type: JoinType, (right, quals): Inner<'m, D>) -> Result<()> {
        let (right, right_rels) = self.search(right)?;
        let (join_type, right) = (Cell::new(join_type), Cell::new(right));
        let join = JoinExpr { join_type, left: site.node.clone(), right, quals: Cell::new(None), rel: Cell::new(None) };
        let join = self.root.mcx.node(join);
        site.node.set(join.into());
        let sites = [Site { node: &join.left, rels: site.rels }, Site { node: &join.right, rels: right_rels }];
        // An anti join keeps the left rows that fail its condition, so nothing may filter those.
        let sites = if join.join_type.get() == JoinType::Anti { &sites[1..] } else { &sites };
        join.quals.set(guard(|| self.remaining(quals, sites))?);
        Ok(())
    }

    /// `x IN (SELECT y ...)` becomes a semi join with `(SELECT y ...) s` on `x = s.y`.
    #[doc(alias = "convert_ANY_sublink_to_join")]
    fn any_as_join(&self, link: &SubLink<'m, D>, available: Bitset<'m>) -> Option<Inner<'m, D>> {
        let (root, mcx, test) = (self.root, self.root.mcx, link.test?);
        let (lateral, tested) = (rels_of_level(root, link.query, 1), rels_of(root, &test));
        if tested.is_empty() || !tested.is_subset(available) || !lateral.is_subset(available) {
            return None;
        }
        if is_volatile(root.catalog, &test) {
            return None;
        }
        let columns = ColumnNames::collect(mcx, link.query.output_names(mcx));
        let source = RteSource::Subquery { query: link.query, view: None, security_barrier: false };
        let entry = RangeTblEntry::new(mcx.node(Alias { name: name!("ANY_subquery"), columns }), source);
        entry.lateral.set(!lateral.is_empty());
        let rel = self.query.add_rte(mcx, mcx.node(entry));
        let column = |own: &TargetEntry<'m, D>| Var::new(rel, own.resno.get(), own.expr.get().full_type());
        let columns = List::collect(mcx, link.query.output().map(|own| Expr::new(mcx, column(own))));
        let test = with_columns(mcx, test, columns);
        Some((mcx.node(RangeTblRef { rel: Cell::new(rel) }).into(), Some(test)))
    }

    /// `EXISTS (SELECT FROM b WHERE p(a, b))` becomes a join with `b` on `p(a, b)`.
    ///
    /// Legal if only its WHERE reads this query, and is not volatile.
    #[doc(alias = "convert_EXISTS_sublink_to_join")]
    fn exists_as_join(&self, subquery: &'m Query<'m, D>, available: Bitset<'m>) -> Result<Option<Inner<'m, D>>> {
        let (root, mcx, quals) = (self.root, self.root.mcx, subquery.join_tree.quals.get());
        if !subquery.ctes.is_empty() || !has_vars_of_level(&quals, 1) || is_volatile(root.catalog, &quals) {
            return Ok(None);
        }
        if !rels_of_level(root, &quals, 1).is_subset(available) {
            return Ok(None);
        }
        let subquery = query_to_merge(root, subquery);
        if !simplify_exists(root, subquery)? || !only_where_is_correlated(subquery) {
            return Ok(None);
        }
        add_result_if_empty(mcx, subquery);
        let renumbering = absorb_range_table(mcx, self.query, subquery, false, false);
        let from = mcx.node(lift_join_tree(renumbering, &subquery.join_tree));
        Ok(Some((from.items.single().unwrap_or(from.into()), from.quals.take())))
    }

    /// `x IN (VALUES (1), (2))` becomes `x = ANY ('{1,2}')`, if the values are constants.
    #[doc(alias = "convert_VALUES_to_ANY")]
    fn as_array_comparison(&self, link: &SubLink<'m, D>) -> Result<Option<Expr<'m, D>>> {
        let (root, mcx, query) = (self.root, self.root.mcx, link.query);
        let source = query.range_table.single().map(|entry| entry.source.get());
        let test = link.test.and_then(|test| test.get::<OpExpr<D>>());
        let (Some(RteSource::Values { rows, .. }), Some(test)) = (source, test) else { return Ok(None) };
        let is_bare = query.limit_count.get().is_none() && query.limit_offset.get().is_none();
        let Some([scalar, element]) = test.args.exactly().filter(|_| is_bare && rows.len() > 1) else {
            return Ok(None);
        };
        let element_type = element.type_oid();
        let Some(array_type) = root.catalog.array_type(element_type) else { return Ok(None) };
        if is_row_type(root.catalog, element_type) {
            return Ok(None);
        }
        let mut elements = OwnedList::new();
        for row in rows {
            match simplify(root, with_columns(mcx, element, row))? {
                value if value.is::<Const>() => elements.lappend(mcx, value),
                _ => return Ok(None),
            }
        }
        let (elements, collation, location) = (elements.share(), Cell::new(element.collation()), test.location);
        let array = ArrayExpr { array_type, element_type, collation, elements, multidimensional: false, location };
        let (operator, function, input_collation) = (test.operator, test.function, test.input_collation.clone());
        let args = List::of(mcx, [scalar, Expr::new(mcx, array)]);
        Ok(Some(Expr::new(
            mcx,
            ScalarArrayOpExpr { operator, function, is_any: true, input_collation, args, location },
        )))
    }
}

/// A sublink's test, with `columns` for the subquery's. A sublink inside it has columns of its own.
fn with_columns<'m, D: Design>(mcx: Mcx<'m, D>, test: Expr<'m, D>, columns: List<'m, Expr<'m, D>, D>) -> Expr<'m, D> {
    replace(mcx, &test, |expr| match expr.kind() {
        ExprKind::Param(&Param { kind: ParamKind::Sublink, id, .. }) => columns.nth(id as usize - 1),
        ExprKind::SubLink(_) => Some(expr),
        _ => None,
    })
}
