//! The values that can be known without a server.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::rc::Rc;

use pgloop_base::{Oid, Result, error};
use pgloop_catalog::{Catalog, TypeKind, category, oids, quote_identifier};

use super::moment::is_temporal;
use crate::object::{Id, place_of};
use crate::syntax::{self, QualifiedName, Rule};
use crate::{Loader, unknown};

/// The most that a string or an array may hold, in bytes and in items.
pub(super) const MAX_SIZE: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Unknown,
    Null,
    Bool(bool),
    Int(i64),
    /// Parts of it may be [unknown](crate::unknown).
    Text(Rc<str>),
    Array(Rc<[Value]>),
    /// An array of two dimensions. Each of its items is an [`Array`](Value::Array).
    Matrix(Rc<[Value]>),
    /// A [date or a time](super::moment), or a number that is taken from one, as its type prints it.
    Typed(Oid, Rc<str>),
    Row(Record),
    Oid(Id),
    /// An OID that prints as its object's name, as a `regclass` does.
    Name(Id),
    /// What is not known, but equals itself, such as the name of the database.
    Symbol(&'static str),
}

pub(super) type Record = Rc<[(Cow<'static, str>, Value)]>;

pub(super) fn field<'r>(record: &'r Record, name: &str) -> Option<&'r Value> {
    record.iter().find(|field| field.0 == name).map(|field| &field.1)
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Value::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Value::Int(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        // The start of a statement is enough to tell what it is.
        let start = || format!("{}{}", &text[..text.floor_char_boundary(256)], unknown::TEXT);
        Value::Text(if text.len() <= MAX_SIZE { text.into() } else { start().into() })
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&pgloop_catalog::Text> for Value {
    fn from(text: &pgloop_catalog::Text) -> Self {
        text.as_str().into()
    }
}

impl From<Id> for Value {
    fn from(id: Id) -> Self {
        Value::Oid(id)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        let items: Rc<[Value]> = items.into_iter().take(MAX_SIZE + 1).collect();
        // Nesting would let a loop double a value's size at no cost.
        let is_flat = !items.iter().any(|item| matches!(item, Value::Array(_) | Value::Matrix(_) | Value::Row(_)));
        if is_flat && items.len() <= MAX_SIZE { Value::Array(items) } else { Value::Unknown }
    }
}

impl Value {
    /// `ARRAY[...]`, whose items may be arrays.
    pub(super) fn array(items: Vec<Value>) -> Value {
        let length = |item: &Value| if let Value::Array(row) = item { Some(row.len()) } else { None };
        match items.iter().map(length).sum::<Option<usize>>() {
            Some(1..=MAX_SIZE) => Value::Matrix(items.into()),
            _ => items.into_iter().collect(),
        }
    }

    pub(super) fn is_known(&self) -> bool {
        match self {
            Value::Unknown | Value::Symbol(_) => false,
            Value::Text(text) => !unknown::is_in(text),
            Value::Array(items) | Value::Matrix(items) => items.iter().all(Value::is_known),
            Value::Row(fields) => fields.iter().all(|field| field.1.is_known()),
            _ => true,
        }
    }

    /// Whether a condition holds, which a null one does not; `None` if that is not known.
    pub(super) fn holds(&self) -> Option<bool> {
        match self {
            Value::Bool(value) => Some(*value),
            Value::Null => Some(false),
            Value::Text(text) => syntax::boolean(text),
            _ => None,
        }
    }

    pub(super) fn not(&self) -> Value {
        if *self == Value::Null { Value::Null } else { self.holds().map_or(Value::Unknown, |value| (!value).into()) }
    }

    /// OR if `decisive` is true, and AND if it is false.
    pub(super) fn combine(decisive: bool, values: impl IntoIterator<Item = Value>) -> Value {
        let mut result = Value::Bool(!decisive);
        for value in values {
            match value.holds() {
                None => result = Value::Unknown,
                _ if value == Value::Null && result != Value::Unknown => result = Value::Null,
                Some(holds) if holds == decisive && value != Value::Null => return decisive.into(),
                Some(_) => {}
            }
        }
        result
    }

    /// This value or some other. Text keeps its start, which tells what kind of statement it may be.
    pub(super) fn blurred(&self) -> Value {
        match self {
            Value::Text(text) if unknown::is_in(text) => self.clone(),
            Value::Text(text) => format!("{}{}", text.trim_end_matches([';', ' ', '\n']), unknown::TEXT).into(),
            _ => Value::Unknown,
        }
    }

    pub(super) fn integer(&self) -> Option<i64> {
        match self {
            Value::Int(value) => Some(*value),
            Value::Text(text) => text.trim().parse().ok(),
            _ => None,
        }
    }

    /// As its type's output function prints it; `None` for a null.
    pub(super) fn text(&self, catalog: &Catalog) -> Option<String> {
        Some(match self {
            Value::Null => return None,
            Value::Bool(value) => if *value { "t" } else { "f" }.to_owned(),
            Value::Int(value) => value.to_string(),
            Value::Text(text) | Value::Typed(_, text) => text.to_string(),
            Value::Name(Id::Relation(oid)) => catalog.format_relation(*oid),
            Value::Name(Id::Type(oid)) => catalog.format_type(*oid),
            Value::Name(Id::Namespace(oid)) => quote_identifier(&catalog.namespace(*oid).name).to_string(),
            Value::Name(Id::Function(oid)) => {
                let function = catalog.function(*oid);
                let is_visible =
                    catalog.find_function(catalog.search_path(), function.name.as_name(), &function.arg_types);
                let schema = quote_identifier(&catalog.namespace(function.namespace).name);
                let schema =
                    if is_visible.is_some_and(|it| it.oid == *oid) { String::new() } else { format!("{schema}.") };
                let types: Vec<_> = function.arg_types.iter().map(|&oid| catalog.format_type(oid)).collect();
                format!("{schema}{}({})", quote_identifier(&function.name), types.join(","))
            }
            _ => unknown::TEXT.to_owned(),
        })
    }

    /// The items of an array, which may be given as a literal with no quotes or nesting.
    pub(super) fn items(&self) -> Option<Rc<[Value]>> {
        match self {
            Value::Array(items) => Some(items.clone()),
            Value::Text(text) if self.is_known() => {
                let inner = text.trim().strip_prefix('{')?.strip_suffix('}').filter(|it| !it.contains(['{', '\\']))?;
                let item = |item: &str| match item.trim() {
                    null if null.eq_ignore_ascii_case("null") => Some(Value::Null),
                    plain if !plain.contains('"') => Some(plain.into()),
                    quoted => Some(quoted.strip_prefix('"')?.strip_suffix('"')?.into()),
                };
                inner.split(',').filter(|_| !inner.trim().is_empty()).map(item).collect()
            }
            _ => None,
        }
    }

    pub(super) fn equals(&self, other: &Value) -> Value {
        match (self, other) {
            (Value::Null, _) | (_, Value::Null) => Value::Null,
            (Value::Symbol(one), Value::Symbol(other)) if one == other => true.into(),
            (Value::Row(one), Value::Row(other)) if one.len() == other.len() => {
                // Stored rows take nulls for equal, and written ones do not.
                let fields = one.iter().zip(&**other).map(|(a, b)| a.1.equals(&b.1));
                Value::combine(false, fields.map(|same| if same == Value::Null { Value::Unknown } else { same }))
            }
            _ if !self.is_known() || !other.is_known() => Value::Unknown,
            (Value::Oid(one) | Value::Name(one), Value::Oid(other) | Value::Name(other)) => (one == other).into(),
            (Value::Oid(id) | Value::Name(id), Value::Int(number))
            | (Value::Int(number), Value::Oid(id) | Value::Name(id)) => {
                // A user's OIDs are not those that a server would give.
                if id.is_builtin() || *number == 0 { (i64::from(id.oid().0) == *number).into() } else { Value::Unknown }
            }
            (Value::Text(one), Value::Text(other)) => (one == other).into(),
            (Value::Array(_), _) | (_, Value::Array(_)) => match self.items().zip(other.items()) {
                Some((one, other)) if one.len() != other.len() => false.into(),
                Some((one, other)) => Value::combine(false, one.iter().zip(&*other).map(|(a, b)| a.is_same(b))),
                None => Value::Unknown,
            },
            _ => self.order(other).map_or(Value::Unknown, |order| order.is_eq().into()),
        }
    }

    /// IS NOT DISTINCT FROM.
    pub(super) fn is_same(&self, other: &Value) -> Value {
        match self.equals(other) {
            Value::Null => Value::combine(false, [self.is_null(), other.is_null()]),
            result => result,
        }
    }

    pub(super) fn is_null(&self) -> Value {
        match self {
            Value::Symbol(_) => false.into(),
            Value::Row(_) => Value::Unknown,
            _ if !self.is_known() => Value::Unknown,
            _ => (*self == Value::Null).into(),
        }
    }

    /// The order of numbers and booleans. That of text depends on a collation.
    pub(super) fn order(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Value::Int(_), _) | (_, Value::Int(_)) => Some(self.integer()?.cmp(&other.integer()?)),
            (Value::Bool(_), Value::Bool(_) | Value::Text(_)) | (Value::Text(_), Value::Bool(_)) => {
                Some(self.holds()?.cmp(&other.holds()?))
            }
            _ => None,
        }
    }
}

impl Loader {
    /// `value` as one of a type. It is unknown if the type's values are not followed.
    pub(super) fn cast(&self, value: Value, type_oid: Oid) -> Result<Value> {
        let ty = self.catalog.ty(self.catalog.base_type(type_oid));
        if matches!(value, Value::Null | Value::Unknown | Value::Symbol(_)) || ty.kind == TypeKind::Pseudo {
            return Ok(value);
        }
        let known = |value: Option<Value>| Ok(value.unwrap_or(Value::Unknown));
        match (ty.oid, &value) {
            (_, Value::Typed(oid, _)) if *oid == ty.oid => Ok(value),
            (oids::INT2 | oids::INT4 | oids::INT8, Value::Typed(..)) => known(self.converted(&value, ty.oid)),
            (oid, Value::Typed(..) | Value::Text(_)) if is_temporal(oid) => known(self.converted(&value, oid)),
            (_, Value::Matrix(rows)) if ty.is_array() => {
                rows.iter().map(|row| self.cast(row.clone(), ty.oid)).collect::<Result<_>>().map(Value::array)
            }
            (oids::INT2 | oids::INT4 | oids::INT8, _) => known(value.integer().map(Value::Int)),
            (oids::BOOL, _) => known(value.holds().map(Value::Bool)),
            (oids::TEXT | oids::VARCHAR, Value::Bool(value)) => Ok(value.to_string().into()),
            (oids::TEXT | oids::VARCHAR | oids::NAME | oids::CHAR, _) => Ok(value.text(&self.catalog).into()),
            (oids::OID | oids::REGPROC, Value::Oid(id) | Value::Name(id)) => Ok(Value::Oid(*id)),
            // A function's name prints as a `regprocedure` does, so a `regproc` is only its OID.
            (oids::REGPROC, Value::Text(name)) if value.is_known() => self.object_named(name, ty.oid).map(Value::Oid),
            (oids::REGCLASS | oids::REGTYPE | oids::REGNAMESPACE | oids::REGPROCEDURE, _) => match &value {
                Value::Oid(id) | Value::Name(id) => Ok(Value::Name(*id)),
                Value::Text(name) if value.is_known() => self.object_named(name, ty.oid).map(Value::Name),
                _ => Ok(Value::Unknown),
            },
            (_, Value::Text(_)) if ty.category == category::ENUM => Ok(value),
            (_, Value::Row(_)) if ty.kind == TypeKind::Composite => Ok(value),
            _ => match value.items().filter(|_| ty.is_array()) {
                Some(items) => items.iter().map(|item| self.cast(item.clone(), ty.element)).collect(),
                None => Ok(Value::Unknown),
            },
        }
    }

    /// What a `regclass` or one of its kin names.
    pub(super) fn object_named(&self, text: &str, kind: Oid) -> Result<Id> {
        let name = || QualifiedName::parse(text).ok_or_else(|| error!(INVALID_NAME, "invalid name syntax"));
        let parsed =
            |rule| syntax::parse(rule, text.trim())?.next().ok_or_else(|| error!(INVALID_NAME, "invalid name syntax"));
        let found = match kind {
            oids::REGCLASS => self.relation(&name()?).map(|relation| Id::Relation(relation.oid)),
            oids::REGTYPE => self.known_type(&parsed(Rule::type_name)?).map(|ty| Id::Type(ty.oid)),
            oids::REGNAMESPACE => name().and_then(|name| self.namespace(&name.name, name.location)).map(Id::Namespace),
            _ => parsed(Rule::object).and_then(|object| match object.has(Rule::qualified_name) {
                true => self.function_in(&object).map(Id::Function),
                false => Err(error!(INVALID_NAME, "invalid name syntax")),
            }),
        };
        found.map_err(|error| error.at(pgloop_base::Location::NONE))
    }

    /// Whether the search path finds a relation or a type by its bare name.
    pub(super) fn is_visible(&self, id: Id) -> Option<bool> {
        let (path, name) = (self.catalog.search_path(), place_of(&self.catalog, id)?.1.as_name());
        match id {
            Id::Relation(oid) => Some(self.catalog.find_relation(path, name).is_some_and(|found| found.oid == oid)),
            Id::Type(oid) => Some(self.catalog.find_type(path, name).is_some_and(|found| found.oid == oid)),
            _ => None,
        }
    }
}
