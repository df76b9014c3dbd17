//! What each operator and function computes. Unless noted, a NULL operand gives NULL.

use std::io::Write;
use std::ops::RangeInclusive;

use pgloop_base::{Result, bail, error};

use super::value::Value;
use crate::random::{Stream, fnv1a, murmur2, permute};

pub(super) const MAX_ARGUMENTS: usize = 16;

/// `>` and `>=` are `<` and `<=` with their operands swapped, which decides the order of random draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    AtMost,
}

impl Operator {
    pub(super) fn apply(self, left: Value, right: Value) -> Result<Value> {
        match (left, right) {
            (Value::Null, _) | (_, Value::Null) => Ok(Value::Null),
            (Value::Double(_), _) | (_, Value::Double(_)) => self.on_doubles(left, right),
            _ => self.on_ints(left.int()?, right.int()?),
        }
    }

    fn on_doubles(self, left: Value, right: Value) -> Result<Value> {
        let (a, b) = (left.double()?, right.double()?);
        Ok(match self {
            Operator::Add => Value::Double(a + b),
            Operator::Subtract => Value::Double(a - b),
            Operator::Multiply => Value::Double(a * b),
            Operator::Divide => Value::Double(a / b),
            Operator::Equal => Value::Bool(a == b),
            Operator::NotEqual => Value::Bool(a != b),
            Operator::Less => Value::Bool(a < b),
            Operator::AtMost => Value::Bool(a <= b),
            _ => return self.on_ints(left.int()?, right.int()?),
        })
    }

    fn on_ints(self, a: i64, b: i64) -> Result<Value> {
        let checked = |result: Option<i64>, name: &str| {
            result.ok_or_else(|| error!(NUMERIC_VALUE_OUT_OF_RANGE, "bigint {name} out of range"))
        };
        Ok(Value::Int(match self {
            Operator::Divide | Operator::Modulo if b == 0 => bail!(DIVISION_BY_ZERO, "division by zero"),
            Operator::Add => checked(a.checked_add(b), "add")?,
            Operator::Subtract => checked(a.checked_sub(b), "sub")?,
            Operator::Multiply => checked(a.checked_mul(b), "mul")?,
            Operator::Divide => checked(a.checked_div(b), "div")?,
            Operator::Modulo => a.wrapping_rem(b),
            Operator::BitAnd => a & b,
            Operator::BitOr => a | b,
            Operator::BitXor => a ^ b,
            Operator::ShiftLeft => a.wrapping_shl(b as u32),
            Operator::ShiftRight => a.wrapping_shr(b as u32),
            Operator::Equal => return Ok(Value::Bool(a == b)),
            Operator::NotEqual => return Ok(Value::Bool(a != b)),
            Operator::Less => return Ok(Value::Bool(a < b)),
            Operator::AtMost => return Ok(Value::Bool(a <= b)),
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Abs,
    Debug,
    Double,
    Exp,
    Exponential,
    Fnv1a,
    Gaussian,
    Greatest,
    Int,
    Least,
    Ln,
    Mod,
    Murmur2,
    Permute,
    Pi,
    Pow,
    Random,
    Sqrt,
    Zipfian,
}

impl Function {
    /// The function, and how many arguments it takes.
    pub(super) fn named(name: &str) -> Option<(Function, RangeInclusive<usize>)> {
        Some(match name.to_ascii_lowercase().as_str() {
            "abs" => (Function::Abs, 1..=1),
            "debug" => (Function::Debug, 1..=1),
            "double" => (Function::Double, 1..=1),
            "exp" => (Function::Exp, 1..=1),
            "greatest" => (Function::Greatest, 1..=MAX_ARGUMENTS),
            "hash" | "hash_murmur2" => (Function::Murmur2, 1..=2),
            "hash_fnv1a" => (Function::Fnv1a, 1..=2),
            "int" => (Function::Int, 1..=1),
            "least" => (Function::Least, 1..=MAX_ARGUMENTS),
            "ln" => (Function::Ln, 1..=1),
            "mod" => (Function::Mod, 2..=2),
            "permute" => (Function::Permute, 2..=3),
            "pi" => (Function::Pi, 0..=0),
            "pow" | "power" => (Function::Pow, 2..=2),
            "random" => (Function::Random, 2..=2),
            "random_exponential" => (Function::Exponential, 3..=3),
            "random_gaussian" => (Function::Gaussian, 3..=3),
            "random_zipfian" => (Function::Zipfian, 3..=3),
            "sqrt" => (Function::Sqrt, 1..=1),
            _ => return None,
        })
    }

    /// Whether the last argument is a seed, which is `:default_seed` if omitted.
    pub(super) fn is_seeded(self) -> bool {
        matches!(self, Function::Murmur2 | Function::Fnv1a | Function::Permute)
    }

    /// Whether it neither draws nor prints.
    pub(super) fn is_pure(self) -> bool {
        use Function::{Debug, Exponential, Gaussian, Random, Zipfian};
        !matches!(self, Debug | Exponential | Gaussian | Random | Zipfian)
    }

    pub(super) fn apply(self, arguments: &[Value], random: &mut Stream) -> Result<Value> {
        let bits = |position: usize| arguments[position].int().map(i64::cast_unsigned);
        let double = |position: usize| arguments[position].double();
        Ok(match self {
            Function::Debug => debug(arguments[0]),
            _ if arguments.contains(&Value::Null) => Value::Null,
            Function::Abs => match arguments[0] {
                Value::Int(value) => Value::Int(value.wrapping_abs()),
                other => Value::Double(other.double()?.abs()),
            },
            Function::Double => Value::Double(double(0)?),
            Function::Exp => Value::Double(double(0)?.exp()),
            Function::Ln => Value::Double(double(0)?.ln()),
            Function::Sqrt => Value::Double(double(0)?.sqrt()),
            Function::Pow => Value::Double(double(0)?.powf(double(1)?)),
            Function::Pi => Value::Double(std::f64::consts::PI),
            Function::Int => Value::Int(arguments[0].int()?),
            Function::Mod => Operator::Modulo.apply(arguments[0], arguments[1])?,
            Function::Greatest => extreme(arguments, i64::max, |best, next| if best > next { best } else { next })?,
            Function::Least => extreme(arguments, i64::min, |best, next| if best < next { best } else { next })?,
            Function::Murmur2 => Value::Int(murmur2(bits(0)?, bits(1)?).cast_signed()),
            Function::Fnv1a => Value::Int(fnv1a(bits(0)?, bits(1)?).cast_signed()),
            Function::Permute if arguments[1].int()? <= 0 => {
                bail!(INVALID_PARAMETER_VALUE, "permute size parameter must be greater than zero")
            }
            Function::Permute => {
                let index = arguments[0].int()?.rem_euclid(arguments[1].int()?);
                Value::Int(permute(index.cast_unsigned(), bits(1)?, bits(2)?).cast_signed())
            }
            Function::Random | Function::Exponential | Function::Gaussian | Function::Zipfian => {
                let (first, span) = range_of(arguments[0], arguments[1])?;
                let offset = match arguments.get(2) {
                    Some(parameter) => self.draw_skewed(span + 1, parameter.double()?, random)?,
                    None => random.up_to(span),
                };
                Value::Int(first.wrapping_add_unsigned(offset))
            }
        })
    }

    /// Each test is written so that NaN fails it, or the draw would never end.
    fn draw_skewed(self, count: u64, parameter: f64, random: &mut Stream) -> Result<u64> {
        let rule = match self {
            Function::Gaussian if parameter >= 2.0 => return Ok(random.gaussian(count, parameter)),
            Function::Exponential if parameter > 0.0 => return Ok(random.exponential(count, parameter)),
            Function::Zipfian if (1.001..=1000.0).contains(&parameter) => return Ok(random.zipfian(count, parameter)),
            Function::Gaussian => "gaussian parameter must be at least 2",
            Function::Exponential => "exponential parameter must be greater than zero",
            _ => "zipfian parameter must be in range [1.001, 1000]",
        };
        bail!(INVALID_PARAMETER_VALUE, "{rule} (not {parameter})")
    }
}

/// The first value of an inclusive range, and the distance to its last.
pub(super) fn range_of(first: Value, last: Value) -> Result<(i64, u64)> {
    let (first, last) = (first.int()?, last.int()?);
    if first > last {
        bail!(INVALID_PARAMETER_VALUE, "empty range given to random");
    }
    match last.abs_diff(first) {
        span if span < i64::MAX as u64 => Ok((first, span)),
        _ => bail!(NUMERIC_VALUE_OUT_OF_RANGE, "random range is too large"),
    }
}

fn extreme(values: &[Value], of_ints: fn(i64, i64) -> i64, of_doubles: fn(f64, f64) -> f64) -> Result<Value> {
    let (first, mut rest) = (values[0], values[1..].iter());
    if values.iter().any(|value| matches!(value, Value::Double(_))) {
        rest.try_fold(first.double()?, |best, next| Ok(of_doubles(best, next.double()?))).map(Value::Double)
    } else {
        rest.try_fold(first.int()?, |best, next| Ok(of_ints(best, next.int()?))).map(Value::Int)
    }
}

#[cold]
fn debug(value: Value) -> Value {
    let mut line = format!("debug: {}", value.type_name());
    if value != Value::Null {
        line.push(' ');
        value.write(&mut line);
    }
    // A closed stderr is no reason to stop.
    let _ = writeln!(std::io::stderr(), "{line}");
    value
}
