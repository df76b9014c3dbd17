//! Builds the raw tree from `select.pest`. Whatever this accepts, [`parse`](pgloop_parser::parse) gives the same tree for.
//!
//! It is a peer in benchmarks and a check in tests. Unlike the main parser, pest uses the global heap.

mod expr;
mod grammar;

use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::{Pair, Pairs};
use pgloop_base::limits::{MAX_DEPTH, MAX_NAME_BYTES};
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::*;
use pgloop_parser::{Class, Lexer, Token};

use crate::grammar::{Rule, SelectParser};

/// Parentheses and `CASE`s inside each other. pest recurses on the thread's own stack, in large frames.
const MAX_NESTING: usize = 32;

/// Parses one `SELECT`. Anything outside the grammar, valid or not, is 0A000.
pub fn parse<'m, D: Design>(mcx: Mcx<'m, D>, text: &str) -> Result<List<'m, &'m RawStmt<'m, D>, D>> {
    check_size(text)?;
    let pairs = SelectParser::parse(Rule::statement, text).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        outside(Location::new(offset))
    })?;
    let query = Parts(pairs).next_part();
    let (location, select) = (start(&query), Builder { mcx }.query(query)?);
    Ok(List::of(mcx, [mcx.node(RawStmt { stmt: select.into(), location })]))
}

/// Bounds pest's recursion, and by the number of tokens the depth of the tree.
fn check_size(text: &str) -> Result<()> {
    let (mut lexer, mut nesting, mut token) = (Lexer::new(text), 0, Token::Eof);
    for _ in 0..MAX_DEPTH {
        let previous = std::mem::replace(&mut token, lexer.next());
        match token {
            Token::Eof => return Ok(()),
            Token::Case | Token::End if matches!(previous, Token::Dot | Token::As) => {}
            Token::Open | Token::Case if nesting == MAX_NESTING => break,
            Token::Open | Token::Case => nesting += 1,
            Token::Shut | Token::End => nesting = nesting.saturating_sub(1),
            _ => {}
        }
    }
    bail!(STATEMENT_TOO_COMPLEX, "select.pest takes at most {MAX_DEPTH} tokens, nested at most {MAX_NESTING} deep")
}

fn outside(location: Location) -> Error {
    Error::unsupported("this syntax in select.pest").at(location)
}

type Part<'t> = Pair<'t, Rule>;

fn start(part: &Part<'_>) -> Location {
    Location::new(part.as_span().start())
}

/// The parts of a match that are not yet used.
struct Parts<'t>(Pairs<'t, Rule>);

impl<'t> Parts<'t> {
    fn of(whole: Part<'t>) -> Self {
        Parts(whole.into_inner())
    }

    fn next_part(&mut self) -> Part<'t> {
        self.0.next().expect("the grammar requires this part")
    }

    /// The next part, if it is a `rule`.
    fn optional(&mut self, rule: Rule) -> Option<Part<'t>> {
        self.0.peek().filter(|part| part.as_rule() == rule).and_then(|_| self.0.next())
    }

    /// The remaining parts that are a `rule`.
    fn all(self, rule: Rule) -> impl Iterator<Item = Part<'t>> {
        self.0.filter(move |part| part.as_rule() == rule)
    }
}

#[derive(Clone, Copy)]
struct Builder<'m, D> {
    mcx: Mcx<'m, D>,
}

impl<'m, D: Design> Builder<'m, D> {
    fn query(self, query: Part<'_>) -> Result<&'m SelectStmt<'m, D>> {
        let mut parts = Parts::of(query);
        let mut select = self.select(parts.next_part())?;
        while let Some(union) = parts.optional(Rule::union) {
            let all = union.into_inner().len() > 1;
            let (larg, rarg) = (self.mcx.node(select), self.mcx.node(self.select(parts.next_part())?));
            let set_op = Some(self.mcx.node(SetOp { op: SetOperation::Union, all, larg, rarg }));
            select = SelectStmt { set_op, ..SelectStmt::empty() };
        }
        select.sort_clause = self.list(parts.optional(Rule::order_by), Rule::sort_by, Self::sort_by)?;
        select.limit_count = self.clause(parts.optional(Rule::limit))?;
        select.limit_offset = self.clause(parts.optional(Rule::offset))?;
        if select.limit_count.or(select.limit_offset).is_some() {
            select.limit_option = LimitOption::Count;
        }
        Ok(self.mcx.node(select))
    }

    fn select(self, select: Part<'_>) -> Result<SelectStmt<'m, D>> {
        let mut parts = Parts::of(select);
        parts.next_part();
        Ok(SelectStmt {
            distinct_clause: List::collect(self.mcx, parts.optional(Rule::DISTINCT).map(|_| None)),
            target_list: self.list(parts.optional(Rule::targets), Rule::target, Self::target)?,
            from_clause: self.list(parts.optional(Rule::from_list), Rule::table_ref, Self::table_ref)?,
            where_clause: self.clause(parts.optional(Rule::where_clause))?,
            group_clause: self.list(parts.optional(Rule::group_by), Rule::expr, Self::expr)?,
            having_clause: self.clause(parts.optional(Rule::having))?,
            ..SelectStmt::empty()
        })
    }

    /// Builds each part of `whole` that is a `rule`.
    fn list<I: Item>(
        self,
        whole: Option<Part<'_>>,
        rule: Rule,
        build: fn(Self, Part<'_>) -> Result<I>,
    ) -> Result<List<'m, I, D>> {
        let mut list = OwnedList::new();
        for part in whole.into_iter().flat_map(|whole| Parts::of(whole).all(rule)) {
            list.lappend(self.mcx, build(self, part)?);
        }
        Ok(list.share())
    }

    /// The expression after a clause's keyword.
    fn clause(self, clause: Option<Part<'_>>) -> Result<Option<Expr<'m, D>>> {
        clause.and_then(|clause| clause.into_inner().next_back()).map(|expr| self.expr(expr)).transpose()
    }

    fn target(self, target: Part<'_>) -> Result<&'m ResTarget<'m, D>> {
        let (location, mut parts) = (start(&target), Parts::of(target));
        let val = match parts.optional(Rule::star) {
            Some(_) => Expr::new(self.mcx, ColumnRef { fields: List::of(self.mcx, [Field::from(&AStar)]), location }),
            None => self.expr(parts.next_part())?,
        };
        let name = self.alias(&mut parts, Class::LABEL, Class::IDENT)?;
        Ok(self.mcx.node(ResTarget { name, val, location }))
    }

    /// An alias, whose name is in one class after `AS` and in another without.
    fn alias(self, parts: &mut Parts<'_>, after_as: Class, bare: Class) -> Result<Option<Str<'m>>> {
        let Some(mut alias) = parts.optional(Rule::alias).map(Parts::of) else { return Ok(None) };
        let class = if alias.optional(Rule::AS).is_some() { after_as } else { bare };
        self.name(&alias.next_part(), class).map(Some)
    }

    fn sort_by(self, sort_by: Part<'_>) -> Result<&'m SortBy<'m, D>> {
        let mut parts = Parts::of(sort_by);
        let node = self.expr(parts.next_part())?;
        let sortby_dir = match parts.0.next().map(|part| part.as_rule()) {
            Some(Rule::ASC) => SortByDir::Asc,
            Some(_) => SortByDir::Desc,
            None => SortByDir::Default,
        };
        let (sortby_nulls, use_op, location) = (SortByNulls::Default, List::NIL, Location::NONE);
        Ok(self.mcx.node(SortBy { node, sortby_dir, sortby_nulls, use_op, location }))
    }

    fn table_ref(self, table_ref: Part<'_>) -> Result<FromItem<'m, D>> {
        let mut parts = Parts::of(table_ref);
        let first = self.table(parts.next_part())?;
        parts.0.try_fold(first, |larg, join| {
            let (mut jointype, mut rarg, mut quals) = (JoinType::Inner, larg, None);
            for part in join.into_inner() {
                match part.as_rule() {
                    Rule::LEFT => jointype = JoinType::Left,
                    Rule::RIGHT => jointype = JoinType::Right,
                    Rule::FULL => jointype = JoinType::Full,
                    Rule::table => rarg = self.table(part)?,
                    Rule::expr => quals = Some(self.expr(part)?),
                    _ => {}
                }
            }
            let (is_natural, using_clause, join_using_alias, alias) = (false, List::NIL, None, None);
            Ok(FromItem::new(
                self.mcx,
                JoinExpr { jointype, is_natural, larg, rarg, using_clause, join_using_alias, quals, alias },
            ))
        })
    }

    fn table(self, table: Part<'_>) -> Result<FromItem<'m, D>> {
        let mut parts = Parts::of(table);
        let (first, second) = (parts.next_part(), parts.optional(Rule::label));
        let aliasname = self.alias(&mut parts, Class::COL_ID, Class::COL_ID)?;
        let alias = aliasname.map(|aliasname| self.mcx.node(Alias { aliasname, colnames: List::NIL }));
        if first.as_rule() == Rule::query {
            return Ok(FromItem::new(self.mcx, RangeSubselect { lateral: false, subquery: self.query(first)?, alias }));
        }
        let (location, first) = (start(&first), self.name(&first, Class::COL_ID)?);
        let (schemaname, relname) = match second {
            Some(second) => (Some(first), self.name(&second, Class::LABEL)?),
            None => (None, first),
        };
        let relpersistence = Persistence::Permanent;
        Ok(FromItem::new(
            self.mcx,
            RangeVar { catalogname: None, schemaname, relname, inh: true, relpersistence, alias, location },
        ))
    }

    /// A name, which the main lexer's keyword table must put in `class`.
    fn name(self, name: &Part<'_>, class: Class) -> Result<Str<'m>> {
        let text = name.as_str();
        if text.len() > MAX_NAME_BYTES || !Lexer::new(text).next().is(class) {
            return Err(outside(start(name)));
        }
        Ok(if text.starts_with('"') { self.mcx.str(text.trim_matches('"')) } else { self.mcx.lowercase_str(text) })
    }
}
