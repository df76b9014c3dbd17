//! Expected values are pgbench 18.6's.

use std::collections::BTreeSet;

use pgloop_base::limits::MAX_DEPTH;
use pgloop_workload::{LoadError, Options};

use crate::{first_client, load, options, sent, texts};

/// The value as it is pasted, or the error's message.
fn value_with(expression: &str, options: &Options) -> String {
    match load(&format!("\\set a {expression}\n:a"), options) {
        Ok(workload) => sent(&mut first_client(&workload), 1).remove(0),
        Err(LoadError::Script(error)) => error.diagnostic().error().message().into(),
        Err(other) => panic!("{other}"),
    }
}

/// Each line is `expression => result`.
#[track_caller]
fn check(table: &str) {
    for (expression, expected) in table.trim().lines().map(|line| line.trim().split_once(" => ").unwrap()) {
        assert_eq!(value_with(expression, &options(&[])), expected, "{expression}");
    }
}

#[test]
fn precedence() {
    check(
        "1 + 2 * 3 - 4 => 3
        (1 + 2) * 3 => 9
        8 / 4 / 2 => 1
        1|2<<1 => 6
        6 # 3 & 4 => 4
        ~1+2 => -4
        ~1|4 => -2
        2*~1+1 => -6
        - -1 => 1
        NOT 1=2 => true
        1=1 IS TRUE => true
        not true is null => true
        1 IS NULL IS NULL => false
        true or true and false => true
        1 < 2 AND 2 <= 2 AND 3 > 2 AND 3 >= 3 AND 1 <> 2 AND 1 != 2.0 => true
        1<2<3 => syntax error in command \\set",
    );
}

#[test]
fn integers() {
    check(
        "-7/2 => -3
        -7%2 => -1
        mod(7.5, 2) => 0
        1.5|1 => 3
        1<<64 => 1
        -1>>70 => -1
        int(2.5) => 2
        int(3.5) => 4
        int(2.7) => 3
        -9223372036854775808 => -9223372036854775808
        -9223372036854775808 % -1 => 0
        -9223372036854775808 / -1 => bigint div out of range
        9223372036854775807 + 1 => bigint add out of range
        -9223372036854775808 - 1 => bigint sub out of range
        4294967296 * 4294967296 => bigint mul out of range
        9223372036854775808 => bigint constant overflow
        1/0 => division by zero
        1%0 => division by zero
        int(1e30) => double to int overflow for 1e30",
    );
}

#[test]
fn doubles_print_with_fifteen_digits() {
    check(
        "2.0 => 2
        .5 => 0.5
        1.e2 => 100
        -0.0 => 0
        1/3.0 => 0.333333333333333
        1e14 => 100000000000000
        1e15 => 1e+15
        999999999999999.9 => 1e+15
        123456789012345678.0 => 1.23456789012346e+17
        0.0001 => 0.0001
        -0.00001 => -1e-05
        1e100 => 1e+100
        1.0/0 => Infinity
        ln(0) => -Infinity
        sqrt(-1) => NaN
        1e999 => double constant overflow",
    );
}

#[test]
fn booleans_and_nulls() {
    check(
        "1 AND TRUE => cannot coerce int to boolean
        NOT 1 => cannot coerce int to boolean
        TRUE = TRUE => cannot coerce boolean to int
        true + 1.0 => cannot coerce boolean to double
        1 IS TRUE => false
        0 IS FALSE => false
        NULL IS NOT FALSE => true
        1 NOTNULL => true
        1 isnull => false
        NULL AND FALSE => NULL
        NULL OR TRUE => NULL
        FALSE AND NULL => false
        true or 1/0 => true
        null + 1/0 => division by zero
        not null => NULL
        greatest(1, NULL) => NULL
        CASE WHEN 0 THEN 1/0 WHEN 0.5 THEN 2 ELSE 1/0 END => 2
        case when null then 1 end => NULL",
    );
}

#[test]
fn functions() {
    check(
        "ABS(-2) + abs(-.5) => 2.5
        double(1) / 2 => 0.5
        exp(1) => 2.71828182845905
        sqrt(2) => 1.4142135623731
        pi ( ) => 3.14159265358979
        pow(2, 3) / power(2, 4) => 0.5
        least(5, 2, 7) / 4 => 0
        greatest(3, 2.5) / 2 => 1.5
        debug(3) => 3
        hash(10, 5432) => -5817877081768721676
        hash_murmur2(10, 5432) => -5817877081768721676
        hash_fnv1a(10, 5432) => -7793829335365542153
        hash(2) => 8166846564029046539
        least(1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17) => unexpected number of arguments: least takes 1 to 16
        pi(1) => unexpected number of arguments: pi takes 0
        foo(1) => unexpected function name \"foo\"
        permute(1, 0) => permute size parameter must be greater than zero
        random(5, 1) => empty range given to random
        random(0, 9223372036854775807) => random range is too large
        random_gaussian(1, 5, 1) => gaussian parameter must be at least 2 (not 1)
        random_gaussian(1, 5, sqrt(-1)) => gaussian parameter must be at least 2 (not NaN)
        random_exponential(1, 5, 0) => exponential parameter must be greater than zero (not 0)
        random_zipfian(1, 5, 1001) => zipfian parameter must be in range [1.001, 1000] (not 1001)",
    );
}

#[test]
fn what_is_not_an_expression() {
    let unpaired = ["(1", "1)", "1, 2", "(1, 2)", "abs(1 end", "case when 1 end", "case when 1 then 2)", "1 else 2"];
    for text in
        ["", "1;", "1 -- note", "'a'", "0x10", "1e", "1 == 1", "case 1 when 1 then 1 end"].iter().chain(&unpaired)
    {
        assert_eq!(value_with(text, &options(&[])), "syntax error in command \\set", "{text}");
    }
}

#[test]
fn defined_text_is_converted_in_expressions() {
    let pairs = [("007", "7"), ("-1.50", "-1.5"), ("NuLL", "NULL"), ("t", "true"), ("on", "true"), ("n", "false")];
    for (text, value) in pairs.into_iter().chain([("of", "false"), ("o", "malformed variable \"x\" value: \"o\"")]) {
        assert_eq!(value_with(":x", &options(&[&format!("x={text}")])), value);
    }
    assert_eq!(value_with(":X", &options(&["x=1"])), "undefined variable \"X\"");
}

#[test]
fn a_seed_gives_pgbenchs_numbers() {
    let text = r"\set a random(1, 100000)
        \set b random(1, 100000 * :scale)
        \set same random(7, 7)
        \set c 0 + random(1, 100000)
        \set d random_gaussian(1, 100000, 2.5)
        \set e random_exponential(1, 100000, 3)
        \set f random_zipfian(1, 100000, 1.5)
        :a :b :c :d :e :f :default_seed :random_seed";
    let workload = load(text, &options(&[])).unwrap();
    let expected = ["83532 83233 7682 64064 10304 11 4306334408478191133 42"];
    assert_eq!(sent(&mut first_client(&workload), 1), expected);
    assert_eq!(texts(&workload), expected);

    let text = "\\set a random(1, 100000)\n:client_id :a :default_seed";
    let mut clients = load(text, &Options { clients: 2, ..options(&[]) }).unwrap().clients().unwrap();
    assert_eq!(sent(&mut clients[1], 1), ["1 81172 4482733528210176216"]);
}

#[test]
fn greater_draws_its_right_operand_first() {
    // The draws are 83532 and then 83233.
    check("random(1, 100000) > random(1, 100000) => false\nrandom(1, 100000) < random(1, 100000) => false");
}

#[test]
fn bounds_that_change_are_evaluated_each_time() {
    let text = "\\set n :n + 1\n\\set a random(:n, :n)\n\\set b random(:client_id, :client_id)\n:a :b";
    let mut clients = load(text, &Options { clients: 2, ..options(&["n=0"]) }).unwrap().clients().unwrap();
    assert_eq!(sent(&mut clients[1], 2), ["1 1", "2 1"]);
}

#[test]
fn permute_is_a_bijection_that_depends_on_its_seed() {
    let order = |size: usize, seed: u32| {
        let workload = load(&format!("\\set i :i + 1\n\\set p permute(:i, {size}, {seed})\n:p"), &options(&["i=-3"]));
        sent(&mut first_client(&workload.unwrap()), size)
    };
    for size in [1, 2, 3, 16, 17, 1000] {
        assert_eq!(BTreeSet::from_iter(order(size, 1)), (0..size).map(|value| value.to_string()).collect());
    }
    assert_ne!(order(17, 1), order(17, 2));
}

#[test]
fn depth_is_limited_and_needs_no_stack() {
    let nested = |(before, after): (&str, &str), depth| {
        value_with(&format!("{}1{}", before.repeat(depth), after.repeat(depth)), &options(&[]))
    };
    for shape in [("abs(", ")"), ("-", ""), ("", "*1"), ("case when 1 then ", " end")] {
        assert_eq!(nested(shape, 5_000), "1");
    }
    for shape in [("(", ")"), ("", "*1")] {
        assert_eq!(nested(shape, MAX_DEPTH + 1), format!("expression is more than {MAX_DEPTH} levels deep"));
    }
}
