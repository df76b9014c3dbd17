//! Walks the join tree twice: to learn what each node joins, and then to hand out its conditions from the bottom up.

use pgloop_base::limits::MAX_JOINED_TABLES;
use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{FromExpr, JoinExpr, JoinNode, JoinNodeKind, JoinType, RangeTblRef, conjuncts};

use super::distribute::Distributor;
use super::special_join::make_special_join;
use crate::state::{JoinDomain, Relids, Root};

/// `from_collapse_limit` and `join_collapse_limit`: lists of items are merged while they stay this short.
const COLLAPSE_LIMIT: usize = 8;

/// Items that the search may join in any order that outer joins allow.
pub(crate) type JoinList<'m, D> = OwnedList<'m, JoinItem<'m, D>, D>;

pgloop_memory::node_family! {
    /// A relation, or a list that is joined on its own first.
    pub(crate) struct JoinItem<'m, D: Design>;
    pub(crate) enum JoinItemKind { Rel(&'m RangeTblRef), Nested(&'m NestedList<'m, D>) }
}

pub(crate) struct NestedList<'m, D: Design> {
    pub(crate) items: List<'m, JoinItem<'m, D>, D>,
}

/// A node of the join tree.
pub(super) struct TreeNode<'m, D: Design> {
    source: Source<'m, D>,
    pub(super) parent: Option<&'m TreeNode<'m, D>>,
    /// The join domain of its conditions.
    pub(super) domain: Cell<&'m JoinDomain<'m>>,
    /// The relations under it.
    pub(super) scope: Cell<Relids<'m>>,
    /// Those of them that take part in an inner join. An outer join that nulls them needs them all.
    inner_joined: Cell<Relids<'m>>,
    inputs: Cell<Option<[&'m TreeNode<'m, D>; 2]>>,
    /// Conditions from below that read its other relations laterally.
    pub(super) postponed: ListVar<'m, Expr<'m, D>, D>,
}

#[derive(Clone, Copy)]
enum Source<'m, D: Design> {
    Rel(&'m RangeTblRef),
    From(&'m FromExpr<'m, D>),
    Join(&'m JoinExpr<'m, D>),
}

/// Distributes all conditions, builds the classes and the special joins, and returns what is to be joined.
#[doc(alias = "deconstruct_jointree")]
pub(crate) fn deconstruct<'m, D: Design>(root: Root<'m, D>) -> Result<JoinList<'m, D>> {
    if root.all_base_rels.get().len() > MAX_JOINED_TABLES {
        bail!(PROGRAM_LIMIT_EXCEEDED, "a join can have at most {MAX_JOINED_TABLES} tables");
    }
    let mut walk = Walk { root, nodes: OwnedList::new() };
    let (_, join_list) = walk.visit(Source::From(&root.query.join_tree), None, root.top_domain());
    check_row_marks(root)?;
    let mut distributor = Distributor::new(root);
    for node in &walk.nodes {
        distribute_node(root, &mut distributor, node);
    }
    walk.nodes.free(root.mcx);
    distributor.finish();
    Ok(join_list)
}

/// A row that an outer join made up cannot be locked.
fn check_row_marks<D: Design>(root: Root<'_, D>) -> Result<()> {
    for mark in &root.query.row_marks {
        if root.find_rel(mark.rel.get().get()).is_some_and(|rel| !rel.base().nulled_by.get().is_empty()) {
            let clause = mark.strength.get().keywords();
            bail!(FEATURE_NOT_SUPPORTED, "{clause} cannot be applied to the nullable side of an outer join");
        }
    }
    Ok(())
}

struct Walk<'m, D: Design> {
    root: Root<'m, D>,
    /// In post-order.
    nodes: OwnedList<'m, &'m TreeNode<'m, D>, D>,
}

impl<'m, D: Design> Walk<'m, D> {
    #[doc(alias = "deconstruct_recurse")]
    fn visit(
        &mut self,
        source: Source<'m, D>,
        parent: Option<&'m TreeNode<'m, D>>,
        domain: &'m JoinDomain<'m>,
    ) -> (&'m TreeNode<'m, D>, JoinList<'m, D>) {
        let mcx = self.root.mcx;
        let node = mcx.node(TreeNode {
            source,
            parent,
            domain: Cell::new(domain),
            scope: Cell::default(),
            inner_joined: Cell::default(),
            inputs: Cell::new(None),
            postponed: ListVar::new(),
        });
        let join_list = match source {
            Source::Rel(leaf) => {
                node.scope.set(self.root.rel(leaf.rel.get().get()).relids);
                OwnedList::of(mcx, [leaf.into()])
            }
            Source::From(from) => self.visit_from(node, from),
            Source::Join(join) => self.visit_join(node, join),
        };
        domain.relids.set(domain.relids.get().with_all(mcx, node.scope.get()));
        self.nodes.lappend(mcx, node);
        (node, join_list)
    }

    fn visit_child(
        &mut self,
        child: JoinNode<'m, D>,
        parent: &'m TreeNode<'m, D>,
        domain: &'m JoinDomain<'m>,
    ) -> (&'m TreeNode<'m, D>, JoinList<'m, D>) {
        let source = match child.kind() {
            JoinNodeKind::RangeTblRef(leaf) => Source::Rel(leaf),
            JoinNodeKind::FromExpr(from) => Source::From(from),
            JoinNodeKind::JoinExpr(join) => Source::Join(join),
        };
        let (node, join_list) = guard(|| self.visit(source, Some(parent), domain));
        parent.scope.set(parent.scope.get().with_all(self.root.mcx, node.scope.get()));
        (node, join_list)
    }

    fn visit_from(&mut self, node: &'m TreeNode<'m, D>, from: &'m FromExpr<'m, D>) -> JoinList<'m, D> {
        let mut join_list = OwnedList::new();
        let mut remaining = from.items.len();
        for item in &from.items {
            let (child, items) = self.visit_child(item, node, node.domain.get());
            node.inner_joined.set(child.inner_joined.get());
            remaining -= 1;
            if items.len() <= 1 || join_list.len() + items.len() + remaining <= COLLAPSE_LIMIT {
                join_list.concat(self.root.mcx, items);
            } else {
                join_list.lappend(self.root.mcx, self.nest(items));
            }
        }
        // A filter between two outer joins keeps them in their order, as an inner join does.
        if from.items.len() > 1 || from.quals.get().is_some() {
            node.inner_joined.set(node.scope.get());
        }
        join_list
    }

    fn visit_join(&mut self, node: &'m TreeNode<'m, D>, join: &'m JoinExpr<'m, D>) -> JoinList<'m, D> {
        let (mcx, join_type) = (self.root.mcx, join.join_type.get());
        let new_domain = |is_nulled| if is_nulled { self.root.new_domain() } else { node.domain.get() };
        let is_outer = matches!(join_type, JoinType::Left | JoinType::Anti | JoinType::Full);
        let (left_domain, right_domain) = (new_domain(join_type == JoinType::Full), new_domain(is_outer));
        let (left, mut left_items) = self.visit_child(join.left.get(), node, left_domain);
        let (right, right_items) = self.visit_child(join.right.get(), node, right_domain);
        node.inputs.set(Some([left, right]));
        node.domain.set(if join_type == JoinType::Full { new_domain(true) } else { right_domain });
        node.inner_joined.set(match join_type {
            JoinType::Inner => node.scope.get(),
            _ => left.inner_joined.get().with_all(mcx, right.inner_joined.get()),
        });
        if let Some(rel) = join.rel.get().filter(|_| is_outer) {
            for nulled in if join_type == JoinType::Full { node.scope.get() } else { right.scope.get() } {
                let nulled_by = &self.root.rel(nulled).base().nulled_by;
                nulled_by.set(nulled_by.get().with(mcx, rel.get()));
            }
        }
        if join_type != JoinType::Full && left_items.len() + right_items.len() <= COLLAPSE_LIMIT {
            left_items.concat(mcx, right_items);
            return left_items;
        }
        let pair = OwnedList::of(mcx, [self.nest(left_items), self.nest(right_items)]);
        if join_type == JoinType::Full { OwnedList::of(mcx, [self.nest(pair)]) } else { pair }
    }

    fn nest(&self, items: JoinList<'m, D>) -> JoinItem<'m, D> {
        items.single().unwrap_or_else(|| JoinItem::new(self.root.mcx, NestedList { items: items.share() }))
    }
}

#[doc(alias = "deconstruct_distribute")]
fn distribute_node<'m, D: Design>(root: Root<'m, D>, distributor: &mut Distributor<'m, D>, node: &'m TreeNode<'m, D>) {
    let (mcx, top_level) = (root.mcx, root.security_level.get());
    let with_postponed = |quals| {
        let own = conjuncts(mcx, quals);
        if node.postponed.is_empty() { own } else { node.postponed.get().concat_copy(mcx, own).share() }
    };
    match (node.source, node.inputs.get()) {
        (Source::Rel(leaf), _) => {
            for (level, barrier) in (0..).zip(root.rte(leaf.rel.get()).security_quals.get()) {
                distributor.distribute(node, conjuncts(mcx, Some(barrier)), None, level);
            }
        }
        (Source::Join(join), Some([left, right])) if join.join_type.get() != JoinType::Inner => {
            let conditions = with_postponed(join.quals.get());
            let sides = [left.scope.get(), right.scope.get()];
            let special = make_special_join(root, join, sides, node.inner_joined.get(), conditions);
            distributor.distribute(node, conditions, Some(special), top_level);
            root.special_joins.lappend(mcx, special);
        }
        (Source::Join(JoinExpr { quals, .. }) | Source::From(FromExpr { quals, .. }), _) => {
            distributor.distribute(node, with_postponed(quals.get()), None, top_level);
        }
    }
}

impl<D: Design> TreeNode<'_, D> {
    pub(super) fn is_leaf(&self) -> bool {
        matches!(self.source, Source::Rel(_))
    }
}
