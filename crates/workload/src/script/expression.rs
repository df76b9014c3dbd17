//! Expressions, and the order in which their parts are evaluated.

use pgloop_base::{Location, Result, guard};

use super::State;
use super::function::{Function, MAX_ARGUMENTS, Operator, range_of};
use super::value::Value;
use super::variables::Slot;

/// The index of a node in its [`Expression`].
pub(super) type NodeId = usize;

/// A tree in one vector, children first, so that dropping or cloning it does not recurse.
#[derive(Clone, Debug)]
pub(super) struct Expression {
    pub(super) nodes: Vec<(Node, Location)>,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Constant(Value),
    Variable(Slot),
    Binary(Operator, NodeId, NodeId),
    Not(NodeId),
    Is(NodeId, Value),
    /// AND if `decisive` is false and OR if it is true: that value on the left leaves the right unevaluated.
    Logical {
        decisive: bool,
        left: NodeId,
        right: NodeId,
    },
    Case {
        arms: Box<[(NodeId, NodeId)]>,
        otherwise: NodeId,
    },
    Call(Function, Box<[NodeId]>),
}

impl Expression {
    pub(super) fn evaluate(&self, state: &mut State) -> Result<Value> {
        self.value_of(self.nodes.len() - 1, state)
    }

    /// The first value and the span, if this is `random` between bounds that `constants` alone decide.
    pub(super) fn constant_range(&self, constants: &mut State) -> Option<(i64, u64)> {
        let ((Node::Call(Function::Random, bounds), _), operands) = self.nodes.split_last()? else { return None };
        if operands.iter().any(|(node, _)| matches!(node, Node::Call(function, _) if !function.is_pure())) {
            return None;
        }
        let mut bound = |node| self.value_of(node, constants).ok();
        range_of(bound(bounds[0])?, bound(bounds[1])?).ok()
    }

    #[inline]
    fn value_of(&self, id: NodeId, state: &mut State) -> Result<Value> {
        let (node, location) = &self.nodes[id];
        let result = match node {
            Node::Constant(value) => return Ok(*value),
            Node::Variable(slot) => state.variables.get(*slot),
            _ => guard(|| self.compute(node, state)),
        };
        result.map_err(|error| if error.location() == Location::NONE { error.at(*location) } else { error })
    }

    fn compute(&self, node: &Node, state: &mut State) -> Result<Value> {
        match *node {
            Node::Constant(value) => Ok(value),
            Node::Variable(slot) => state.variables.get(slot),
            Node::Binary(operator, left, right) => {
                operator.apply(self.value_of(left, state)?, self.value_of(right, state)?)
            }
            Node::Is(operand, wanted) => Ok(Value::Bool(self.value_of(operand, state)? == wanted)),
            Node::Not(operand) => Ok(self.truth_of(operand, state)?.map_or(Value::Null, |truth| Value::Bool(!truth))),
            Node::Logical { decisive, left, right } => {
                let truth = match self.truth_of(left, state)? {
                    Some(truth) if truth != decisive => self.truth_of(right, state)?,
                    decided => decided,
                };
                Ok(truth.map_or(Value::Null, Value::Bool))
            }
            Node::Case { ref arms, otherwise } => {
                for &(condition, result) in arms {
                    if self.value_of(condition, state)?.is_true() {
                        return self.value_of(result, state);
                    }
                }
                self.value_of(otherwise, state)
            }
            Node::Call(function, ref arguments) => self.call(function, arguments, state),
        }
    }

    fn truth_of(&self, id: NodeId, state: &mut State) -> Result<Option<bool>> {
        match self.value_of(id, state)? {
            Value::Null => Ok(None),
            value => value.boolean().map(Some),
        }
    }

    fn call(&self, function: Function, arguments: &[NodeId], state: &mut State) -> Result<Value> {
        let mut values = [Value::Null; MAX_ARGUMENTS];
        for (value, &argument) in values.iter_mut().zip(arguments) {
            *value = self.value_of(argument, state)?;
        }
        function.apply(&values[..arguments.len()], &mut state.random)
    }
}
