//! Reducing outer joins, once the conditions are simplified.
//!
//! - `a LEFT JOIN b ON p WHERE q` is an inner join if `q` refuses the rows in which `b` is all nulls. Each side of a
//!   full join is reduced in the same way.
//! - `a LEFT JOIN b ON p WHERE b.x IS NULL` is an anti join if `p` refuses a null `b.x`, since only the rows with no
//!   partner are then left.
//! - `a RIGHT JOIN b` is `b LEFT JOIN a`.
//!
//! A condition says nothing about the rows that an outer join below it keeps whatever the condition gives. So the ON of
//! a left join reduces only joins on its right, and that of a full join none.

use pgloop_nodes::expr::{Expr, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinExpr, JoinNode, JoinNodeKind, JoinType, RemoveNulling};

use super::aliases::drop_join_aliases;
use super::canonical::terms;
use super::questions::is_outer;
use super::region::{Region, Update};
use super::strictness::{forced_null_var, nonnullable_rels, refuses_null};
use crate::state::Root;

pub(crate) fn reduce_outer_joins<D: Design>(root: Root<'_, D>) {
    let top = JoinNode::from(&root.query.join_tree);
    if !has_outer_join(top) {
        return;
    }
    drop_join_aliases(root);
    let mut reducer = Reducer { root, made_inner: OwnedBitset::new(), halved: Buffer::new() };
    reducer.reduce(Subtree::of(root.mcx, top), &Demands::default());
    forget_nulling(root, reducer.made_inner.share(), Bitset::EMPTY);
    for &(join, still_nulled) in reducer.halved.iter() {
        forget_nulling(root, Bitset::of(root.mcx, join), still_nulled);
    }
}

/// Records throughout the level that `joins` null nothing, other than the relations `except`.
pub(super) fn forget_nulling<'m, D: Design>(root: Root<'m, D>, joins: Bitset<'m>, except: Bitset<'m>) {
    if !joins.is_empty() {
        Region::whole(root).update(&mut RemoveNulling { mcx: root.mcx, removed: joins, except, depth: 0 });
    }
}

impl<'m, D: Design> Update<'m, D> for RemoveNulling<'m, D> {}

fn has_outer_join<D: Design>(node: JoinNode<'_, D>) -> bool {
    guard(|| match node.kind() {
        JoinNodeKind::RangeTblRef(_) => false,
        JoinNodeKind::FromExpr(from) => from.items.iter().any(has_outer_join),
        JoinNodeKind::JoinExpr(join) => {
            is_outer(join.join_type.get()) || has_outer_join(join.right.get()) || has_outer_join(join.left.get())
        }
    })
}

/// A node of the join tree, with what is under it.
struct Subtree<'m, D: Design> {
    node: JoinNode<'m, D>,
    rels: Bitset<'m>,
    has_outer_join: bool,
    parts: List<'m, &'m Subtree<'m, D>, D>,
}

impl<'m, D: Design> Subtree<'m, D> {
    fn of(mcx: Mcx<'m, D>, node: JoinNode<'m, D>) -> &'m Self {
        let (mut rels, part) = (OwnedBitset::new(), |node| guard(|| Subtree::of(mcx, node)));
        let (parts, is_outer_join) = match node.kind() {
            JoinNodeKind::RangeTblRef(leaf) => {
                rels.insert(mcx, leaf.rel.get().get());
                (List::NIL, false)
            }
            JoinNodeKind::FromExpr(from) => (from.items.map(mcx, part), false),
            JoinNodeKind::JoinExpr(join) => {
                (List::collect(mcx, [join.left.get(), join.right.get()].map(part)), is_outer(join.join_type.get()))
            }
        };
        parts.iter().for_each(|part| rels.insert_all(mcx, part.rels));
        let has_outer_join = is_outer_join || parts.iter().any(|part| part.has_outer_join);
        mcx.node(Subtree { node, rels: rels.share(), has_outer_join, parts })
    }
}

/// What the conditions above a node demand of its rows.
#[derive(Clone, Copy, Default)]
struct Demands<'m, D: Design> {
    /// The relations that must not be all nulls.
    present: Bitset<'m>,
    /// The columns that must be null.
    null: List<'m, &'m Var<'m>, D>,
}

struct Reducer<'m, D: Design> {
    root: Root<'m, D>,
    made_inner: OwnedBitset<'m>,
    /// The full joins that became left joins, each with the relations that it still nulls.
    halved: Buffer<'m, (usize, Bitset<'m>)>,
}

impl<'m, D: Design> Reducer<'m, D> {
    fn reduce(&mut self, tree: &Subtree<'m, D>, above: &Demands<'m, D>) {
        if !tree.has_outer_join {
            return;
        }
        guard(|| match (tree.node.kind(), tree.parts.exactly()) {
            (JoinNodeKind::JoinExpr(join), Some(sides)) => self.reduce_join(join, sides, above),
            (JoinNodeKind::FromExpr(from), _) => {
                let demands = self.demands(from.quals.get(), above);
                tree.parts.iter().for_each(|part| self.reduce(part, &demands));
            }
            _ => {}
        });
    }

    fn reduce_join(&mut self, join: &JoinExpr<'m, D>, mut sides: [&Subtree<'m, D>; 2], above: &Demands<'m, D>) {
        let (mcx, written) = (self.root.mcx, join.join_type.get());
        let [needs_left, needs_right] = sides.map(|side| side.rels.overlaps(above.present));
        let mut join_type = match (written, needs_left, needs_right) {
            (JoinType::Left, _, true) | (JoinType::Right, true, _) | (JoinType::Full, true, true) => JoinType::Inner,
            (JoinType::Full, true, false) => JoinType::Left,
            (JoinType::Full, false, true) => JoinType::Right,
            _ => written,
        };
        if join_type == JoinType::Right {
            join.left.swap(&join.right);
            sides.reverse();
            join_type = JoinType::Left;
        }
        let [left, right] = sides;
        if join_type == JoinType::Left && self.leaves_only_unmatched(join, right, above) {
            join_type = JoinType::Anti;
        }
        join.join_type.set(join_type);
        match join.rel.get().filter(|_| join_type != written) {
            Some(rel) if join_type == JoinType::Inner => self.made_inner.insert(mcx, rel.get()),
            Some(rel) if written == JoinType::Full => self.halved.push(mcx, (rel.get(), right.rels)),
            _ => {}
        }
        if left.has_outer_join || right.has_outer_join {
            let nothing = Demands::default();
            let (on_left, on_right) = match join_type {
                JoinType::Full => (nothing, nothing),
                JoinType::Left | JoinType::Anti => (*above, self.demands(join.quals.get(), &nothing)),
                _ => [self.demands(join.quals.get(), above); 2].into(),
            };
            self.reduce(left, &on_left);
            self.reduce(right, &on_right);
        }
    }

    fn leaves_only_unmatched(&self, join: &JoinExpr<'m, D>, right: &Subtree<'m, D>, above: &Demands<'m, D>) -> bool {
        let mut null = above.null.iter().filter(|var| right.rels.contains(var.rel.get()));
        join.quals.get().is_some_and(|quals| null.any(|var| refuses_null(self.root.mcx, self.root.catalog, quals, var)))
    }

    fn demands(&self, quals: Option<Expr<'m, D>>, above: &Demands<'m, D>) -> Demands<'m, D> {
        let (mcx, Some(quals)) = (self.root.mcx, quals) else { return *above };
        let present = nonnullable_rels(mcx, self.root.catalog, quals).with_all(mcx, above.present);
        let mut null = OwnedList::collect(mcx, terms(quals).filter_map(forced_null_var));
        if null.is_empty() {
            return Demands { present, null: above.null };
        }
        null.extend(mcx, above.null);
        Demands { present, null: null.share() }
    }
}
