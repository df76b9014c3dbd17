//! WITH RECURSIVE: the order in which its members can be analyzed, and where one may refer to itself.

use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::walk::{self, Visitor};
use pgloop_nodes::raw::{self, FromItemKind, JoinType, PreparableStmtKind as Statement, SetOperation};

use super::Cte;

/// The members, each after those that it refers to.
#[doc(alias = "checkWellFormedRecursion")]
pub(super) fn order_and_check<'m, D: Design>(
    mcx: Mcx<'m, D>,
    clause: &raw::WithClause<'m, D>,
) -> Result<OwnedList<'m, &'m Cte<'m, D>, D>> {
    // Each member's place in the clause, and the places of the others that it needs.
    let mut pending = Buffer::with_capacity(mcx, clause.ctes.len());
    for (own, raw) in clause.ctes.iter().enumerate() {
        let (cte, mut needs) = (mcx.node(Cte::new(raw)), OwnedBitset::new());
        let mut note = |table: &raw::RangeVar<'m, D>, _| {
            match clause.ctes.iter().position(|member| member.ctename == table.relname) {
                Some(at) if at == own => cte.recursive.set(true),
                Some(at) => needs.insert(mcx, at),
                None => {}
            }
            Ok(())
        };
        References::new(mcx, &mut note).stmt(raw.ctequery)?;
        pending.push(mcx, (cte, own, needs.share()));
    }
    let (mut ordered, mut placed) = (OwnedList::new(), OwnedBitset::new());
    for next in 0..pending.len() {
        let Some(ready) = pending[next..].iter().position(|(_, _, needs)| needs.is_subset(placed.view())) else {
            bail!(FEATURE_NOT_SUPPORTED, at pending[next].0.raw.location, "mutual recursion between WITH items is not implemented");
        };
        pending.swap(next, next + ready);
        ordered.lappend(mcx, pending[next].0);
        placed.insert(mcx, pending[next].1);
    }
    ordered.iter().filter(|cte| cte.recursive.get()).try_for_each(|cte| check_form(mcx, cte.raw))?;
    Ok(ordered)
}

/// A recursive member is a UNION whose right side refers to it once, in a place where more rows in mean more rows out.
fn check_form<'m, D: Design>(mcx: Mcx<'m, D>, cte: &raw::CommonTableExpr<'m, D>) -> Result<()> {
    let name = cte.ctename;
    let Some(select) = cte.ctequery.get::<raw::SelectStmt<D>>() else {
        bail!(INVALID_RECURSION, at cte.location, "recursive query \"{name}\" must not contain data-modifying statements");
    };
    let Some(union) = select.set_op.filter(|operation| operation.op == SetOperation::Union) else {
        bail!(INVALID_RECURSION, at cte.location,
            "recursive query \"{name}\" does not have the form non-recursive-term UNION [ALL] recursive-term");
    };
    let mut seen = false;
    let mut check = |table: &raw::RangeVar<'m, D>, inside: Option<&str>| {
        let location = table.location;
        match inside {
            _ if table.relname != name => Ok(()),
            Some(place) => {
                bail!(INVALID_RECURSION, at location, "recursive reference to query \"{name}\" must not appear within {place}")
            }
            None if std::mem::replace(&mut seen, true) => {
                bail!(INVALID_RECURSION, at location, "recursive reference to query \"{name}\" must not appear more than once")
            }
            None => Ok(()),
        }
    };
    let mut references = References::new(mcx, &mut check);
    if let Some(inner) = select.with_clause {
        references.inside(Some("a subquery"), |references| references.with_clause(inner))?;
    }
    let trailing_clauses = [
        ("ORDER BY", select.sort_clause.first().map(|item| item.node.location())),
        ("OFFSET", select.limit_offset.map(raw::Expr::location)),
        ("LIMIT", select.limit_count.map(raw::Expr::location)),
        ("FOR UPDATE/SHARE", select.locking_clause.first().map(|_| Location::NONE)),
    ];
    if let Some((clause, location)) = trailing_clauses.into_iter().find_map(|(clause, at)| Some((clause, at?))) {
        bail!(FEATURE_NOT_SUPPORTED, at location, "{clause} in a recursive query is not implemented");
    }
    references.inside(Some("its non-recursive term"), |references| references.select(union.larg))?;
    references.select(union.rarg)
}

/// Is told of a table's name, and of the construct around it that forbids recursion, if any does.
type OnReference<'f, 'm, D> = &'f mut dyn FnMut(&raw::RangeVar<'m, D>, Option<&'static str>) -> Result<()>;

/// Finds the names that could mean a member of the WITH outside. As in a server, every name of a table counts, even
/// that of a statement's target or one after FOR UPDATE OF.
struct References<'f, 'm, D: Design> {
    mcx: Mcx<'m, D>,
    /// The members of inner WITH clauses that are in scope.
    shadowed: OwnedList<'m, Str<'m>, D>,
    obstacle: Option<&'static str>,
    each: OnReference<'f, 'm, D>,
}

impl<'f, 'm, D: Design> References<'f, 'm, D> {
    fn new(mcx: Mcx<'m, D>, each: OnReference<'f, 'm, D>) -> Self {
        References { mcx, shadowed: OwnedList::new(), obstacle: None, each }
    }

    fn table(&mut self, table: &raw::RangeVar<'m, D>) -> Result<()> {
        let is_hidden = table.schemaname.is_some() || self.shadowed.contains(table.relname);
        if is_hidden { Ok(()) } else { (self.each)(table, self.obstacle) }
    }

    /// Runs `work` under `obstacle`.
    fn inside(&mut self, obstacle: Option<&'static str>, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = std::mem::replace(&mut self.obstacle, obstacle);
        guard(|| work(self))?;
        self.obstacle = outer;
        Ok(())
    }

    /// The construct that forbids recursion here: the enclosing one, or else `place` if it `applies`.
    fn also(&self, applies: bool, place: &'static str) -> Option<&'static str> {
        self.obstacle.or(applies.then_some(place))
    }

    /// Runs `work`, and forgets the WITH that it met.
    fn scoped(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let before = self.shadowed.len();
        work(self)?;
        self.shadowed.truncate(self.mcx, before);
        Ok(())
    }
}

impl<'m, D: Design> Visitor<'m, D> for References<'_, 'm, D> {
    fn expr(&mut self, node: raw::Expr<'m, D>) -> Result<()> {
        match node.kind() {
            raw::ExprKind::SubLink(link) => {
                self.inside(Some("a subquery"), |inner| inner.select(link.subselect))?;
                link.testexpr.map_or(Ok(()), |test| guard(|| self.expr(test)))
            }
            _ => walk::expr(self, node),
        }
    }

    fn table_ref(&mut self, node: raw::FromItem<'m, D>) -> Result<()> {
        match node.kind() {
            FromItemKind::Relation(table) => self.table(table),
            FromItemKind::Join(join) => {
                for (side, nulled_by) in [(join.larg, JoinType::Right), (join.rarg, JoinType::Left)] {
                    let nullable = join.jointype == nulled_by || join.jointype == JoinType::Full;
                    self.inside(self.also(nullable, "an outer join"), |inner| inner.table_ref(side))?;
                }
                join.quals.map_or(Ok(()), |quals| self.expr(quals))
            }
            _ => walk::table_ref(self, node),
        }
    }

    fn select(&mut self, node: &'m raw::SelectStmt<'m, D>) -> Result<()> {
        self.scoped(|this| {
            let Some(operation) = node.set_op else {
                walk::select(this, node)?;
                return node
                    .locking_clause
                    .iter()
                    .flat_map(|clause| clause.locked_rels)
                    .try_for_each(|table| this.table(table));
            };
            node.with_clause.map_or(Ok(()), |clause| this.with_clause(clause))?;
            let (left, right) = match operation.op {
                SetOperation::Union => (this.obstacle, this.obstacle),
                SetOperation::Intersect => {
                    (this.also(operation.all, "INTERSECT"), this.also(operation.all, "INTERSECT"))
                }
                SetOperation::Except => (this.also(operation.all, "EXCEPT"), this.also(true, "EXCEPT")),
            };
            this.inside(left, |inner| inner.select(operation.larg))?;
            this.inside(right, |inner| inner.select(operation.rarg))?;
            let sort_keys = node.sort_clause.iter().map(|item| item.node);
            sort_keys.chain(node.limit_offset).chain(node.limit_count).try_for_each(|expr| this.expr(expr))
        })
    }

    fn stmt(&mut self, node: raw::PreparableStmt<'m, D>) -> Result<()> {
        match node.kind() {
            Statement::Select(_) => {}
            Statement::Insert(&raw::InsertStmt { relation, .. })
            | Statement::Update(&raw::UpdateStmt { relation, .. })
            | Statement::Delete(&raw::DeleteStmt { relation, .. })
            | Statement::Merge(&raw::MergeStmt { relation, .. }) => self.table(relation)?,
        }
        self.scoped(|this| walk::stmt(this, node))
    }

    fn with_clause(&mut self, node: &'m raw::WithClause<'m, D>) -> Result<()> {
        if node.recursive {
            self.shadowed.append_all(self.mcx, node.ctes.iter().map(|cte| cte.ctename));
        }
        for cte in node.ctes {
            self.stmt(cte.ctequery)?;
            if !node.recursive {
                self.shadowed.lappend(self.mcx, cte.ctename);
            }
        }
        Ok(())
    }
}
