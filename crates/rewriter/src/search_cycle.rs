//! SEARCH and CYCLE, as the columns that the manual says one would otherwise write by hand.
//!
//! Each arm of the recursive union is wrapped in a query that adds the columns. For
//! `SEARCH DEPTH FIRST BY k SET seq CYCLE k SET mark USING path`, the two become:
//! ```sql
//! SELECT *, ARRAY[ROW(k)], false, ARRAY[ROW(k)] FROM (first)
//! SELECT ..., seq || ARRAY[ROW(k)], CASE WHEN ROW(k) = ANY (path) THEN true ELSE false END, path || ARRAY[ROW(k)]
//!   FROM (second) WHERE mark <> true
//! ```
//! Breadth first, `seq` is `ROW(0, k)` and then `ROW(seq.depth + 1, k)`.

use pgloop_catalog::{Catalog, oids};
use pgloop_nodes::expr::{
    ArrayExpr, CaseExpr, CaseWhen, CoercionForm, Const, Datum, Expr, FieldSelect, FullType, FuncExpr, OpExpr, RowExpr,
    ScalarArrayOpExpr, Var,
};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Alias, AttrNumber, ColumnNames, ColumnTypes, CommonTableExpr, CteCycle, Query, RangeTblEntry, RangeTblRef,
    Renumbering, RtIndex, RteSource, SetOperand, SetOperation, SortGroupClause, TargetEntry,
};

/// The only range table entry of a wrapping query.
const ARM: RtIndex = RtIndex(1);

/// Rewrites the CTEs of `query` that have either clause.
#[doc(alias = "rewriteSearchAndCycle")]
pub(crate) fn add_columns<'m, D: Design>(mcx: Mcx<'m, D>, catalog: &'m Catalog, query: &Query<'m, D>) -> Result<()> {
    let has_clause = |cte: &CommonTableExpr<'m, D>| cte.search.is_some() || cte.cycle.is_some();
    if query.ctes.iter().any(has_clause) {
        let expand = |cte| if has_clause(cte) { Expansion { mcx, catalog, cte }.finish() } else { Ok(cte) };
        query.ctes.set(query.ctes.try_map(mcx, expand)?);
    }
    Ok(())
}

struct Expansion<'m, D: Design> {
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    cte: &'m CommonTableExpr<'m, D>,
}

impl<'m, D: Design> Expansion<'m, D> {
    fn finish(&self) -> Result<&'m CommonTableExpr<'m, D>> {
        let (mcx, query) = (self.mcx, self.cte.query.get());
        let arm = |operand: SetOperand<'m, D>| operand.get::<RangeTblRef>().map(|leaf| leaf.rel.get());
        let union = query.set_operations.get();
        let Some((union, first, second)) = union.and_then(|union| Some((union, arm(union.left)?, arm(union.right)?)))
        else {
            return Err(Error::unsupported("SEARCH or CYCLE on a union of more than two queries"));
        };
        self.wrap_second(query.rte(second))?;
        self.wrap_first(query.rte(first));

        let columns = ColumnTypes::collect(mcx, self.columns().map(|(_, ty)| ty));
        let mut group_clauses = union.group_clauses.copy(mcx);
        group_clauses.append_all(mcx, self.added().filter(|_| !union.all).map(|(_, ty)| self.group_clause(ty)));
        let union = SetOperation { columns, group_clauses: group_clauses.share(), ..*union };
        query.set_operations.set(Some(mcx.node(union)));
        self.pass_up(query, first);
        let column_names = self.names();
        Ok(mcx.node(CommonTableExpr { column_names, columns, search: None, cycle: None, ..self.cte.clone() }))
    }

    /// The columns that the clauses add.
    fn added(&self) -> impl Iterator<Item = (Str<'m>, FullType)> + use<'m, D> {
        let rows = FullType::plain(oids::RECORD_ARRAY);
        let sequence = self.cte.search.map(|search| {
            (search.sequence_column, if search.breadth_first { FullType::plain(oids::RECORD) } else { rows })
        });
        let cycle = self.cte.cycle.map(|cycle| [(cycle.mark_column, cycle.mark_type), (cycle.path_column, rows)]);
        sequence.into_iter().chain(cycle.into_iter().flatten())
    }

    fn columns(&self) -> impl Iterator<Item = (Str<'m>, FullType)> + use<'m, D> {
        self.cte.column_names.iter().zip(self.cte.columns.iter()).chain(self.added())
    }

    fn names(&self) -> ColumnNames<'m, D> {
        ColumnNames::collect(self.mcx, self.columns().map(|(name, _)| name))
    }

    /// A column of the wrapped arm.
    fn column(&self, wanted: Str<'m>) -> Expr<'m, D> {
        let mut columns = self.columns().zip(1..);
        let ((_, ty), attno) = columns.find(|((name, _), _)| *name == wanted).expect("the analyzer checked the name");
        Expr::new(self.mcx, Var::new(ARM, attno, ty))
    }

    fn group_clause(&self, ty: FullType) -> &'m SortGroupClause {
        let operators = self.catalog.type_operators(ty.oid);
        let (equality, ordering) = (operators.equal, operators.less.valid());
        let hashable = operators.hashable || matches!(ty.oid, oids::RECORD | oids::RECORD_ARRAY);
        self.mcx.node(SortGroupClause {
            target_ref: 0,
            equality,
            ordering,
            descending: false,
            nulls_first: false,
            hashable,
        })
    }

    /// Makes `query` return the added columns of its entry `rel`, before any junk.
    fn pass_up(&self, query: &Query<'m, D>, rel: RtIndex) {
        let count = self.cte.column_names.len();
        query.target_list.edit(self.mcx, |entries| {
            for ((name, ty), at) in self.added().zip(count..) {
                let value = Expr::new(self.mcx, Var::new(rel, at as AttrNumber + 1, ty));
                entries.insert(self.mcx, at, self.mcx.node(TargetEntry::new(value, 0, Some(name), false)));
            }
            entries.iter().zip(1..).for_each(|(entry, resno)| entry.resno.set(resno));
        });
    }

    fn wrap_first(&self, arm: &RangeTblEntry<'m, D>) {
        let sequence = self.cte.search.map(|search| {
            let zero = || Expr::new(self.mcx, Const::new(FullType::plain(oids::INT8), Datum::Int(0)));
            if search.breadth_first { self.row(Some(zero()), search.by) } else { self.path(None, search.by) }
        });
        let cycle = self.cte.cycle.map(|cycle| [cycle.mark_default, self.path(None, cycle.by)]);
        self.wrap(arm, name!("*TLOCRN*"), self.cte.column_names, sequence, cycle);
    }

    fn wrap_second(&self, arm: &RangeTblEntry<'m, D>) -> Result<()> {
        let is_self = |entry: &RangeTblEntry<'m, D>| matches!(entry.source.get(), RteSource::Cte { name, levels_up: 2, self_reference: true, .. } if name == self.cte.name);
        let Some((body, at)) = arm.subquery().and_then(|body| Some((body, body.range_table.iter().position(is_self)?)))
        else {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "with a SEARCH or CYCLE clause, the recursive reference to WITH query \"{}\" must be at the top level of \
                 its right-hand SELECT",
                self.cte.name
            );
        };
        self.pass_up(body, RtIndex::new(at + 1));
        let sequence = self.cte.search.map(|search| {
            let earlier = self.column(search.sequence_column);
            if !search.breadth_first {
                return self.path(Some(earlier), search.by);
            }
            let depth = Expr::new(
                self.mcx,
                FieldSelect { arg: earlier, field: 1, name: Some(name!("*DEPTH*")), ty: FullType::plain(oids::INT8) },
            );
            self.row(Some(self.call(oids::func::INT8INC, oids::INT8, [depth])), search.by)
        });
        let cycle =
            self.cte.cycle.map(|cycle| [self.mark(cycle), self.path(Some(self.column(cycle.path_column)), cycle.by)]);
        let wrapper = self.wrap(arm, name!("*TROCRN*"), self.names(), sequence, cycle);
        wrapper.join_tree.quals.set(self.cte.cycle.map(|cycle| self.is_unmarked(cycle)));
        Ok(())
    }

    /// Puts a query around the arm that returns its own columns, and then the given values.
    fn wrap(
        &self,
        arm: &RangeTblEntry<'m, D>,
        name: Str<'m>,
        columns: ColumnNames<'m, D>,
        sequence: Option<Expr<'m, D>>,
        cycle: Option<[Expr<'m, D>; 2]>,
    ) -> &'m Query<'m, D> {
        let mcx = self.mcx;
        let wrapper = mcx.node(Query::default());
        let subquery = |query| RteSource::Subquery { query, view: None, security_barrier: false };
        let body = arm.subquery().expect("the arm of a set operation is a subquery");
        let body = subquery(Renumbering::new(mcx).shifting(1, 1).query(body));
        wrapper.add_rte(mcx, mcx.node(RangeTblEntry::new(mcx.node(Alias { name, columns }), body)));
        wrapper.join_tree.items.lappend(mcx, mcx.node(RangeTblRef { rel: Cell::new(ARM) }).into());
        let own = self.cte.columns.iter().zip(1..).map(|(ty, attno)| Expr::new(mcx, Var::new(ARM, attno, ty)));
        let values = own.chain(sequence).chain(cycle.into_iter().flatten());
        for ((value, (name, _)), resno) in values.zip(self.columns()).zip(1..) {
            wrapper.target_list.lappend(mcx, mcx.node(TargetEntry::new(value, resno, Some(name), false)));
        }
        arm.source.set(subquery(wrapper));
        arm.names.set(mcx.node(Alias { name: arm.names.get().name, columns: self.names() }));
        wrapper
    }

    /// `ROW(depth, by...)`.
    fn row(&self, depth: Option<Expr<'m, D>>, by: List<'m, Str<'m>, D>) -> Expr<'m, D> {
        let args = List::collect(self.mcx, depth.into_iter().chain(by.iter().map(|name| self.column(name))));
        let column_names = ColumnNames::collect(self.mcx, depth.map(|_| name!("*DEPTH*")).into_iter().chain(by));
        let form = CoercionForm::ImplicitCast;
        Expr::new(self.mcx, RowExpr { args, row_type: oids::RECORD, form, column_names, location: Location::NONE })
    }

    /// `earlier || ARRAY[ROW(by...)]`.
    fn path(&self, earlier: Option<Expr<'m, D>>, by: List<'m, Str<'m>, D>) -> Expr<'m, D> {
        let step = ArrayExpr {
            array_type: oids::RECORD_ARRAY,
            element_type: oids::RECORD,
            collation: Cell::default(),
            elements: List::of(self.mcx, [self.row(None, by)]),
            multidimensional: false,
            location: Location::NONE,
        };
        let step = Expr::new(self.mcx, step);
        earlier.map_or(step, |earlier| self.call(oids::func::ARRAY_CAT, oids::RECORD_ARRAY, [earlier, step]))
    }

    fn call<const N: usize>(&self, function: Oid, result_type: Oid, args: [Expr<'m, D>; N]) -> Expr<'m, D> {
        let call = FuncExpr {
            function,
            result_type,
            returns_set: false,
            variadic: false,
            form: CoercionForm::ExplicitCall,
            collation: Cell::default(),
            input_collation: Cell::default(),
            args: List::of(self.mcx, args),
            location: Location::NONE,
        };
        Expr::new(self.mcx, call)
    }

    /// `CASE WHEN ROW(by...) = ANY (path) THEN value ELSE default END`.
    fn mark(&self, cycle: &CteCycle<'m, D>) -> Expr<'m, D> {
        let (mcx, location) = (self.mcx, Location::NONE);
        let is_repeated = ScalarArrayOpExpr {
            operator: oids::op::RECORD_EQ,
            function: oids::func::RECORD_EQ,
            is_any: true,
            input_collation: Cell::default(),
            args: List::of(mcx, [self.row(None, cycle.by), self.column(cycle.path_column)]),
            location,
        };
        let when = mcx.node(CaseWhen { condition: Expr::new(mcx, is_repeated), result: cycle.mark_value, location });
        let (result_type, collation) = (cycle.mark_type.oid, Cell::new(cycle.mark_type.collation));
        let (whens, default) = (List::of(mcx, [when]), cycle.mark_default);
        Expr::new(mcx, CaseExpr { result_type, collation, arg: None, whens, default, location })
    }

    /// `mark <> value`.
    fn is_unmarked(&self, cycle: &CteCycle<'m, D>) -> Expr<'m, D> {
        let test = OpExpr {
            operator: cycle.mark_inequality,
            function: self.catalog.operator(cycle.mark_inequality).function,
            result_type: oids::BOOL,
            returns_set: false,
            collation: Cell::default(),
            input_collation: Cell::new(cycle.mark_type.collation),
            args: List::of(self.mcx, [self.column(cycle.mark_column), cycle.mark_value]),
            location: Location::NONE,
        };
        Expr::new(self.mcx, test)
    }
}
