//! The fields of a row-valued expression. Those of a `record` are found by tracing it to where it was made.

use pgloop_catalog::{Relation, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{ColumnNames, Query, RangeTblEntry, RangeTblFunction, RteSource};

use crate::resolve::{Bindings, PerArgument};
use crate::scope::column_type;
use crate::state::Analyzer;

/// The fields of a row, in order.
pub(crate) type RowShape<'m> = &'m [RowField<'m>];

#[derive(Clone, Copy)]
pub(crate) struct RowField<'m> {
    pub name: Str<'m>,
    pub ty: FullType,
    /// A dropped column keeps its place.
    pub dropped: bool,
}

/// The query that an expression stands in: one that is being analyzed, or a finished one inside that.
#[derive(Clone, Copy)]
enum Nest<'n, 'm, D: Design> {
    Open { levels_up: u32 },
    Finished { query: &'m Query<'m, D>, outer: &'n Nest<'n, 'm, D> },
}

impl<D: Design> Nest<'_, '_, D> {
    fn up(self, levels: u32) -> Self {
        (0..levels).fold(self, |nest, _| match nest {
            Nest::Open { levels_up } => Nest::Open { levels_up: levels_up + 1 },
            Nest::Finished { outer, .. } => *outer,
        })
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// `None` if `expr` is not a row, or is a `record` whose fields are known only at run time.
    #[doc(alias = "get_expr_result_tupdesc")]
    pub(crate) fn row_shape(&self, expr: Expr<'m, D>) -> Result<Option<RowShape<'m>>> {
        self.shape_in(Nest::Open { levels_up: 0 }, expr)
    }

    /// Like [`Self::row_shape`], where the fields are needed.
    pub(crate) fn expect_row_shape(&self, expr: Expr<'m, D>) -> Result<RowShape<'m>> {
        self.row_shape(expr)?.ok_or_else(|| match expr.type_oid() {
            oids::RECORD => error!(WRONG_OBJECT_TYPE, "record type has not been registered"),
            other => error!(WRONG_OBJECT_TYPE, "type {} is not composite", self.catalog.format_type(other)),
        })
    }

    fn shape_in(&self, nest: Nest<'_, 'm, D>, expr: Expr<'m, D>) -> Result<Option<RowShape<'m>>> {
        if expr.type_oid() != oids::RECORD {
            return Ok(self.catalog.composite_relation(expr.type_oid()).map(|relation| self.relation_shape(relation)));
        }
        match expr.kind() {
            ExprKind::RowExpr(row) => {
                Ok(Some(self.shape_of(row.column_names, &mut row.args.iter().map(Expr::full_type))))
            }
            ExprKind::FuncExpr(&FuncExpr { function, args, .. }) | ExprKind::OpExpr(&OpExpr { function, args, .. }) => {
                self.output_shape(function, args, expr.input_collation_cell().map_or(Oid::INVALID, Cell::get))
            }
            ExprKind::Var(var) => guard(|| self.traced_shape(nest.up(var.levels_up), var)),
            _ => Ok(None),
        }
    }

    fn relation_shape(&self, relation: &Relation) -> RowShape<'m> {
        self.mcx.array(relation.columns.len(), |at| {
            let column = &relation.columns[at];
            let ty = column_type(column);
            RowField { name: self.mcx.name(column.name.as_name()), ty, dropped: column.dropped }
        })
    }

    fn shape_of(&self, names: ColumnNames<'m, D>, types: &mut dyn Iterator<Item = FullType>) -> RowShape<'m> {
        let mut fields = Buffer::with_capacity(self.mcx, names.len());
        for (name, ty) in names.iter().zip(types) {
            fields.push(self.mcx, RowField { name, ty, dropped: name.is_empty() });
        }
        fields.into_slice()
    }

    /// The OUT parameters of a call, if it has several.
    fn output_shape(&self, function: Oid, args: Exprs<'m, D>, input_collation: Oid) -> Result<Option<RowShape<'m>>> {
        let (mcx, catalog, function) = (self.mcx, self.catalog, self.catalog.function(function));
        let count = function.outputs().count();
        if count < 2 {
            return Ok(None);
        }
        let (mut actual, mut declared) = (PerArgument::new(), PerArgument::new());
        for (at, arg) in args.iter().enumerate() {
            let place = arg.get::<NamedArgExpr<'m, D>>().map_or(at, |named| named.position as usize);
            actual.push(arg.type_oid());
            declared.push(function.arg_types.get(place).copied().unwrap_or(oids::ANY));
        }
        let bindings = Bindings::of_call(catalog, &actual, &declared, oids::RECORD)?;
        let mut fields = Buffer::with_capacity(mcx, count);
        for (output, number) in function.outputs().zip(1..) {
            let oid = bindings.resolve(catalog, output.type_oid)?;
            let collation =
                self.result_collation(oid, if oid == output.type_oid { Oid::INVALID } else { input_collation });
            let name = if output.name.is_empty() {
                mcx.format(format_args!("column{number}"))
            } else {
                mcx.name(output.name.as_name())
            };
            fields.push(mcx, RowField { name, ty: FullType { oid, typmod: -1, collation }, dropped: false });
        }
        Ok(Some(fields.into_slice()))
    }

    fn query_of(&self, nest: Nest<'_, 'm, D>) -> &'m Query<'m, D> {
        match nest {
            Nest::Open { levels_up } => self.level(levels_up).query,
            Nest::Finished { query, .. } => query,
        }
    }

    /// The shape of a column of type `record`, whose range table is that of `nest`.
    #[doc(alias = "expandRecordVariable")]
    fn traced_shape(&self, nest: Nest<'_, 'm, D>, var: &Var<'m>) -> Result<Option<RowShape<'m>>> {
        let entry = self.query_of(nest).rte(var.rel);
        let Some(index) = usize::try_from(var.attno - 1).ok() else { return self.entry_shape(nest, entry).map(Some) };
        let output_of = |query: &'m Query<'m, D>, outer: &Nest<'_, 'm, D>| match query.output().nth(index) {
            Some(target) => self.shape_in(Nest::Finished { query, outer }, target.expr.get()),
            None => Ok(None),
        };
        match entry.source.get() {
            RteSource::Subquery { query, .. } => output_of(query, &nest),
            RteSource::Cte { name, levels_up, self_reference: false, .. } => {
                let owner = nest.up(levels_up);
                let body = self.query_of(owner).ctes.iter().find(|cte| cte.name == name).map(|cte| cte.query.get());
                body.map_or(Ok(None), |body| output_of(body, &owner))
            }
            RteSource::Join(join) => join.alias_vars.nth(index).map_or(Ok(None), |input| self.shape_in(nest, input)),

            _ => Ok(None),
        }
    }

    /// The columns of a range table entry.
    fn entry_shape(&self, nest: Nest<'_, 'm, D>, entry: &RangeTblEntry<'m, D>) -> Result<RowShape<'m>> {
        let names = entry.names.get().columns;
        Ok(match entry.source.get() {
            RteSource::Relation { oid, .. } => self.relation_shape(self.catalog.relation(oid)),
            RteSource::Subquery { query, .. } => {
                self.shape_of(names, &mut query.output().map(|target| target.expr.get().full_type()))
            }
            RteSource::Join(join) => self.shape_of(names, &mut join.alias_vars.iter().map(Expr::full_type)),
            RteSource::Values { columns, .. } | RteSource::Cte { columns, .. } => {
                self.shape_of(names, &mut columns.iter())
            }
            RteSource::TableFunc(table) => self.shape_of(names, &mut table.columns.iter()),
            RteSource::Function { functions, .. } => {
                let mut types = Buffer::new();
                functions.iter().try_for_each(|function| self.add_function_columns(nest, function, &mut types))?;
                // The last name is that of WITH ORDINALITY, if there is one more.
                self.shape_of(names, &mut types.iter().copied().chain([FullType::plain(oids::INT8)]))
            }
            RteSource::Group(_) | RteSource::Result | RteSource::Spent => &[],
        })
    }

    fn add_function_columns(
        &self,
        nest: Nest<'_, 'm, D>,
        function: &RangeTblFunction<'m, D>,
        types: &mut Buffer<'m, FullType>,
    ) -> Result<()> {
        let add = |ty| types.push(self.mcx, ty);
        if !function.column_names.is_empty() {
            function.columns.iter().for_each(add);
        } else if let Some(shape) = self.shape_in(nest, function.call)? {
            shape.iter().map(|field| field.ty).for_each(add);
        } else {
            types.push(self.mcx, function.call.full_type());
        }
        Ok(())
    }
}
