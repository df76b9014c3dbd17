//! Enums, composite types, domains, ranges, base types and collations.

use pgloop_base::limits::MAX_NAME_BYTES;
use pgloop_base::{Oid, Result, bail, error};
use pgloop_catalog::{
    Argument, ArgumentMode, Cast, Collation, DomainCheck, Function, LabelRename, RelationKind, Subscripting, Text,
    Type, TypeKind, Volatility, category, oids,
};

use crate::resolve::TypeUse;
use crate::stored::Place;
use crate::syntax::{Node, QualifiedName, Rule};
use crate::{Loader, naming};

/// A type of variable length whose input and output are stable, as those of arrays, rows and ranges are.
pub(crate) fn varlena(alignment: u8) -> Type {
    Type {
        category: category::USER,
        length: -1,
        alignment: alignment.max(4),
        base_typmod: -1,
        input_volatility: Volatility::Stable,
        output_volatility: Volatility::Stable,
        ..Type::default()
    }
}

impl Loader {
    /// Makes way for a type of this name. Returns the opaque type that it is to replace, if there is one.
    pub(crate) fn claim_type_name(&mut self, namespace: Oid, name: &QualifiedName) -> Result<Option<Oid>> {
        let Some(old) = self.catalog.find_type(&[namespace], (&*name.name).into()) else { return Ok(None) };
        if old.is_array() {
            let (oid, name) = (old.oid, self.new_array_name(namespace, &old.name));
            return self.edit(oid, |array: &mut Type| array.name = name.into()).map(|()| None);
        }
        if !old.opaque {
            bail!(DUPLICATE_OBJECT, at name.location, "type \"{}\" already exists", name.name);
        }
        Ok(Some(old.oid))
    }

    /// Adds a type and its array. Columns that were declared with an opaque type of this name get this one.
    pub(crate) fn add_type(&mut self, namespace: Oid, name: &QualifiedName, ty: Type) -> Result<Oid> {
        let ty = Type { name: (&*name.name).into(), namespace, ..ty };
        let (collation, alignment, takes_typmod) = (ty.collation, ty.alignment, ty.takes_typmod);
        if let Some(oid) = self.claim_type_name(namespace, name)? {
            for part in [ty.base_type, ty.range_subtype, ty.range, ty.element] {
                self.check_not_inside(oid, part)?;
            }
            let array = self.catalog.ty(oid).array;
            self.edit(oid, |old: &mut Type| *old = Type { oid, array, ..ty })?;
            self.edit(array, |array: &mut Type| (array.collation, array.takes_typmod) = (collation, takes_typmod))?;
            return Ok(oid);
        }
        let element = self.add(ty);
        let array = self.add(Type {
            name: self.new_array_name(namespace, &name.name).into(),
            namespace,
            category: category::ARRAY,
            element,
            subscripting: Subscripting::Array,
            collation,
            takes_typmod,
            ..varlena(alignment)
        });
        self.edit(element, |ty: &mut Type| ty.array = array)?;
        Ok(element)
    }

    pub(crate) fn create_opaque_type(&mut self, name: &QualifiedName) -> Result<Oid> {
        self.warn_of_unknown(
            error!(UNDEFINED_OBJECT, at name.location, "type \"{name}\" is not known"),
            "it is treated as opaque",
        );
        let namespace = self.stand_in_namespace(name);
        self.add_shell_type(namespace, name)
    }

    pub(crate) fn add_shell_type(&mut self, namespace: Oid, name: &QualifiedName) -> Result<Oid> {
        self.add_type(namespace, name, Type { opaque: true, ..varlena(4) })
    }

    pub(crate) fn create_type(&mut self, statement: &Node<'_>) -> Result<()> {
        let name = statement.qualified_name();
        let namespace = self.creation_namespace(&name)?;
        self.check_labels_are_known(statement);
        if let Some(attributes) = statement.find(Rule::attributes) {
            self.claim_type_name(namespace, &name)?;
            return self.build_relation((namespace, name), RelationKind::CompositeType, |loader, oid| {
                attributes.all(Rule::column).try_for_each(|column| loader.define_column(oid, &column, false).map(drop))
            });
        }
        match (statement.find(Rule::enum_labels), statement.find(Rule::definition)) {
            (Some(labels), _) => {
                let enum_labels = labels.values().into_iter().map(Text::from).collect();
                let (kind, category) = (TypeKind::Enum, category::ENUM);
                let ty = Type { kind, category, length: 4, by_value: true, enum_labels, ..varlena(4) };
                let oid = self.add_type(namespace, &name, ty)?;
                self.labels.extend(labels.values().into_iter().map(|label| (oid, label)));
                Ok(oid)
            }
            (_, Some(definition)) if statement.has(Rule::Range) => self.add_range(namespace, &name, &definition),
            (_, Some(definition)) => {
                let ty = self.base_type(&definition)?;
                self.add_type(namespace, &name, ty)
            }
            (None, None) => self.add_shell_type(namespace, &name),
        }
        .map(drop)
    }

    fn base_type(&mut self, definition: &Node<'_>) -> Result<Type> {
        let volatility = |option| {
            let name = definition.option_name(option)?;
            self.catalog.functions_named(self.path(&name), (&*name.name).into()).next().map(|found| found.volatility)
        };
        let mut ty = Type {
            category: definition.option_word("category").and_then(|word| word.bytes().next()).unwrap_or(category::USER),
            preferred: definition.flag("preferred").unwrap_or(false),
            collation: if definition.flag("collatable") == Some(true) {
                oids::collation::DEFAULT
            } else {
                Oid::INVALID
            },
            default: definition.option_value("default").map(|value| self.sql(value.text())),
            takes_typmod: definition.option("typmod_in").is_some(),
            input_volatility: volatility("input").unwrap_or_default(),
            output_volatility: volatility("output").unwrap_or_default(),
            ..varlena(4)
        };
        if let Some(like) = self.option_type(definition, "like")?.map(|oid| self.catalog.ty(oid)) {
            (ty.length, ty.by_value, ty.alignment) = (like.length, like.by_value, like.alignment);
        }
        ty.length = definition.option_word("internallength").and_then(|word| word.parse().ok()).unwrap_or(ty.length);
        ty.by_value = definition.flag("passedbyvalue").unwrap_or(ty.by_value);
        ty.alignment = match definition.option_word("alignment").as_deref() {
            Some("char") => 1,
            Some("int2") => 2,
            Some("double") => 8,
            _ => ty.alignment,
        };
        ty.element = self.option_type(definition, "element")?.unwrap_or_default();
        ty.subscripting = subscripting(definition).unwrap_or(match ty.element.valid() {
            Some(_) => Subscripting::FixedArray,
            None => Subscripting::None,
        });
        Ok(ty)
    }

    /// Adds a range type, its multirange, and the functions that construct them.
    fn add_range(&mut self, namespace: Oid, name: &QualifiedName, definition: &Node<'_>) -> Result<Oid> {
        let Some(subtype) = self.option_type(definition, "subtype")? else {
            bail!(SYNTAX_ERROR, "type attribute \"subtype\" is required");
        };
        let range_collation = match definition.option_name("collation") {
            Some(collation) => self.collation(&collation),
            None => self.catalog.ty(subtype).collation,
        };
        let (multirange_namespace, multirange_name) = match definition.option_name("multirange_type_name") {
            Some(written) => (self.creation_namespace(&written)?, written),
            None => (namespace, QualifiedName { name: multirange_name(&name.name), ..name.clone() }),
        };
        self.claim_type_name(multirange_namespace, &multirange_name)?;
        let shape = Type { category: category::RANGE, ..varlena(self.catalog.ty(subtype).alignment) };
        let has_range_class = definition.option_name("subtype_opclass").is_some();
        let range =
            Type { kind: TypeKind::Range, range_subtype: subtype, range_collation, has_range_class, ..shape.clone() };
        let range = self.add_type(namespace, name, range)?;
        let multirange = Type { kind: TypeKind::Multirange, range, ..shape };
        let multirange = self.add_type(multirange_namespace, &multirange_name, multirange)?;
        self.edit(range, |ty: &mut Type| ty.multirange = multirange)?;

        let mut constructor = |result: Oid, arg_types: Vec<Oid>, variadic_element: Oid| {
            let (name, arg_types) = (self.catalog.ty(result).name.clone(), arg_types.into());
            let strict = result == multirange;
            self.add(Function {
                name,
                namespace,
                arg_types,
                result,
                variadic_element,
                strict,
                cost: 1.0,
                ..Function::default()
            })
        };
        constructor(range, vec![subtype, subtype], Oid::INVALID);
        constructor(range, vec![subtype, subtype, oids::TEXT], Oid::INVALID);
        constructor(multirange, vec![], Oid::INVALID);
        let function = constructor(multirange, vec![range], Oid::INVALID);
        let ranges = self.catalog.ty(range).array;
        let variadic = Function {
            arg_types: vec![ranges].into(),
            variadic_element: range,
            arguments: vec![Argument { type_oid: ranges, mode: ArgumentMode::Variadic, ..Argument::default() }].into(),
            ..self.catalog.function(function).clone()
        };
        self.add(variadic);
        self.add(Cast { source: range, target: multirange, function, ..Cast::default() });
        Ok(range)
    }

    pub(crate) fn create_domain(&mut self, statement: &Node<'_>) -> Result<()> {
        let name = statement.qualified_name();
        let namespace = self.creation_namespace(&name)?;
        let TypeUse { oid: base_type, typmod: base_typmod } = self.type_use(&statement.get(Rule::type_name))?;
        let collation = self.collation_in(statement, self.catalog.ty(base_type).collation);
        let base = self.catalog.ty(base_type);
        let domain = Type {
            kind: TypeKind::Domain,
            category: base.category,
            length: base.length,
            by_value: base.by_value,
            alignment: base.alignment,
            collation,
            base_type,
            base_typmod,
            default: base.default.clone(),
            input_volatility: Volatility::Stable,
            output_volatility: base.output_volatility,
            ..Type::default()
        };
        let oid = self.add_type(namespace, &name, domain)?;
        statement.all(Rule::column_constraint).try_for_each(|constraint| self.constrain_domain(oid, &constraint))
    }

    fn constrain_domain(&mut self, oid: Oid, constraint: &Node<'_>) -> Result<()> {
        let &Type { base_type, base_typmod, .. } = self.catalog.ty(oid);
        let default = constraint.find(Rule::default).map(|clause| clause.get(Rule::default_expression));
        let default = default.map(|value| self.default_value(&value, Place::value(base_type, base_typmod)));
        // No stage reads a domain's check, so one that cannot be resolved costs nothing.
        let check = constraint.find(Rule::check).map(|clause| clause.get(Rule::expression).text());
        let check = check.map(|text| self.resolve_domain_check(text, base_type).unwrap_or_else(|_| self.sql(text)));
        self.edit(oid, |domain: &mut Type| {
            domain.not_null |= constraint.has(Rule::not_null);
            domain.default = default.unwrap_or(domain.default.take());
            if let Some(check) = check {
                let is_taken = |name: &str| domain.checks.iter().any(|check| check.name == name);
                let written = constraint.find(Rule::constraint_name).map(|clause| clause.name());
                let name =
                    written.unwrap_or_else(|| naming::first_free(&domain.name, &[], "check", &mut 0, is_taken)).into();
                domain.checks.to_mut().push(DomainCheck { name, check });
            }
        })
    }

    pub(crate) fn alter_domain(&mut self, statement: &Node<'_>) -> Result<()> {
        let oid = self.named_type(&statement.qualified_name())?;
        for change in statement.children() {
            match change.rule() {
                Rule::column_constraint => self.constrain_domain(oid, &change)?,
                Rule::expression | Rule::drop_default => {
                    let place = Place::value(self.catalog.ty(oid).base_type, self.catalog.ty(oid).base_typmod);
                    let default =
                        (change.rule() == Rule::expression).then(|| self.default_value(&change, place)).flatten();
                    self.edit(oid, |domain: &mut Type| domain.default = default)?;
                }
                Rule::not_null | Rule::drop_not_null => {
                    self.edit(oid, |domain: &mut Type| domain.not_null = change.rule() == Rule::not_null)?;
                }
                Rule::drop_constraint | Rule::rename_constraint => {
                    self.edit(oid, |domain| change_check(domain, &change))??
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn alter_type(&mut self, statement: &Node<'_>) -> Result<()> {
        let name = statement.qualified_name();
        let ty = self.catalog.ty(self.named_type(&name)?);
        let oid = ty.oid;
        if let Some(definition) = statement.find(Rule::definition) {
            return self.edit(oid, |ty: &mut Type| {
                ty.subscripting = subscripting(&definition).unwrap_or(ty.subscripting);
                ty.takes_typmod |= definition.option("typmod_in").is_some();
            });
        }
        match (statement.find(Rule::add_label).or_else(|| statement.find(Rule::rename_label)), ty.kind) {
            (Some(change), TypeKind::Enum) => self.change_labels(oid, &change),
            (None, TypeKind::Composite) => self.apply_actions(ty.relation, statement),
            (Some(_), _) => bail!(WRONG_OBJECT_TYPE, "{name} is not an enum"),
            (None, _) => bail!(WRONG_OBJECT_TYPE, "{name} is not a composite type"),
        }
    }

    fn check_labels_are_known(&mut self, node: &Node<'_>) {
        if node.text().contains(crate::unknown::LITERAL) {
            self.warn_of_unknown(
                error!(UNDEFINED_OBJECT, "only a server can tell this label"),
                "a statement that has it fails",
            );
        }
    }

    fn change_labels(&mut self, oid: Oid, change: &Node<'_>) -> Result<()> {
        self.check_labels_are_known(change);
        let labels = &self.catalog.ty(oid).enum_labels;
        let position = |label: &str| {
            let found = labels.iter().position(|known| *known == label);
            found.ok_or_else(|| error!(UNDEFINED_OBJECT, "\"{label}\" is not an existing enum label"))
        };
        let (values, is_rename) = (change.values(), change.rule() == Rule::rename_label);
        let (new, old) = if is_rename { (&*values[1], values.first()) } else { (&*values[0], values.get(1)) };
        if self.labels.contains(&(oid, new.to_owned())) && position(new).is_ok() {
            if change.has(Rule::if_not_exists) {
                return Ok(());
            }
            bail!(DUPLICATE_OBJECT, "enum label \"{new}\" already exists");
        }
        let at = old.map_or(Ok(labels.len()), |old| position(old))? + usize::from(change.has(Rule::After));
        self.edit(oid, |ty: &mut Type| {
            drop(ty.enum_labels.to_mut().splice(at..at + usize::from(is_rename), [new.into()]))
        })?;
        self.labels.insert((oid, new.to_owned()));
        if is_rename {
            let rename = LabelRename { enumeration: oid, old: (&*values[0]).into(), new: new.into() };
            let back = LabelRename { enumeration: oid, old: rename.new.clone(), new: rename.old.clone() };
            self.catalog.note_label_rename(rename);
            self.on_rollback(|loader| loader.catalog.note_label_rename(back));
        }
        Ok(())
    }

    pub(crate) fn create_collation(&mut self, statement: &Node<'_>) -> Result<()> {
        let name = statement.qualified_name();
        let namespace = self.creation_namespace(&name)?;
        match self.catalog.find_collation(&[namespace], (&*name.name).into()) {
            Some(_) if statement.has(Rule::if_not_exists) => return Ok(()),
            Some(_) => bail!(DUPLICATE_OBJECT, "collation \"{name}\" already exists"),
            None => {}
        }
        let deterministic = match statement.find(Rule::definition) {
            Some(definition) => definition.flag("deterministic").unwrap_or(true),
            None => {
                let copied = self.collation(&statement.get(Rule::copied_collation).qualified_name());
                self.catalog.collation(copied).deterministic
            }
        };
        self.add(Collation { name: name.name.into(), namespace, deterministic, ..Collation::default() });
        Ok(())
    }
}

/// Renames or drops a domain's constraint.
fn change_check(domain: &mut Type, change: &Node<'_>) -> Result<()> {
    let names = change.values();
    match (domain.checks.iter().position(|check| check.name == &*names[0]), names.get(1)) {
        (Some(at), Some(new)) => domain.checks.to_mut()[at].name = (&**new).into(),
        (Some(at), None) => _ = domain.checks.to_mut().remove(at),
        (None, None) if names[0] == format!("{}_not_null", domain.name) => domain.not_null = false,
        (None, _) if change.has(Rule::if_exists) => {}
        (None, _) => {
            bail!(UNDEFINED_OBJECT, "constraint \"{}\" of domain \"{}\" does not exist", names[0], domain.name)
        }
    }
    Ok(())
}

fn subscripting(definition: &Node<'_>) -> Option<Subscripting> {
    Some(match &*definition.option_name("subscript")?.name {
        "raw_array_subscript_handler" => Subscripting::FixedArray,
        "hstore_subscript_handler" => Subscripting::Hstore,
        _ => Subscripting::None,
    })
}

fn multirange_name(range: &str) -> String {
    const SUFFIX: &str = "_multirange";
    let mut name = match range.contains("range") {
        true => range.replacen("range", "multirange", 1),
        false => format!("{}{SUFFIX}", &range[..range.floor_char_boundary(MAX_NAME_BYTES - SUFFIX.len())]),
    };
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
    name
}
