//! The system catalogs and the information schema, as far as guards read them. A column that is not here is unknown.

use pgloop_base::Oid;
use pgloop_catalog::{
    Catalog, Collation, Column, Constraint, ConstraintKind, Function, FunctionKind, Generated, Identity, Namespace,
    Object, Relation, RelationKind, Type, TypeKind, oids,
};

use super::query::Rows;
use super::value::{Record, Value};
use crate::Loader;
use crate::object::{Id, Identified};

macro_rules! record {
    ($($column:ident: $value:expr),+ $(,)?) => {
        Record::from([$((stringify!($column).into(), Value::from($value))),+])
    };
}

/// A system table or view.
pub(super) struct View {
    name: &'static str,
    /// The columns that its rows can be found by.
    pub(super) keys: &'static [(&'static str, Key)],
    source: Source,
}

/// What a column says of the object that a row comes from.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Oid,
    Name,
    /// That of one of a table's constraints.
    ConstraintName,
}

/// The kind of object that gives the rows, and the rows of one.
enum Source {
    Relations(fn(&Catalog, &Relation) -> Vec<Record>),
    Types(fn(&Catalog, &Type) -> Vec<Record>),
    Functions(fn(&Catalog, &Function) -> Vec<Record>),
    Whole(fn(&Loader) -> Rows),
}

const VIEWS: [View; 32] = {
    use Key::{ConstraintName, Name, Oid};
    use Source::{Functions, Relations, Types, Whole};
    const fn view(name: &'static str, keys: &'static [(&'static str, Key)], source: Source) -> View {
        View { name, keys, source }
    }
    const OF_CONSTRAINT: &[(&str, Key)] = &[("constraint_name", ConstraintName), ("table_name", Name)];
    [
        view("pg_class", &[("oid", Oid), ("relname", Name)], Relations(pg_class)),
        view("pg_attribute", &[("attrelid", Oid)], Relations(pg_attribute)),
        view("pg_constraint", &[("conrelid", Oid), ("conname", ConstraintName)], Relations(pg_constraint)),
        view("pg_index", &[("indexrelid", Oid), ("indrelid", Oid)], Relations(pg_index)),
        view("pg_indexes", &[("indexname", Name), ("tablename", Name)], Relations(pg_indexes)),
        view("pg_inherits", &[("inhrelid", Oid)], Relations(pg_inherits)),
        view("pg_partitioned_table", &[("partrelid", Oid)], Relations(pg_partitioned_table)),
        view("pg_trigger", &[("tgrelid", Oid)], Relations(pg_trigger)),
        view("pg_policy", &[("polrelid", Oid)], Relations(pg_policy)),
        view("pg_policies", &[("tablename", Name)], Relations(pg_policies)),
        view("pg_tables", &[("tablename", Name)], Relations(pg_tables)),
        view("pg_views", &[("viewname", Name)], Relations(|catalog, it| listed(catalog, it, RelationKind::View))),
        view(
            "pg_matviews",
            &[("matviewname", Name)],
            Relations(|catalog, it| listed(catalog, it, RelationKind::MaterializedView)),
        ),
        view(
            "pg_sequences",
            &[("sequencename", Name)],
            Relations(|catalog, it| listed(catalog, it, RelationKind::Sequence)),
        ),
        view("pg_type", &[("oid", Oid), ("typname", Name)], Types(pg_type)),
        view("pg_enum", &[("enumtypid", Oid)], Types(pg_enum)),
        view("pg_proc", &[("oid", Oid), ("proname", Name)], Functions(pg_proc)),
        view("pg_namespace", &[], Whole(namespaces)),
        view("pg_collation", &[], Whole(pg_collation)),
        view("pg_extension", &[], Whole(pg_extension)),
        view("pg_available_extensions", &[], Whole(pg_available_extensions)),
        view("pg_settings", &[], Whole(pg_settings)),
        view("schemata", &[], Whole(namespaces)),
        view("tables", &[("table_name", Name)], Relations(tables)),
        view("views", &[("table_name", Name)], Relations(|catalog, it| listed(catalog, it, RelationKind::View))),
        view(
            "sequences",
            &[("sequence_name", Name)],
            Relations(|catalog, it| listed(catalog, it, RelationKind::Sequence)),
        ),
        view("columns", &[("table_name", Name)], Relations(columns)),
        view("table_constraints", OF_CONSTRAINT, Relations(table_constraints)),
        view("key_column_usage", OF_CONSTRAINT, Relations(key_column_usage)),
        view("constraint_column_usage", &[("constraint_name", ConstraintName)], Relations(constraint_column_usage)),
        view("triggers", &[("event_object_table", Name)], Relations(triggers)),
        view("routines", &[("routine_name", Name)], Functions(routines)),
    ]
};

pub(super) fn view(catalog: &Catalog, relation: Oid) -> Option<&'static View> {
    let name = &catalog.relation(relation).name;
    VIEWS.iter().find(|view| relation < Catalog::FIRST_USER_OID && *name == view.name)
}

impl View {
    /// At least the rows that have `key`.
    pub(super) fn rows(&self, loader: &Loader, key: Option<(Key, Value)>) -> Rows {
        let catalog = &loader.catalog;
        let schemas: Vec<_> = every::<Namespace>(catalog).map(|schema| schema.oid).collect();
        let paths = || schemas.iter().map(std::slice::from_ref);
        let (name, id) = match &key {
            Some((_, Value::Null)) => return Rows::default(),
            Some((Key::Name | Key::ConstraintName, Value::Text(name))) => (Some(&**name), None),
            Some((Key::Oid, Value::Oid(id) | Value::Name(id))) => (None, Some(*id)),
            _ => (None, None),
        };
        match self.source {
            Source::Relations(rows) => {
                let by_name = name.map(|name| match key {
                    Some((Key::ConstraintName, _)) => {
                        schemas.iter().flat_map(|&it| loader.constraint_holders_in(it, name)).collect()
                    }
                    _ => paths().filter_map(|path| catalog.find_relation(path, name.into())).collect(),
                });
                let mut found = chosen(catalog, by_name, id, Catalog::relation);
                // An index gives its own row, also when its table is asked for.
                if key.is_some() && self.name.starts_with("pg_index") {
                    found.extend(Vec::from_iter(
                        found.iter().flat_map(|table| &*table.indexes).map(|&oid| catalog.relation(oid)),
                    ));
                }
                Rows::exact(found.into_iter().flat_map(|relation| rows(catalog, relation)))
            }
            Source::Types(rows) => {
                let by_name =
                    name.map(|name| paths().filter_map(|path| catalog.find_type(path, name.into())).collect());
                Rows::exact(chosen(catalog, by_name, id, Catalog::ty).into_iter().flat_map(|ty| rows(catalog, ty)))
            }
            Source::Functions(rows) => {
                let by_name =
                    name.map(|name| paths().flat_map(|path| catalog.functions_named(path, name.into())).collect());
                Rows::exact(
                    chosen(catalog, by_name, id, Catalog::function).into_iter().flat_map(|it| rows(catalog, it)),
                )
            }
            Source::Whole(rows) => rows(loader),
        }
    }
}

fn every<T: Object>(catalog: &Catalog) -> impl Iterator<Item = &T> {
    catalog.builtin_objects().iter().chain(catalog.user_objects().map(|(_, object)| object))
}

fn chosen<'c, T: Identified>(
    catalog: &'c Catalog,
    by_name: Option<Vec<&'c T>>,
    id: Option<Id>,
    get: fn(&Catalog, Oid) -> &T,
) -> Vec<&'c T> {
    let by_id =
        id.map(|id| Vec::from_iter((T::id(id.oid()) == id && id.exists(catalog)).then(|| get(catalog, id.oid()))));
    by_name.or(by_id).unwrap_or_else(|| every(catalog).collect())
}

/// An OID, or the zero that stands for none.
fn link(kind: fn(Oid) -> Id, oid: Oid) -> Value {
    oid.valid().map_or(Value::Int(0), |oid| kind(oid).into())
}

fn schema(catalog: &Catalog, oid: Oid) -> Value {
    (&catalog.namespace(oid).name).into()
}

fn yes_or_no(value: bool) -> &'static str {
    if value { "YES" } else { "NO" }
}

fn numbers(columns: &[i16]) -> Value {
    if columns.is_empty() { Value::Null } else { columns.iter().map(|&number| Value::Int(number.into())).collect() }
}

const DATABASE: Value = Value::Symbol("database");

fn pg_class(catalog: &Catalog, relation: &Relation) -> Vec<Record> {
    let is_partitioned = |index: &pgloop_catalog::Index| catalog.relation(index.relation).partition_key.is_some();
    let kind = match relation.kind {
        RelationKind::Table => "r",
        RelationKind::PartitionedTable => "p",
        RelationKind::ForeignTable => "f",
        RelationKind::View => "v",
        RelationKind::MaterializedView => "m",
        RelationKind::Sequence => "S",
        RelationKind::CompositeType => "c",
        RelationKind::Index if relation.index.iter().any(is_partitioned) => "I",
        RelationKind::Index => "i",
    };
    vec![record! {
        oid: Id::Relation(relation.oid), relname: &relation.name, relnamespace: Id::Namespace(relation.namespace), relkind: kind,
        reltype: link(Id::Type, relation.row_type), relrowsecurity: relation.row_security,
        relforcerowsecurity: relation.forces_row_security,
        relispartition: relation.partition_bound.is_some() || relation.index.iter().any(|index| index.parent.is_valid()),
    }]
}

fn pg_attribute(_: &Catalog, relation: &Relation) -> Vec<Record> {
    let row = |column: &Column| {
        let identity =
            [(Identity::Always, "a"), (Identity::ByDefault, "d")].into_iter().find(|it| it.0 == column.identity);
        let generated =
            [(Generated::Stored, "s"), (Generated::Virtual, "v")].into_iter().find(|it| it.0 == column.generated);
        record! {
            attrelid: Id::Relation(relation.oid), attname: &column.name, attnum: i64::from(column.number),
            atttypid: link(Id::Type, column.type_oid), atttypmod: i64::from(column.typmod), attnotnull: column.not_null,
            atthasdef: column.default.is_some(), attisdropped: column.dropped, attinhcount: i64::from(column.inherited),
            attidentity: identity.map_or("", |it| it.1), attgenerated: generated.map_or("", |it| it.1),
        }
    };
    relation.columns.iter().chain(relation.system_columns()).map(row).collect()
}

fn pg_constraint(_: &Catalog, table: &Relation) -> Vec<Record> {
    let row = |constraint: &Constraint| {
        record! {
            conname: &constraint.name, connamespace: Id::Namespace(table.namespace), conrelid: Id::Relation(table.oid),
            contype: constraint_kind(constraint).0, conkey: numbers(&constraint.columns),
            confrelid: link(Id::Relation, constraint.referenced_relation), confkey: numbers(&constraint.referenced_columns),
            conindid: link(Id::Relation, constraint.index.valid().unwrap_or(constraint.referenced_index)),
            condeferrable: constraint.deferrable, convalidated: constraint.validated,
        }
    };
    table.constraints.iter().map(row).collect()
}

/// Its letter in pg_constraint, and its name in the information schema.
fn constraint_kind(constraint: &Constraint) -> (&'static str, Option<&'static str>) {
    match constraint.kind {
        ConstraintKind::PrimaryKey => ("p", Some("PRIMARY KEY")),
        ConstraintKind::Unique => ("u", Some("UNIQUE")),
        ConstraintKind::Exclusion => ("x", None),
        ConstraintKind::Check => ("c", Some("CHECK")),
        ConstraintKind::ForeignKey => ("f", Some("FOREIGN KEY")),
        ConstraintKind::NotNull => ("n", Some("CHECK")),
    }
}

fn pg_index(_: &Catalog, relation: &Relation) -> Vec<Record> {
    Vec::from_iter(relation.index.as_ref().map(|index| {
        record! {
            indexrelid: Id::Relation(index.oid), indrelid: Id::Relation(index.relation), indisunique: index.unique,
            indisprimary: index.primary, indisvalid: index.valid, indisready: true,
        }
    }))
}

fn pg_indexes(catalog: &Catalog, relation: &Relation) -> Vec<Record> {
    Vec::from_iter(relation.index.as_ref().map(|index| record! {
        schemaname: schema(catalog, relation.namespace), tablename: &catalog.relation(index.relation).name, indexname: &relation.name,
    }))
}

fn pg_inherits(_: &Catalog, relation: &Relation) -> Vec<Record> {
    let parents =
        relation.parents.iter().copied().chain(relation.index.iter().filter_map(|index| index.parent.valid()));
    parents.map(|parent| record! { inhrelid: Id::Relation(relation.oid), inhparent: Id::Relation(parent) }).collect()
}

fn pg_partitioned_table(_: &Catalog, table: &Relation) -> Vec<Record> {
    table.partition_key.iter().map(|_| record! { partrelid: Id::Relation(table.oid) }).collect()
}

/// Without those that a server makes for foreign keys.
fn pg_trigger(_: &Catalog, table: &Relation) -> Vec<Record> {
    let rows = table.triggers.iter().map(|trigger| record! {
        tgrelid: Id::Relation(table.oid), tgname: &trigger.name, tgfoid: link(Id::Function, trigger.function), tgisinternal: false,
    });
    rows.collect()
}

fn triggers(catalog: &Catalog, table: &Relation) -> Vec<Record> {
    let rows = table.triggers.iter().flat_map(|trigger| trigger.events.iter().map(move |event| (trigger, event)));
    let rows = rows.map(|(trigger, event)| {
        record! {
            trigger_schema: schema(catalog, table.namespace), trigger_name: &trigger.name,
            event_object_schema: schema(catalog, table.namespace), event_object_table: &table.name,
            event_manipulation: format!("{event:?}").to_uppercase(),
        }
    });
    rows.collect()
}

fn pg_policy(_: &Catalog, table: &Relation) -> Vec<Record> {
    table.policies.iter().map(|it| record! { polrelid: Id::Relation(table.oid), polname: &it.name }).collect()
}

fn pg_policies(catalog: &Catalog, table: &Relation) -> Vec<Record> {
    let schema = || schema(catalog, table.namespace);
    let rows =
        table.policies.iter().map(|it| record! { schemaname: schema(), tablename: &table.name, policyname: &it.name });
    rows.collect()
}

fn pg_tables(catalog: &Catalog, table: &Relation) -> Vec<Record> {
    let is_table = matches!(table.kind, RelationKind::Table | RelationKind::PartitionedTable);
    Vec::from_iter(is_table.then(|| {
        record! {
            schemaname: schema(catalog, table.namespace), tablename: &table.name, rowsecurity: table.row_security,
        }
    }))
}

/// The views that list one kind of relation differ only in what they call its schema and name.
fn listed(catalog: &Catalog, relation: &Relation, kind: RelationKind) -> Vec<Record> {
    let (schema, name) = (|| schema(catalog, relation.namespace), &relation.name);
    Vec::from_iter((relation.kind == kind).then(|| match kind {
        RelationKind::View => {
            record! { schemaname: schema(), viewname: name, table_schema: schema(), table_name: name }
        }
        RelationKind::Sequence => {
            record! { schemaname: schema(), sequencename: name, sequence_schema: schema(), sequence_name: name }
        }
        _ => record! { schemaname: schema(), matviewname: name },
    }))
}

fn table_type(catalog: &Catalog, relation: &Relation) -> Option<&'static str> {
    let is_temporary = catalog.namespace(relation.namespace).name == Namespace::TEMPORARY;
    let name = match relation.kind {
        RelationKind::Table | RelationKind::PartitionedTable => "BASE TABLE",
        RelationKind::View => "VIEW",
        RelationKind::ForeignTable => "FOREIGN",
        _ => return None,
    };
    Some(if is_temporary { "LOCAL TEMPORARY" } else { name })
}

fn tables(catalog: &Catalog, table: &Relation) -> Vec<Record> {
    Vec::from_iter(table_type(catalog, table).map(|kind| record! {
        table_catalog: DATABASE, table_schema: schema(catalog, table.namespace), table_name: &table.name, table_type: kind,
    }))
}

fn columns(catalog: &Catalog, table: &Relation) -> Vec<Record> {
    let row = |column: &Column| {
        let own = catalog.ty(column.type_oid);
        let (ty, typmod) =
            if own.is_domain() { (catalog.ty(own.base_type), own.base_typmod) } else { (own, column.typmod) };
        let data_type = match ty.namespace {
            _ if ty.is_array() => "ARRAY".to_owned(),
            oids::namespace::PG_CATALOG => catalog.format_type(ty.oid),
            _ => "USER-DEFINED".to_owned(),
        };
        let length = match ty.oid {
            oids::VARCHAR | oids::BPCHAR => (typmod >= 0).then_some(i64::from(typmod) - 4),
            oids::BIT | oids::VARBIT => (typmod >= 0).then_some(typmod.into()),
            _ => None,
        };
        let (precision, scale) = match ty.oid {
            oids::INT2 | oids::INT4 | oids::INT8 => (Some(8 * i64::from(ty.length)), Some(0)),
            oids::FLOAT4 => (Some(24), None),
            oids::FLOAT8 => (Some(53), None),
            oids::NUMERIC if typmod >= 0 => (Some(i64::from(typmod - 4) >> 16), Some(i64::from(typmod - 4) & 0xffff)),
            _ => (None, None),
        };
        let digits = match ty.oid {
            oids::DATE => Value::Int(0),
            oids::TIME | oids::TIMETZ | oids::TIMESTAMP | oids::TIMESTAMPTZ => {
                Value::Int(if typmod < 0 { 6 } else { typmod.into() })
            }
            oids::INTERVAL => Value::Unknown,
            _ => Value::Null,
        };
        let is_generated = column.generated != Generated::None;
        record! {
            table_catalog: DATABASE, table_schema: schema(catalog, table.namespace), table_name: &table.name,
            column_name: &column.name, ordinal_position: i64::from(column.number), data_type: data_type,
            udt_schema: schema(catalog, ty.namespace), udt_name: &ty.name, character_maximum_length: length,
            numeric_precision: precision, numeric_scale: scale, datetime_precision: digits,
            domain_name: own.is_domain().then_some(&own.name), is_nullable: yes_or_no(!column.not_null && !own.not_null),
            column_default: column.default.as_ref().filter(|_| !is_generated).map(|_| Value::Symbol("default")),
            is_identity: yes_or_no(column.identity != Identity::None), is_generated: if is_generated { "ALWAYS" } else { "NEVER" },
        }
    };
    table.live_columns().filter(|_| table_type(catalog, table).is_some()).map(row).collect()
}

fn table_constraints(catalog: &Catalog, table: &Relation) -> Vec<Record> {
    let rows = table.constraints.iter().filter_map(|constraint| Some(record! {
        constraint_catalog: DATABASE, constraint_schema: schema(catalog, table.namespace), constraint_name: &constraint.name,
        table_catalog: DATABASE, table_schema: schema(catalog, table.namespace), table_name: &table.name,
        constraint_type: constraint_kind(constraint).1?, is_deferrable: yes_or_no(constraint.deferrable),
    }));
    rows.collect()
}

/// A row for each of some columns of `used`, which a constraint of `table` names.
fn usage(
    catalog: &Catalog,
    table: &Relation,
    constraint: &Constraint,
    used: &Relation,
    columns: &[i16],
) -> Vec<Record> {
    let rows = columns.iter().filter_map(|&number| used.column(number)).zip(1..).map(|(column, position)| record! {
        constraint_catalog: DATABASE, constraint_schema: schema(catalog, table.namespace), constraint_name: &constraint.name,
        table_catalog: DATABASE, table_schema: schema(catalog, used.namespace), table_name: &used.name,
        column_name: &column.name, ordinal_position: Value::Int(position),
    });
    rows.collect()
}

fn key_column_usage(catalog: &Catalog, table: &Relation) -> Vec<Record> {
    let keys = table.constraints.iter().filter(|constraint| "puf".contains(constraint_kind(constraint).0));
    keys.flat_map(|key| usage(catalog, table, key, table, &key.columns)).collect()
}

fn constraint_column_usage(catalog: &Catalog, table: &Relation) -> Vec<Record> {
    let rows = table.constraints.iter().flat_map(|it| match it.kind {
        ConstraintKind::Exclusion => Vec::new(),
        ConstraintKind::ForeignKey => {
            usage(catalog, table, it, catalog.relation(it.referenced_relation), &it.referenced_columns)
        }
        _ => usage(catalog, table, it, table, &it.columns),
    });
    rows.collect()
}

fn pg_type(_: &Catalog, ty: &Type) -> Vec<Record> {
    let kind = match ty.kind {
        TypeKind::Base => "b",
        TypeKind::Composite => "c",
        TypeKind::Domain => "d",
        TypeKind::Enum => "e",
        TypeKind::Pseudo => "p",
        TypeKind::Range => "r",
        TypeKind::Multirange => "m",
    };
    vec![record! {
        oid: Id::Type(ty.oid), typname: &ty.name, typnamespace: Id::Namespace(ty.namespace), typtype: kind,
        typcategory: char::from(ty.category).to_string(), typrelid: link(Id::Relation, ty.relation),
        typelem: link(Id::Type, ty.element), typbasetype: link(Id::Type, ty.base_type),
    }]
}

fn pg_enum(_: &Catalog, ty: &Type) -> Vec<Record> {
    let labels = ty.enum_labels.iter().zip(1..);
    labels.map(|(label, place)| record! { enumtypid: Id::Type(ty.oid), enumlabel: label, enumsortorder: Value::Int(place) }).collect()
}

fn pg_proc(_: &Catalog, function: &Function) -> Vec<Record> {
    let kind = match function.kind {
        FunctionKind::Function => "f",
        FunctionKind::Aggregate => "a",
        FunctionKind::Window => "w",
        FunctionKind::Procedure => "p",
    };
    vec![record! {
        oid: Id::Function(function.oid), proname: &function.name, pronamespace: Id::Namespace(function.namespace),
        prokind: kind, pronargs: function.arg_types.len() as i64, prorettype: Id::Type(function.result),
    }]
}

fn routines(catalog: &Catalog, function: &Function) -> Vec<Record> {
    let kind = [(FunctionKind::Function, "FUNCTION"), (FunctionKind::Procedure, "PROCEDURE")]
        .into_iter()
        .find(|it| it.0 == function.kind);
    vec![
        record! { routine_schema: schema(catalog, function.namespace), routine_name: &function.name, routine_type: kind.map(|it| it.1) },
    ]
}

fn namespaces(loader: &Loader) -> Rows {
    Rows::exact(every(&loader.catalog).map(|schema: &Namespace| {
        record! {
            oid: Id::Namespace(schema.oid), nspname: &schema.name, catalog_name: DATABASE, schema_name: &schema.name,
        }
    }))
}

fn pg_collation(loader: &Loader) -> Rows {
    Rows::exact(
        every(&loader.catalog)
            .map(|it: &Collation| record! { collname: &it.name, collnamespace: Id::Namespace(it.namespace) }),
    )
}

fn pg_extension(loader: &Loader) -> Rows {
    Rows::exact(
        loader
            .extensions
            .installed()
            .into_iter()
            .map(|(name, namespace)| record! { extname: name, extnamespace: Id::Namespace(namespace) }),
    )
}

/// Only the version is the same on every server.
fn pg_settings(_: &Loader) -> Rows {
    let mut rows = Rows::exact([record! { name: "server_version_num", setting: super::builtin::VERSION_NUMBER }]);
    rows.0.extend(Rows::unknown().0);
    rows
}

/// A server may have others than those that are known.
fn pg_available_extensions(_: &Loader) -> Rows {
    let mut rows = Rows::exact(crate::extension::known().map(|name| record! { name: name }));
    rows.0.extend(Rows::unknown().0);
    rows
}
