//! Builds an [`Expression`] from the grammar's flat run of tokens, by precedence climbing.

use pest::Parser as _;
use pest::error::InputLocation;
use pest::iterators::{Pair, Pairs};
use pgloop_base::limits::MAX_DEPTH;
use pgloop_base::{Error, Location, Result, bail, error, guard};
use pgloop_grammar::pgbench::{PgbenchParser, Rule};

use super::expression::{Expression, Node, NodeId};
use super::function::{Function, Operator};
use super::value::Value;
use super::variables::{Names, Slot};

/// The tokens of a command under one of the grammar's entry points.
pub(super) fn tokens(entry: Rule, command: &str) -> Result<Pairs<'_, Rule>> {
    PgbenchParser::parse(entry, command).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        syntax_error(command, offset)
    })
}

/// The expression that takes up the rest of a command.
pub(super) fn expression(tokens: Pairs<'_, Rule>, names: &mut Names) -> Result<Expression> {
    let mut builder = Builder { tokens, names, nodes: Vec::new(), heights: Vec::new(), depth: 0 };
    builder.expression(Level::Or)?;
    builder.expect(Rule::EOI)?;
    Ok(Expression { nodes: builder.nodes })
}

pub(super) fn location(token: &Pair<'_, Rule>) -> Location {
    Location::new(token.as_span().start())
}

fn syntax_error(command: &str, offset: usize) -> Error {
    let name = command.split_whitespace().next().unwrap_or(command);
    let error = error!(SYNTAX_ERROR, at Location::new(offset), "syntax error in command {name}");
    if command[offset..].starts_with(';') {
        return error.with_hint("A command ends with its line, and takes no semicolon.");
    }
    error
}

/// Precedence, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Or,
    And,
    Not,
    Is,
    Comparison,
    Bits,
    Sum,
    Product,
    Sign,
}

/// The level of an operator that follows an operand, and of the operand to its right.
fn levels(rule: Rule) -> Option<(Level, Level)> {
    Some(match rule {
        Rule::or => (Level::Or, Level::And),
        Rule::and => (Level::And, Level::Not),
        Rule::is_test | Rule::isnull | Rule::notnull => (Level::Is, Level::Is),
        Rule::equal | Rule::not_equal | Rule::less | Rule::at_most | Rule::greater | Rule::at_least => {
            (Level::Comparison, Level::Bits)
        }
        Rule::bit_and | Rule::bit_or | Rule::bit_xor | Rule::shift_left | Rule::shift_right => {
            (Level::Bits, Level::Sum)
        }
        Rule::add | Rule::subtract => (Level::Sum, Level::Product),
        Rule::multiply | Rule::divide | Rule::modulo => (Level::Product, Level::Sign),
        _ => return None,
    })
}

fn infix(rule: Rule, left: NodeId, right: NodeId) -> Node {
    let operator = match rule {
        Rule::and | Rule::or => return Node::Logical { decisive: rule == Rule::or, left, right },
        Rule::greater => return Node::Binary(Operator::Less, right, left),
        Rule::at_least => return Node::Binary(Operator::AtMost, right, left),
        Rule::add => Operator::Add,
        Rule::subtract => Operator::Subtract,
        Rule::multiply => Operator::Multiply,
        Rule::divide => Operator::Divide,
        Rule::modulo => Operator::Modulo,
        Rule::bit_and => Operator::BitAnd,
        Rule::bit_or => Operator::BitOr,
        Rule::bit_xor => Operator::BitXor,
        Rule::shift_left => Operator::ShiftLeft,
        Rule::shift_right => Operator::ShiftRight,
        Rule::not_equal => Operator::NotEqual,
        Rule::less => Operator::Less,
        Rule::at_most => Operator::AtMost,
        _ => Operator::Equal,
    };
    Node::Binary(operator, left, right)
}

fn keyword_value(rule: Rule) -> Value {
    if matches!(rule, Rule::yes | Rule::no) { Value::Bool(rule == Rule::yes) } else { Value::Null }
}

struct Builder<'c, 'n> {
    tokens: Pairs<'c, Rule>,
    names: &'n mut Names,
    nodes: Vec<(Node, Location)>,
    /// Of each node. A chain of operators deepens the tree without nesting the text.
    heights: Vec<usize>,
    depth: usize,
}

impl<'c> Builder<'c, '_> {
    /// An operand, and the operators after it that bind at least as tightly as `lowest`.
    fn expression(&mut self, lowest: Level) -> Result<NodeId> {
        self.depth += 1;
        check_depth(self.depth)?;
        let mut left = guard(|| self.operand())?;
        let mut previous = None;
        while let Some(token) = self.tokens.peek()
            && let Some((level, right_level)) = levels(token.as_rule()).filter(|(level, _)| *level >= lowest)
        {
            if level == Level::Comparison && previous == Some(level) {
                return Err(self.unexpected());
            }
            previous = Some(level);
            self.tokens.next();
            left = if level == Level::Is {
                self.is_test(left, token)?
            } else {
                let right = self.expression(right_level)?;
                self.push(infix(token.as_rule(), left, right), location(&token))?
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<NodeId> {
        let Some(token) = self.tokens.next() else { return Err(self.unexpected()) };
        let (text, at) = (token.as_str(), location(&token));
        let node = match token.as_rule() {
            Rule::open => {
                let inner = self.expression(Level::Or)?;
                return self.expect(Rule::close).map(|()| inner);
            }
            Rule::add => return self.expression(Level::Sign),
            Rule::subtract => self.negation(at)?,
            Rule::complement => {
                let ones = self.push(Node::Constant(Value::Int(-1)), at)?;
                Node::Binary(Operator::BitXor, ones, self.expression(Level::Sum)?)
            }
            Rule::not => Node::Not(self.expression(Level::Not)?),
            Rule::case => self.case(at)?,
            Rule::call | Rule::empty_call => self.call(token)?,
            Rule::variable => Node::Variable(self.names.slot(&text[1..])),
            Rule::integer => match text.parse() {
                Ok(value) => Node::Constant(Value::Int(value)),
                Err(_) => bail!(NUMERIC_VALUE_OUT_OF_RANGE, at at, "bigint constant overflow"),
            },
            Rule::double => match text.parse() {
                Ok(value) if f64::is_finite(value) => Node::Constant(Value::Double(value)),
                _ => bail!(NUMERIC_VALUE_OUT_OF_RANGE, at at, "double constant overflow"),
            },
            keyword => Node::Constant(keyword_value(keyword)),
        };
        self.push(node, at)
    }

    /// The lowest integer can only be written with its sign.
    fn negation(&mut self, at: Location) -> Result<Node> {
        if self.tokens.peek().is_some_and(|token| token.as_str().parse() == Ok(i64::MIN.unsigned_abs())) {
            self.tokens.next();
            return Ok(Node::Constant(Value::Int(i64::MIN)));
        }
        let zero = self.push(Node::Constant(Value::Int(0)), at)?;
        Ok(Node::Binary(Operator::Subtract, zero, self.expression(Level::Sign)?))
    }

    /// `IS [NOT] {NULL | TRUE | FALSE}`, `ISNULL` or `NOTNULL`
    fn is_test(&mut self, operand: NodeId, token: Pair<'_, Rule>) -> Result<NodeId> {
        let at = location(&token);
        let mut is_negated = token.as_rule() == Rule::notnull;
        let mut wanted = Value::Null;
        for word in token.into_inner() {
            is_negated |= word.as_rule() == Rule::not;
            wanted = keyword_value(word.as_rule());
        }
        let test = self.push(Node::Is(operand, wanted), at)?;
        if is_negated { self.push(Node::Not(test), at) } else { Ok(test) }
    }

    /// `CASE {WHEN expression THEN expression}... [ELSE expression] END`
    fn case(&mut self, at: Location) -> Result<Node> {
        let mut arms = Vec::new();
        while self.eat(Rule::when) {
            let condition = self.expression(Level::Or)?;
            self.expect(Rule::then)?;
            arms.push((condition, self.expression(Level::Or)?));
        }
        let otherwise = if self.eat(Rule::otherwise) {
            self.expression(Level::Or)
        } else {
            self.push(Node::Constant(Value::Null), at)
        }?;
        self.expect(Rule::end)?;
        Ok(Node::Case { arms: arms.into(), otherwise })
    }

    /// `function ( [expression {, expression}...] )`
    fn call(&mut self, token: Pair<'_, Rule>) -> Result<Node> {
        let (at, has_arguments) = (location(&token), token.as_rule() == Rule::call);
        let name = token.into_inner().as_str();
        let Some((function, arity)) = Function::named(name) else {
            bail!(UNDEFINED_FUNCTION, at at, "unexpected function name \"{name}\"");
        };
        let mut arguments = Vec::new();
        if has_arguments {
            arguments.push(self.expression(Level::Or)?);
            while self.eat(Rule::comma) {
                arguments.push(self.expression(Level::Or)?);
            }
            self.expect(Rule::close)?;
        }
        let (fewest, most) = (*arity.start(), *arity.end());
        if !arity.contains(&arguments.len()) {
            let wanted = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
            bail!(UNDEFINED_FUNCTION, at at, "unexpected number of arguments: {name} takes {wanted}");
        }
        if function.is_seeded() && arguments.len() < most {
            arguments.push(self.push(Node::Variable(Slot::DEFAULT_SEED), at)?);
        }
        Ok(Node::Call(function, arguments.into()))
    }

    fn push(&mut self, node: Node, at: Location) -> Result<NodeId> {
        let height = |id: &NodeId| self.heights[*id];
        let below = match &node {
            Node::Constant(_) | Node::Variable(_) => 0,
            Node::Not(operand) | Node::Is(operand, _) => height(operand),
            Node::Binary(_, left, right) | Node::Logical { left, right, .. } => height(left).max(height(right)),
            Node::Case { arms, otherwise } => {
                arms.iter().flat_map(|(when, then)| [when, then]).map(height).fold(height(otherwise), usize::max)
            }
            Node::Call(_, arguments) => arguments.iter().map(height).fold(0, usize::max),
        };
        check_depth(below + 1)?;
        self.heights.push(below + 1);
        self.nodes.push((node, at));
        Ok(self.nodes.len() - 1)
    }

    fn eat(&mut self, rule: Rule) -> bool {
        self.tokens.peek().is_some_and(|token| token.as_rule() == rule) && self.tokens.next().is_some()
    }

    fn expect(&mut self, rule: Rule) -> Result<()> {
        if self.eat(rule) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> Error {
        let command = self.tokens.get_input();
        syntax_error(command, self.tokens.peek().map_or(command.len(), |token| token.as_span().start()))
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        bail!(STATEMENT_TOO_COMPLEX, "expression is more than {MAX_DEPTH} levels deep");
    }
    Ok(())
}
