//! Lookups in the built-in catalog and in a user's overlay. Expected values are PostgreSQL 18's.

use pgloop_base::{Name, Oid};
use pgloop_catalog::oids::namespace::{PG_CATALOG, PUBLIC};
use pgloop_catalog::*;

#[test]
fn every_builtin_row_is_found_by_each_of_its_keys() {
    let catalog = Catalog::new();
    for ty in catalog.builtin_objects::<Type>() {
        assert_eq!(catalog.find_type(&[ty.namespace], Name::new(&ty.name)).unwrap().oid, ty.oid);
        assert_eq!(catalog.ty(ty.oid).oid, ty.oid);
    }
    for row in catalog.builtin_objects::<Function>() {
        assert_eq!(catalog.find_function(&[row.namespace], row.name.as_name(), &row.arg_types).unwrap().oid, row.oid);
        assert_eq!(catalog.aggregate(row.oid).is_some(), row.kind == FunctionKind::Aggregate);
    }
    for row in catalog.builtin_objects::<Operator>() {
        assert_eq!(catalog.find_operator(&[PG_CATALOG], row.name.as_name(), row.left, row.right).unwrap().oid, row.oid);
        assert!(catalog.operators_named(&[PG_CATALOG], row.name.as_name()).any(|found| found.oid == row.oid));
    }
    for row in catalog.builtin_objects::<Cast>() {
        assert_eq!(catalog.find_cast(row.source, row.target).unwrap().function, row.function);
    }
    for row in catalog.builtin_objects::<FamilyMember>() {
        assert_eq!(catalog.family_member(row.family, row.left, row.right, row.strategy), Some(row.operator));
        assert!(catalog.membership(row.operator, row.family).is_some());
    }
    for row in catalog.builtin_objects::<Relation>() {
        assert_eq!(catalog.find_relation(&[row.namespace], row.name.as_name()).unwrap().oid, row.oid);
    }
}

#[test]
fn an_unknown_oid_gives_a_blank_row() {
    let catalog = Catalog::new();
    for oid in [0, 1, 16_383, 16_384, u32::MAX] {
        assert_eq!(catalog.ty(Oid(oid)).oid, Oid::INVALID);
    }
}

#[test]
fn functions_have_their_arguments_defaults_and_bodies() {
    let catalog = Catalog::new();
    let set = catalog.function(oids::func::JSONB_SET);
    assert_eq!(set.inputs().last().unwrap().name, "create_if_missing");
    assert_eq!(set.defaults[0].text, "true");
    let each = catalog.function(oids::func::JSONB_EACH);
    assert_eq!(each.outputs().map(|argument| argument.name.as_str()).collect::<Vec<_>>(), ["key", "value"]);
    let body = catalog.function(oids::func::LPAD_TEXT_INT4).body.as_ref().unwrap();
    assert_eq!(body.text, "SELECT lpad($1, $2, ' '::text)");
    assert_eq!(catalog.aggregate(oids::func::MAX_INT4).unwrap().sort_operator, oids::op::INT4GT);
}

#[test]
fn types_compare_as_their_parts_allow() {
    let catalog = Catalog::new();
    let abilities = |oid| {
        let operators = catalog.type_operators(oid);
        (operators.equal, operators.less.is_valid(), operators.hashable)
    };
    assert_eq!(abilities(oids::VARCHAR), (oids::op::TEXTEQ, true, true));
    assert_eq!(abilities(oids::XID), (oids::op::XIDEQ, false, true));
    assert_eq!(abilities(oids::XID_ARRAY), (oids::op::ARRAY_EQ, false, true));
    assert_eq!(abilities(oids::MONEY_ARRAY), (oids::op::ARRAY_EQ, true, false));
    assert_eq!(abilities(oids::JSON_ARRAY), (Oid::INVALID, false, false));
    assert_eq!(abilities(oids::INT4RANGE), (oids::op::RANGE_EQ, true, true));
    assert_eq!(abilities(oids::RECORD), (oids::op::RECORD_EQ, true, false));
}

#[test]
fn an_earlier_schema_hides_a_function_with_the_same_arguments() {
    let mut catalog = Catalog::new();
    let arg_types = vec![oids::TEXT].into();
    let own = catalog.add(Function { name: "lower".into(), namespace: PUBLIC, arg_types, ..Function::default() });
    let on_text = |catalog: &Catalog| {
        let functions = catalog.functions_named(catalog.search_path(), "lower".into());
        functions
            .filter(|function| *function.arg_types == [oids::TEXT])
            .map(|function| function.oid)
            .collect::<Vec<_>>()
    };
    assert_eq!(on_text(&catalog), [oids::func::LOWER_TEXT]);
    catalog.set_search_path(&["missing", "public", "pg_catalog"]);
    assert_eq!(on_text(&catalog), [own]);
    catalog.update(own, |function: &mut Function| function.name = "other".into());
    assert_eq!(on_text(&catalog), [oids::func::LOWER_TEXT]);
    assert!(catalog.find_function(&[PUBLIC], "other".into(), &[oids::TEXT]).is_some());
    assert!(catalog.remove::<Function>(own));
    assert!(catalog.find_function(&[PUBLIC], "other".into(), &[oids::TEXT]).is_none());
}

#[test]
fn columns_are_found_at_any_width_and_after_changes() {
    for width in 2..40 {
        let mut columns: Columns =
            (1..=width).map(|number| Column { name: format!("c{number}").into(), ..Column::default() }).collect();
        columns.update(1, |column| column.dropped = true);
        columns.update(2, |column| column.name = "renamed".into());
        let number = |name: &str| columns.find(name.into()).map(|column| column.number);
        assert_eq!([number("c1"), number("c2"), number("renamed")], [None, None, Some(2)]);
        assert!((3..=width).all(|at| number(&format!("c{at}")) == Some(at)));
    }
}

#[test]
fn types_are_spelled_as_the_server_spells_them() {
    let catalog = Catalog::new();
    let day_to_second = interval::DAY | interval::HOUR | interval::MINUTE | interval::SECOND;
    for (oid, modifiers, plain, modified) in [
        (oids::NUMERIC, &[5, -2][..], "numeric", "numeric(5,-2)"),
        (oids::VARCHAR_ARRAY, &[7], "character varying[]", "character varying(7)[]"),
        (oids::TIMESTAMPTZ, &[9], "timestamp with time zone", "timestamp(6) with time zone"),
        (oids::INTERVAL, &[day_to_second, 3], "interval", "interval day to second(3)"),
        (oids::BPCHAR, &[], "character", "bpchar"),
        (oids::BIT, &[], "bit", "\"bit\""),
        (oids::CHAR, &[], "\"char\"", "\"char\""),
        (oids::OIDVECTOR, &[], "oidvector", "oidvector"),
    ] {
        assert_eq!(catalog.format_type(oid), plain);
        assert_eq!(catalog.format_type_with_typmod(oid, catalog.encode_typmod(oid, modifiers).unwrap()), modified);
    }
    let quoted = ["ship", "user", "Ship", "1st", "a\"b", ""].map(|name| quote_identifier(name).to_string());
    assert_eq!(quoted, ["ship", "\"user\"", "\"Ship\"", "\"1st\"", "\"a\"\"b\"", "\"\""]);
}
