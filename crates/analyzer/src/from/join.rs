//! JOIN: its condition, its columns, and what it can make null.

use pgloop_nodes::expr::{BoolExprType, CoalesceExpr, CoercionForm, Expr, FullType, RelabelType, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Alias, AttrNumber, ColumnNames, JoinColumns, JoinExpr, JoinType, RtIndex, RteSource, StringNode,
};
use pgloop_nodes::raw;

use super::{Naming, Source};
use crate::resolve::common_typmod;
use crate::scope::{Columns, Reach, ScopeColumn, ScopeItem, ScopeItems, check_name_conflicts};
use crate::state::{Analyzer, Clause};

const MAX_JOIN_COLUMNS: usize = AttrNumber::MAX as usize;

/// One input of a join, and the numbers of the columns that the output takes from it.
struct Side<'m, D: Design> {
    item: &'m ScopeItem<'m, D>,
    taken: OwnedList<'m, AttrNumber, D>,
    /// "left" or "right".
    label: &'static str,
}

/// The columns of a join's output.
struct Output<'m, D: Design> {
    names: OwnedList<'m, &'m StringNode<'m>, D>,
    values: OwnedList<'m, Expr<'m, D>, D>,
    columns: Buffer<'m, ScopeColumn<'m>>,
}

impl<'m, D: Design> Side<'m, D> {
    /// Takes the column that USING names.
    fn take_common(&mut self, mcx: Mcx<'m, D>, name: Str<'m>) -> Result<ScopeColumn<'m>> {
        let label = self.label;
        let mut matches = self.item.column_names().filter(|&(_, column)| column == name);
        let Some((index, _)) = matches.next() else {
            bail!(UNDEFINED_COLUMN, "column \"{name}\" specified in USING clause does not exist in {label} table");
        };
        if matches.next().is_some() {
            bail!(AMBIGUOUS_COLUMN, "common column name \"{name}\" appears more than once in {label} table");
        }
        self.taken.lappend(mcx, index as AttrNumber + 1);
        Ok(self.item.column(index))
    }

    fn taken_columns(&self) -> impl Iterator<Item = ScopeColumn<'m>> {
        self.taken.iter().map(|attno| self.item.column(attno as usize - 1))
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    pub(super) fn join(&self, raw: &raw::JoinExpr<'m, D>) -> Result<Source<'m, D>> {
        let mcx = self.mcx;
        let join_type = match raw.jointype {
            raw::JoinType::Inner => JoinType::Inner,
            raw::JoinType::Left => JoinType::Left,
            raw::JoinType::Full => JoinType::Full,
            raw::JoinType::Right => JoinType::Right,
        };
        let first = self.query.range_table.len() + 1;
        let left = self.source(raw.larg)?;
        let right = self.right_input(raw.rarg, &left.items, join_type)?;
        check_name_conflicts(left.items.iter(), &right.items)?;
        let mut inputs = left.items;
        inputs.concat(mcx, right.items);

        let mut sides = [(left.top, "left"), (right.top, "right")].map(|(item, label)| Side {
            item,
            taken: OwnedList::new(),
            label,
        });
        let common = if raw.is_natural { self.natural_columns(left.top, right.top) } else { raw.using_clause };
        let quals = match raw.quals {
            Some(condition) => Some(self.on_condition(condition, &mut inputs)?),
            None => self.using_condition(common, &mut sides)?,
        };

        // Each input's entries are a run of the range table that ends with the input's own.
        let rel = RtIndex::new(self.query.range_table.len() + 1);
        match join_type {
            JoinType::Left => self.make_nullable(left.top.rel.get() + 1, right.top.rel, rel),
            JoinType::Right => self.make_nullable(first, left.top.rel, rel),
            JoinType::Full => self.make_nullable(first, right.top.rel, rel),
            _ => {}
        }
        let top = self.add_join(raw.alias, join_type, common, sides)?;
        let node = mcx.node(JoinExpr {
            join_type: Cell::new(join_type),
            left: Cell::new(left.node),
            right: Cell::new(right.node),
            quals: Cell::new(quals),
            rel: Cell::new(Some(rel)),
        });
        self.joins.lappend(mcx, node);
        Ok(Source { node: node.into(), top, items: self.join_scope(raw, top, common, inputs)? })
    }

    /// Analyzes the right input, whose LATERAL items see the `left` one.
    fn right_input(
        &self,
        raw: raw::FromItem<'m, D>,
        left: &ScopeItems<'m, D>,
        join_type: JoinType,
    ) -> Result<Source<'m, D>> {
        let reach =
            if matches!(join_type, JoinType::Inner | JoinType::Left) { Reach::Lateral } else { Reach::Forbidden };
        left.iter().for_each(|item| item.reach.set(reach));
        let before = self.scope.len();
        left.iter().for_each(|item| self.scope.lappend(self.mcx, item));
        let right = self.source(raw);
        self.scope.edit(self.mcx, |scope| scope.truncate(self.mcx, before));
        right
    }

    fn natural_columns(&self, left: &ScopeItem<'m, D>, right: &ScopeItem<'m, D>) -> raw::Names<'m, D> {
        let names = left.column_names().map(|(_, name)| name);
        List::collect(self.mcx, names.filter(|&name| right.names.columns.contains(name)))
    }

    /// ON sees the join's inputs, and nothing else of this level.
    #[doc(alias = "transformJoinOnClause")]
    fn on_condition(&self, raw: raw::Expr<'m, D>, inputs: &mut ScopeItems<'m, D>) -> Result<Expr<'m, D>> {
        inputs.iter().for_each(|item| item.reach.set(Reach::Everywhere));
        let outer = self.scope.take(self.mcx);
        self.scope.put(inputs.take());
        let condition = self.to_boolean(self.expr_in(raw, Clause::JoinOn)?, "JOIN/ON")?;
        *inputs = self.scope.take(self.mcx);
        self.scope.put(outer);
        Ok(condition)
    }

    /// `left.a = right.a AND ...`, for the `common` columns, which it takes from both `sides`.
    #[doc(alias = "transformJoinUsingClause")]
    fn using_condition(&self, common: raw::Names<'m, D>, sides: &mut [Side<'m, D>; 2]) -> Result<Option<Expr<'m, D>>> {
        let mcx = self.mcx;
        let mut operands = [OwnedList::new(), OwnedList::new()];
        for (at, name) in common.iter().enumerate() {
            if common.iter().take(at).any(|earlier| earlier == name) {
                bail!(DUPLICATE_COLUMN, "column name \"{name}\" appears more than once in USING clause");
            }
            for (side, vars) in sides.iter_mut().zip(&mut operands) {
                vars.lappend(mcx, Expr::new(mcx, self.read_column(&side.take_common(mcx, name)?)));
            }
        }
        let mut tests = OwnedList::new();
        for (left, right) in operands[0].iter().zip(&operands[1]) {
            let equals = List::of(mcx, [name!("=")]);
            let test = self.within(Clause::JoinUsing, || self.operator_call(equals, left, right, Location::NONE))?;
            tests.lappend(mcx, self.to_boolean(test, if common.len() == 1 { "JOIN/USING" } else { "AND" })?);
        }
        Ok(match tests.len() {
            0 | 1 => tests.first(),
            _ => Some(self.bool_expr(BoolExprType::And, tests.share(), Location::NONE)),
        })
    }

    /// Notes that the outer join `join` can null the entries from `first` to `last`.
    #[doc(alias = "markRelsAsNulledBy")]
    fn make_nullable(&self, first: usize, last: RtIndex, join: RtIndex) {
        let mcx = self.mcx;
        self.nulling_joins.edit(mcx, |sets| {
            sets.append_all(mcx, (sets.len()..last.get()).map(|_| Bitset::EMPTY));
            let mut rel = 0;
            sets.update(mcx, |set| {
                rel += 1;
                if (first..=last.get()).contains(&rel) { set.with(mcx, join.get()) } else { set }
            });
        });
    }

    /// Adds the join's own entry: the `common` columns merged, and then the others of each side.
    #[doc(alias = "addRangeTableEntryForJoin")]
    fn add_join(
        &self,
        alias: Option<&'m raw::Alias<'m, D>>,
        join_type: JoinType,
        common: raw::Names<'m, D>,
        mut sides: [Side<'m, D>; 2],
    ) -> Result<&'m ScopeItem<'m, D>> {
        let (mcx, rel) = (self.mcx, RtIndex::new(self.query.range_table.len() + 1));
        let room = sides.iter().map(|side| side.item.names.columns.len()).sum();
        let columns = Buffer::with_capacity(mcx, room);
        let names = common.copy_with(mcx, |name| mcx.node(StringNode(name)));
        let mut output = Output { names, values: OwnedList::new(), columns };
        for (left, right) in sides[0].taken_columns().zip(sides[1].taken_columns()) {
            self.merge_columns(&mut output, join_type, rel, [left, right])?;
        }
        sides.iter_mut().for_each(|side| self.take_rest(side, &mut output));
        let Output { names, values, mut columns } = output;
        if columns.len() > MAX_JOIN_COLUMNS {
            bail!(PROGRAM_LIMIT_EXCEEDED, "joins can have at most {MAX_JOIN_COLUMNS} columns");
        }

        let naming = Naming::listed(name!("unnamed_join"), alias);
        let mut renamed = naming.column_aliases().copy_with(mcx, |name| mcx.node(StringNode(name)));
        if renamed.len() > names.len() {
            return Err(naming.too_many_aliases(format_args!("join expression \"{}\"", naming.name()), names.len()));
        }
        renamed.concat(mcx, names.copy_range(mcx, renamed.len()..names.len()));
        if alias.is_some() {
            for (column, attno) in columns.iter_mut().zip(1..=AttrNumber::MAX) {
                (column.syntactic_rel, column.syntactic_attno) = (rel, attno);
            }
        }
        let [left_columns, right_columns] = sides.map(|side| side.taken.share());
        let join = JoinColumns {
            join_type,
            merged: common.len() as u32,
            alias_vars: values.share(),
            left_columns,
            right_columns,
        };
        let (entry, rel) = self.add_entry(naming, ColumnNames(renamed.share()), RteSource::Join(mcx.node(join)));
        let item = mcx.node(ScopeItem::new(entry, rel, Columns::Listed(columns.into_slice())));
        item.name_visible.set(alias.is_some());
        Ok(item)
    }

    /// Adds the merged column of USING. If it is just one input's column, references to it resolve straight to that.
    #[doc(alias = "buildMergedJoinVar")]
    fn merge_columns(
        &self,
        output: &mut Output<'m, D>,
        join_type: JoinType,
        rel: RtIndex,
        inputs: [ScopeColumn<'m>; 2],
    ) -> Result<()> {
        let mcx = self.mcx;
        let vars = inputs.map(|column| Expr::new(mcx, self.plain_var(&column)));
        let (oid, _) = self.common_type(List::of(mcx, vars), "JOIN/USING")?;
        let typmod = common_typmod(List::of(mcx, vars), oid);
        let convert = |arg: Expr<'m, D>| match arg.full_type() {
            own if own.oid != oid => self.to_common_type(arg, oid, "JOIN/USING"),
            own if own.typmod != typmod => {
                let (collation, form, location) =
                    (Cell::new(own.collation), CoercionForm::ImplicitCast, Location::NONE);
                Ok(Expr::new(mcx, RelabelType { arg, result_type: oid, typmod, collation, form, location }))
            }
            _ => Ok(arg),
        };
        let (left, right) = (convert(vars[0])?, convert(vars[1])?);
        let value = match join_type {
            JoinType::Full => {
                let args = List::of(mcx, [left, right]);
                let collation = Cell::new(self.common_collation(args, true)?);
                Expr::new(mcx, CoalesceExpr { result_type: oid, collation, args, location: Location::NONE })
            }
            JoinType::Right => right,
            JoinType::Inner if !left.is::<Var>() && right.is::<Var>() => right,
            _ => left,
        };
        let column = match vars.iter().position(|var| var.is_same(value)) {
            Some(side) => inputs[side],
            None => {
                let ty = FullType { oid, typmod, collation: value.collation() };
                ScopeColumn::new(rel, output.columns.len() as AttrNumber + 1, ty)
            }
        };
        output.values.lappend(mcx, value);
        output.columns.push(mcx, column);
        Ok(())
    }

    #[inline(never)]
    #[doc(alias = "extractRemainingColumns")]
    fn take_rest(&self, side: &mut Side<'m, D>, output: &mut Output<'m, D>) {
        let mcx = self.mcx;
        let merged = Bitset::collect(mcx, side.taken.iter().map(|attno| attno as usize - 1));
        let (mut taken, mut names, mut values) = (side.taken.take(), output.names.take(), output.values.take());
        for (index, name) in side.item.names.columns.0.iter().enumerate() {
            if name.0.is_empty() || merged.contains(index) {
                continue;
            }
            let column = side.item.column(index);
            output.columns.push(mcx, column);
            values.lappend(mcx, mcx.node_with(|| self.plain_var(&column)).into());
            taken.lappend(mcx, index as AttrNumber + 1);
            names.lappend(mcx, name);
        }
        (side.taken, output.names, output.values) = (taken, names, values);
    }

    /// What the join brings into scope. Its inputs keep only their names, and under an alias not even those.
    fn join_scope(
        &self,
        raw: &raw::JoinExpr<'m, D>,
        top: &'m ScopeItem<'m, D>,
        common: raw::Names<'m, D>,
        mut items: ScopeItems<'m, D>,
    ) -> Result<ScopeItems<'m, D>> {
        let mcx = self.mcx;
        if let Some(alias) = raw.join_using_alias {
            let names = mcx.node(Alias { name: alias.aliasname, columns: ColumnNames::collect(mcx, common) });
            let merged =
                OwnedList::of(mcx, [mcx.node(ScopeItem { names, ..ScopeItem::new(top.entry, top.rel, top.columns) })]);
            check_name_conflicts(items.iter(), &merged)?;
            items.concat(mcx, merged);
        }
        if raw.alias.is_some() {
            items = OwnedList::new();
        }
        items.iter().for_each(|item| item.columns_visible.set(false));
        items.lappend(mcx, top);
        Ok(items)
    }
}
