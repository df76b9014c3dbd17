//! Adds and changes objects, and knows which ones use which.
//!
//! The index of uses is brought up to date only when a rename or a drop asks for it, so a dump never pays for it.

use std::collections::{BTreeSet, HashMap, HashSet};

use pgloop_base::{Oid, Result, error};
use pgloop_catalog::{
    AccessMethod, Cast, Catalog, Collation, Function, Namespace, Object, Operator, OperatorClass, OperatorFamily,
    PartitionBound, Relation, SqlText, Type,
};

use crate::Loader;
use crate::object::place_of;
use crate::scan::Scan;

/// An object of any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Id {
    Namespace(Oid),
    Relation(Oid),
    Type(Oid),
    Function(Oid),
    Operator(Oid),
    Cast(Oid),
    Collation(Oid),
    OperatorClass(Oid),
    OperatorFamily(Oid),
    AccessMethod(Oid),
}

/// A kind of catalog row that has an [`Id`].
pub(crate) trait Identified: Object {
    fn id(oid: Oid) -> Id;
}

macro_rules! identified {
    ($($kind:ident),+) => {
        $(impl Identified for $kind {
            fn id(oid: Oid) -> Id {
                Id::$kind(oid)
            }
        })+

        impl Id {
            pub(crate) fn exists(self, catalog: &Catalog) -> bool {
                match self {
                    $(Id::$kind(oid) => catalog.exists::<$kind>(oid),)+
                }
            }

            pub(crate) fn is_builtin(self) -> bool {
                let ($(Id::$kind(oid))|+) = self;
                oid < Catalog::FIRST_USER_OID
            }

            /// False for an object that is built in or already dropped.
            pub(crate) fn remove(self, catalog: &mut Catalog) -> bool {
                match self {
                    $(Id::$kind(oid) => catalog.remove::<$kind>(oid),)+
                }
            }
        }
    };
}

identified!(
    Namespace,
    Relation,
    Type,
    Function,
    Operator,
    Cast,
    Collation,
    OperatorClass,
    OperatorFamily,
    AccessMethod
);

/// How one object uses another.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Use {
    /// A field holds its OID.
    Object(Id),
    /// Stored SQL has this name or short string.
    Word(String),
    /// Stored SQL has this name, and may look it up in this schema. With a schema for each tenant, few of a word's users do.
    Name(Oid, String),
}

#[derive(Default)]
pub(crate) struct Dependencies {
    /// Whatever has, or once had, each use.
    users: HashMap<Use, BTreeSet<Id>>,
    changed: HashSet<Id>,
    /// The functions whose bodies are not strings, and so follow renames.
    pub(crate) bound_bodies: HashSet<Oid>,
}

impl Loader<'_> {
    pub(crate) fn add<T: Identified>(&mut self, object: T) -> Oid {
        let oid = self.catalog.add(object);
        self.dependencies.changed.insert(T::id(oid));
        self.extensions.note_member(T::id(oid));
        oid
    }

    pub(crate) fn edit<T: Identified, R>(&mut self, oid: Oid, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.dependencies.changed.insert(T::id(oid));
        self.catalog
            .update(oid, change)
            .ok_or_else(|| error!(INSUFFICIENT_PRIVILEGE, "built-in objects cannot be changed"))
    }

    /// The objects that may have this use, in a fixed order. The caller checks each.
    pub(crate) fn users(&mut self, wanted: &Use) -> Vec<Id> {
        for id in std::mem::take(&mut self.dependencies.changed) {
            let mut uses: Vec<_> = used_objects(&self.catalog, id).into_iter().map(Use::Object).collect();
            let mut texts = Vec::new();
            self.visit_texts(id, &mut |sql| texts.push(sql.clone()));
            texts.iter().for_each(|sql| add_text_uses(&self.catalog, sql, &mut uses));
            for found in uses {
                self.dependencies.users.entry(found).or_default().insert(id);
            }
        }
        let Some(users) = self.dependencies.users.get_mut(wanted) else { return Vec::new() };
        users.retain(|id| id.exists(&self.catalog));
        users.iter().copied().collect()
    }

    /// The objects whose stored SQL may name `id`.
    pub(crate) fn users_of_name(&mut self, id: Id) -> Vec<Id> {
        let name = place_of(&self.catalog, id).map(|(namespace, name)| Use::Name(namespace, name.to_string()));
        name.map_or(Vec::new(), |name| self.users(&name))
    }

    /// Shows `visit` each piece of SQL in an object that follows renames.
    fn visit_texts(&mut self, id: Id, visit: &mut dyn FnMut(&mut SqlText)) {
        let has_bound_body = matches!(id, Id::Function(oid) if self.dependencies.bound_bodies.contains(&oid));
        match id {
            Id::Relation(oid) => self.catalog.update(oid, |relation: &mut Relation| {
                visit_row_expressions(relation, visit);
                visit_queries(relation, visit);
            }),
            Id::Type(oid) => self.catalog.update(oid, |ty: &mut Type| {
                ty.default
                    .iter_mut()
                    .chain(ty.checks.to_mut().iter_mut().map(|check| &mut check.check))
                    .for_each(visit);
            }),
            Id::Function(oid) => self.catalog.update(oid, |function: &mut Function| {
                let body = function.body.as_mut().filter(|_| has_bound_body);
                function.defaults.to_mut().iter_mut().chain(body).for_each(visit);
            }),
            _ => None,
        };
    }

    /// Replaces each piece of an object's SQL for which `rewrite` gives a new text.
    pub(crate) fn rewrite_texts(&mut self, id: Id, rewrite: &dyn Fn(&Catalog, &SqlText) -> Option<String>) {
        let mut texts = Vec::new();
        self.visit_texts(id, &mut |sql| texts.push(sql.clone()));
        let mut replacements = texts.iter().map(|sql| rewrite(&self.catalog, sql)).collect::<Vec<_>>().into_iter();
        self.visit_texts(id, &mut |sql| {
            if let Some(text) = replacements.next().flatten() {
                sql.text = text.into();
            }
        });
        self.dependencies.changed.insert(id);
    }
}

/// The expressions that are evaluated for one row, and so name no other table's columns.
pub(crate) fn visit_row_expressions(relation: &mut Relation, visit: &mut dyn FnMut(&mut SqlText)) {
    for number in 1..=relation.columns.len() as i16 {
        relation.columns.update(number, |column| column.default.iter_mut().for_each(&mut *visit));
    }
    relation.constraints.to_mut().iter_mut().flat_map(|constraint| &mut constraint.check).for_each(&mut *visit);
    let partition_keys = relation.partition_key.iter_mut().flat_map(|key| &mut key.keys);
    partition_keys.flat_map(|key| &mut key.expression).for_each(&mut *visit);
    if let Some(index) = &mut relation.index {
        index.keys.to_mut().iter_mut().flat_map(|key| &mut key.expression).chain(&mut index.predicate).for_each(visit);
    }
}

fn visit_queries(relation: &mut Relation, visit: &mut dyn FnMut(&mut SqlText)) {
    relation.view.iter_mut().for_each(|view| visit(&mut view.query));
    for rule in relation.rules.to_mut() {
        rule.condition.iter_mut().chain(rule.actions.to_mut()).for_each(&mut *visit);
    }
    match &mut relation.partition_bound {
        Some(PartitionBound::List(values)) => values.iter_mut().for_each(visit),
        Some(PartitionBound::Range { from, to }) => from.iter_mut().chain(to).for_each(visit),
        _ => {}
    }
}

fn add_text_uses(catalog: &Catalog, sql: &SqlText, uses: &mut Vec<Use>) {
    let words: HashSet<_> = words(&Scan::new(&sql.text)).collect();
    let named = words.iter().filter_map(|word| catalog.find_namespace(word.as_str().into())).map(|found| found.oid);
    for namespace in named.chain(sql.search_path.iter().copied()) {
        uses.extend(words.iter().map(|word| Use::Name(namespace, word.clone())));
    }
    uses.extend(words.into_iter().map(Use::Word));
}

fn words<'s>(scan: &'s Scan<'_>) -> impl Iterator<Item = String> + 's {
    (0..scan.len()).flat_map(|at| {
        let word = scan.name(at).or(scan.string(at)).map(str::to_owned);
        scan.relation_literal(at).unwrap_or_default().into_iter().chain(word)
    })
}

/// The objects whose OIDs an object holds.
pub(crate) fn used_objects(catalog: &Catalog, id: Id) -> Vec<Id> {
    match id {
        Id::Relation(oid) => {
            let relation = catalog.relation(oid);
            let types = relation.live_columns().map(|column| column.type_oid).chain([relation.of_type]).map(Id::Type);
            let referenced = relation.constraints.iter().map(|constraint| Id::Relation(constraint.referenced_relation));
            let functions = relation.triggers.iter().map(|trigger| Id::Function(trigger.function));
            let classes =
                relation.index.iter().flat_map(|index| index.keys.iter()).map(|key| Id::OperatorClass(key.class));
            types.chain(referenced).chain(functions).chain(classes).chain([Id::Namespace(relation.namespace)]).collect()
        }
        Id::Type(oid) => {
            let ty = catalog.ty(oid);
            let parts = [ty.base_type, ty.range_subtype, ty.range, ty.element].map(Id::Type);
            parts.into_iter().chain([Id::Namespace(ty.namespace)]).collect()
        }
        Id::Function(oid) => {
            let function = catalog.function(oid);
            let outputs = function.outputs().map(|argument| argument.type_oid);
            let types = function.arg_types.iter().copied().chain(outputs).chain([function.result]).map(Id::Type);
            let support =
                catalog.aggregate(oid).into_iter().flat_map(|row| [row.transition_function, row.final_function]);
            types.chain(support.map(Id::Function)).chain([Id::Namespace(function.namespace)]).collect()
        }
        Id::Operator(oid) => {
            let operator = catalog.operator(oid);
            vec![Id::Function(operator.function), Id::Namespace(operator.namespace)]
        }
        Id::Cast(oid) => {
            let cast = catalog.cast(oid);
            vec![Id::Type(cast.source), Id::Type(cast.target), Id::Function(cast.function)]
        }
        Id::OperatorClass(oid) => {
            let class = catalog.operator_class(oid);
            vec![Id::Type(class.input_type), Id::OperatorFamily(class.family), Id::Namespace(class.namespace)]
        }
        Id::OperatorFamily(oid) => {
            let family = catalog.operator_family(oid);
            vec![Id::AccessMethod(family.method), Id::Namespace(family.namespace)]
        }
        Id::Collation(oid) => vec![Id::Namespace(catalog.collation(oid).namespace)],
        Id::Namespace(_) | Id::AccessMethod(_) => Vec::new(),
    }
}
