//! A line for each fact about a catalog's own objects, as `tools/schema_summary.sql` prints them for a server.

use pgloop_base::Oid;
use pgloop_catalog::*;

/// Joins the parts that are not empty with spaces.
macro_rules! words {
    ($($part:expr),+ $(,)?) => {
        [$($part.to_string()),+].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    };
}

pub(crate) fn summary(catalog: &Catalog) -> Vec<String> {
    let mut lines = Vec::new();
    let schemas = catalog.user_objects::<Namespace>().filter(|(_, row)| row.name != Namespace::TEMPORARY);
    lines.extend(schemas.map(|(_, row)| words!["schema", row.name]));
    for (_, relation) in catalog.user_objects::<Relation>() {
        match &relation.index {
            Some(index) => lines.push(index_line(catalog, index)),
            None => relation_lines(catalog, relation, &mut lines),
        }
    }
    let types = catalog.user_objects::<Type>().filter(|(_, ty)| !ty.is_array() && !ty.opaque);
    lines.extend(types.map(|(_, ty)| type_line(catalog, ty)));
    let functions = catalog.user_objects::<Function>().map(|(_, function)| function);
    let callable =
        functions.filter(|function| function.result != oids::INTERNAL && !function.arg_types.contains(&oids::INTERNAL));
    lines.extend(callable.map(|function| function_line(catalog, function)));
    operator_lines(catalog, &mut lines);
    lines.extend(
        catalog.user_objects::<Collation>().map(|(_, row)| {
            words!["collation", catalog.namespace(row.namespace).name, row.name, flag(row.deterministic)]
        }),
    );
    lines.sort();
    lines
}

fn flag(value: bool) -> char {
    if value { 't' } else { 'f' }
}

fn when(value: bool, word: impl ToString) -> String {
    if value { word.to_string() } else { String::new() }
}

fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn array<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    format!("{{{}}}", joined(items, ","))
}

/// The server's letter for a variant, given the letters in the order of the variants.
fn letter(letters: &str, variant: u8) -> char {
    letters.as_bytes()[usize::from(variant)].into()
}

fn relation_lines(catalog: &Catalog, relation: &Relation, lines: &mut Vec<String>) {
    let name = catalog.format_relation(relation.oid);
    let key = relation
        .partition_key
        .as_ref()
        .map(|key| words![letter("rlh", key.strategy as u8), joined(key.keys.iter().map(|key| key.column), " ")]);
    let view = relation
        .view
        .as_ref()
        .filter(|_| relation.kind == RelationKind::View)
        .map(|view| words![format!("{:?}", view.check_option).to_lowercase(), flag(view.security_barrier)]);
    lines.push(words![
        "relation",
        name,
        letter("rpfvmSc", relation.kind as u8),
        catalog.format_type(relation.of_type),
        flag(relation.row_security),
        array(relation.parents.iter().map(|&parent| catalog.format_relation(parent))),
        flag(relation.partition_bound.is_some()),
        key.unwrap_or_default(),
        view.unwrap_or_default(),
    ]);
    let columns = relation.live_columns().filter(|_| relation.kind != RelationKind::Sequence);
    lines.extend(columns.map(|column| words!["column", name, column_facts(catalog, column)]));
    lines.extend(relation.constraints.iter().map(|row| words!["constraint", name, constraint_facts(catalog, row)]));
    lines.extend(relation.rules.iter().map(|rule| {
        let (event, conditional) = (letter("324", rule.event as u8), rule.condition.is_some());
        words!["rule", name, rule.name, event, flag(rule.instead), flag(conditional), flag(rule.enabled)]
    }));
    lines.extend(relation.triggers.iter().map(|trigger| {
        let events: u8 = trigger.events.iter().map(|&event| [4, 16, 8, 32][event as usize]).sum();
        words![
            "trigger",
            name,
            trigger.name,
            events + [2, 0, 64][trigger.timing as usize] + u8::from(trigger.for_each_row)
        ]
    }));
}

fn column_facts(catalog: &Catalog, column: &Column) -> String {
    words![
        column.number,
        column.name,
        catalog.format_type_with_typmod(column.type_oid, column.typmod),
        catalog.collation(column.collation).name,
        when(column.not_null, "not-null"),
        when(column.default.is_some(), "default"),
        ["", "identity-a", "identity-d"][column.identity as usize],
        ["", "generated-s", "generated-v"][column.generated as usize],
        when(column.inherited > 0, format!("inherited-{}", column.inherited)),
        when(column.inherited > 0 && column.local, "local"),
    ]
}

fn constraint_facts(catalog: &Catalog, constraint: &Constraint) -> String {
    let mut columns = constraint.columns.to_vec();
    if constraint.kind == ConstraintKind::Check {
        columns.sort_unstable();
    }
    let referenced =
        words![catalog.format_relation(constraint.referenced_relation), array(&*constraint.referenced_columns)];
    words![
        constraint.name,
        letter("puxcfn", constraint.kind as u8),
        array(columns),
        when(constraint.kind == ConstraintKind::ForeignKey, referenced),
        flag(constraint.deferrable),
        flag(constraint.validated),
    ]
}

fn index_line(catalog: &Catalog, index: &Index) -> String {
    let keys = index.keys.iter().map(|key| {
        let options = u8::from(key.descending) + 2 * u8::from(key.nulls_first);
        words![key.column, catalog.operator_class(key.class).name, catalog.collation(key.collation).name, options]
            .replace(' ', ":")
    });
    let flags = [index.unique, index.nulls_not_distinct, index.primary, index.exclusion, index.deferrable, index.valid];
    words![
        "index",
        catalog.format_relation(index.oid),
        catalog.format_relation(index.relation),
        catalog.access_method(index.method).name,
        joined(keys, " "),
        joined(&*index.include, " "),
        joined(flags.map(flag), " "),
        flag(index.predicate.is_some()),
        when(index.parent.is_valid(), catalog.format_relation(index.parent)),
    ]
}

fn type_line(catalog: &Catalog, ty: &Type) -> String {
    words![
        "type",
        catalog.format_type(ty.oid),
        letter("bcdeprm", ty.kind as u8),
        char::from(ty.category),
        ty.length,
        flag(ty.by_value),
        catalog.collation(ty.collation).name,
        catalog.ty(ty.array).name,
        catalog.format_type_with_typmod(ty.base_type.valid().unwrap_or(ty.range_subtype), ty.base_typmod),
        flag(ty.not_null),
        flag(ty.default.is_some()),
        joined(ty.checks.iter().map(|check| check.name.as_str()).collect::<std::collections::BTreeSet<_>>(), ","),
        joined(&*ty.enum_labels, ","),
    ]
}

fn function_line(catalog: &Catalog, function: &Function) -> String {
    let types = joined(function.arg_types.iter().map(|&oid| catalog.format_type(oid)), ", ");
    let arguments =
        function.arguments.iter().map(|argument| format!("{}:{}", letter("iobvt", argument.mode as u8), argument.name));
    let aggregate = catalog
        .aggregate(function.oid)
        .map(|row| words![letter("noh", row.kind as u8), row.direct_args, catalog.format_type(row.transition_type)]);
    words![
        "function",
        format!("{}.{}({types})", catalog.namespace(function.namespace).name, function.name),
        letter("fawp", function.kind as u8),
        catalog.format_type(function.result),
        flag(function.returns_set),
        flag(function.strict),
        letter("isv", function.volatility as u8),
        function.cost,
        function.rows,
        function.defaults.len(),
        catalog.format_type(function.variadic_element),
        joined(arguments, ","),
        aggregate.unwrap_or_default(),
    ]
}

fn operator_lines(catalog: &Catalog, lines: &mut Vec<String>) {
    let types = |oids: &[Oid]| joined(oids.iter().map(|&oid| catalog.format_type(oid)), " ");
    let (operator, method) = (|oid| &catalog.operator(oid).name, |oid| &catalog.access_method(oid).name);
    lines.extend(catalog.user_objects::<Operator>().map(|(_, row)| {
        let (schema, types) = (&catalog.namespace(row.namespace).name, types(&[row.left, row.right, row.result]));
        words![
            "operator",
            schema,
            row.name,
            types,
            flag(row.can_merge),
            flag(row.can_hash),
            operator(row.commutator),
            operator(row.negator)
        ]
    }));
    lines.extend(catalog.user_objects::<Cast>().map(|(_, row)| {
        words![
            "cast",
            types(&[row.source, row.target]),
            letter("iae", row.context as u8),
            letter("fbi", row.method as u8)
        ]
    }));
    lines.extend(catalog.user_objects::<OperatorClass>().map(|(_, row)| {
        let family = &catalog.operator_family(row.family).name;
        words!["class", row.name, method(row.method), family, types(&[row.input_type]), flag(row.is_default)]
    }));
    lines.extend(catalog.user_objects::<FamilyMember>().map(|(_, row)| {
        let (family, types) = (&catalog.operator_family(row.family).name, types(&[row.left, row.right]));
        words![
            "member",
            family,
            method(row.method),
            row.strategy,
            operator(row.operator),
            types,
            flag(row.sort_family.is_valid())
        ]
    }));
}
