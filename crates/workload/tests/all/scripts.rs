use std::path::Path;

use pgloop_base::Error;
use pgloop_workload::{Define, Input, NothingToRun, Options, QueryMode, Reason, ScriptError, Seed, Workload};

use crate::{first_client, lines, load, omissions, options, script, sent, texts, warnings};

fn failure(text: &str) -> String {
    load(text, &options(&[])).unwrap_err().to_string()
}

fn extended() -> Options {
    Options { mode: QueryMode::Extended, ..options(&[]) }
}

#[test]
fn statements_start_at_their_first_token() {
    let text = "-- é; it's\r\n/* a /* b; */ */ SELECT 1\r\n;\r\n\r\nSELECT '\\if' \\; SELECT a[1\\:2]\r\n\\SET a \\\r\n 3\r\nEND";
    let workload = load(text, &options(&[])).unwrap();
    assert_eq!(texts(&workload), ["SELECT 1", "SELECT '\\if'", "SELECT a[1:2]", "END"]);
    assert_eq!(lines(&workload), [2, 5, 5, 8]);
    assert_eq!(workload.coverage(), None);
}

#[test]
fn substitution_is_plain_text() {
    let text = "\\set a -5\n\\set é_1 2.0\nSELECT 1-:a, ':a', :a::a, '12:30', :'a', :nope, :é_1, :d, :scale";
    let workload = load(text, &Options { scale: 3, ..options(&["d=1", "d=007"]) }).unwrap();
    assert_eq!(sent(&mut first_client(&workload), 1), ["SELECT 1--5, '-5', -5::a, '12:30', :'a', :nope, 2, 007, 3"]);
    assert_eq!(texts(&load(":scale :client_id", &options(&["scale=9", "client_id=x"])).unwrap()), ["9 x"]);
}

#[test]
fn under_extended_every_mention_is_a_new_parameter() {
    let workload = load("\\set a 1\nSELECT :a, :a::int, :b, x[1:n]; SELECT $2, :a, '$7'", &extended()).unwrap();
    let expected = ["SELECT $1, $2::int, $3, x[1$4]", "SELECT $2, $3, '$7'"];
    assert_eq!(texts(&workload), expected);
    assert_eq!(sent(&mut first_client(&workload), 1), expected);

    assert!(load(&":a,".repeat(255), &extended()).is_ok());
    assert!(load(&":a,".repeat(256), &extended()).unwrap_err().to_string().contains("maximum is 255"));
    assert!(load("SELECT 1 \\; SELECT 2", &extended()).unwrap_err().to_string().contains("multiple commands"));
}

#[test]
fn branches_are_taken_one_at_a_time_and_all_listed() {
    let text = r"\set n :n + 1
        \if :n = 1
            one :n;
        \elif :n < 4
            \set n :n * 1
            \if :n % 2
                odd :n;
            \else
                even :n;
            \endif
        \elif NULL
            never;
        \else
            many :n;
        \endif";
    let workload = load(text, &options(&["n=0"])).unwrap();
    assert_eq!(sent(&mut first_client(&workload), 4), ["one 1", "even 2", "odd 3", "many 4"]);
    assert_eq!(texts(&workload), ["one 1", "odd 1", "even 1", "never", "many 1"]);
}

#[test]
fn a_branch_not_taken_is_listed_with_its_own_values_and_disturbs_nothing() {
    let text = r"\set a 1
        \if false
            \set a 2
            \set b random(5, 5) + 0 * random(1, 9)
            \set c 1 / 0
            first :a :b :c;
        \endif
        \if false
            second :a :b;
        \endif
        \set r random(1, 100000)
        last :a :r;";
    let workload = load(text, &options(&[])).unwrap();
    assert_eq!(texts(&workload), ["first 2 5 :c", "second 1 5", "last 1 83532"]);
    assert_eq!(sent(&mut first_client(&workload), 1), ["last 1 83532"]);
}

#[test]
fn scripts_are_picked_as_pgbench_picks_them() {
    let inputs = [script("a", 1), script("never", 0), script("b", 3), script("c", 2)];
    let workload = Workload::load(&inputs, &options(&[])).unwrap();
    assert_eq!(texts(&workload), ["a", "never", "b", "c"]);
    assert_eq!(sent(&mut first_client(&workload), 12).concat(), "bcccbbbacbbc");
    assert_eq!(first_client(&workload).frequencies().unwrap(), [1.0 / 6.0, 0.0, 0.5, 2.0 / 6.0]);
    let two = Workload::load(&inputs, &Options { clients: 2, ..options(&[]) }).unwrap();
    assert_eq!(sent(&mut two.clients().unwrap()[1], 12).concat(), "bcbbacccabca");
    assert!(Workload::load(&[script("a", 0)], &options(&[])).unwrap_err().to_string().contains("add up to zero"));
}

#[test]
fn frequencies_in_branches_are_sampled() {
    let workload = load("always;\n\\if random(1, 4) = 1\nsometimes;\n\\endif", &options(&[])).unwrap();
    let frequencies = first_client(&workload).frequencies().unwrap();
    assert_eq!(frequencies[0], 1.0);
    assert!((0.2..0.3).contains(&frequencies[1]), "{frequencies:?}");
}

#[test]
fn a_statement_that_is_left_out_keeps_its_index() {
    let mut workload = Workload::load(&[script("a;\nVACUUM; b", 1), script("c", 99)], &options(&[])).unwrap();
    workload.leave_out(1, Reason::Utility("VACUUM".into()));
    workload.leave_out(1, Reason::Utility("twice".into()));
    workload.leave_out(3, Reason::Failed(Error::unsupported("c")));
    assert_eq!(
        omissions(&workload),
        ["s.sql:2: VACUUM is a utility statement", "s.sql:1: 0A000: pgloop does not support c"]
    );

    let mut indexes = Vec::new();
    let collect = |index, _: &str| {
        indexes.push(index);
        Ok::<_, ScriptError>(())
    };
    first_client(&workload).transaction(collect).unwrap();
    assert_eq!(indexes, [0, 2]);

    [0, 2].into_iter().for_each(|index| workload.leave_out(index, Reason::Utility("SET".into())));
    assert_eq!(workload.clients().unwrap_err(), NothingToRun);
}

#[test]
fn commands_that_need_a_server_are_skipped_with_one_warning_each() {
    let text = "\\timing on\n\\set ON_ERROR_STOP on\n\\startpipeline\nSELECT 1 AS a \\gset p_\n\\sleep 1ms\n\\sleep :p_a\n\
        SELECT :p_a;\n\\aset\nBEGIN;";
    let workload = load(text, &options(&["p_a=4"])).unwrap();
    assert_eq!(texts(&workload), ["SELECT 1 AS a", "SELECT 4", "BEGIN"]);
    let expected = [
        "s.sql:1: \\timing is skipped: it is one of psql's commands",
        "s.sql:2: \\set is skipped: it sets one of psql's options",
        "s.sql:3: \\startpipeline is skipped: -M simple has no pipelines",
        "s.sql:4: \\gset is skipped: nothing is executed, so give its variables with -D NAME=VALUE",
        "s.sql:5: \\sleep is skipped: the loop never waits",
        "s.sql:8: \\aset is skipped: nothing is executed, so give its variables with -D NAME=VALUE",
        "s.sql:9: the script ends inside this transaction, where pgbench would abort",
    ];
    assert_eq!(warnings(&workload), expected);
}

#[test]
fn malformed_scripts_are_refused_with_their_line() {
    for (text, expected) in [
        ("-- only\n/* comments */", "s.sql: the file holds no statements"),
        ("a;\n\\if 1\n\\if 2\n\\endif", "s.sql:2: ERROR:  42601: \\if without matching \\endif"),
        ("\\elif 1", "s.sql:1: ERROR:  42601: \\elif without matching \\if"),
        ("\\endif", "s.sql:1: ERROR:  42601: \\endif without matching \\if"),
        ("\\if 1\n\\else\n\\else", "s.sql:3: ERROR:  42601: \\else after \\else"),
        ("\\if 1\n\\else 1", "s.sql:2: ERROR:  42601: unexpected argument in command \\else"),
        ("\\gset", "s.sql:1: ERROR:  42601: \\gset must follow an SQL command"),
        ("a \\gset b c", "s.sql:1: ERROR:  42601: unexpected argument in command \\gset"),
        ("\\sleep 1 h", "s.sql:1: ERROR:  42601: syntax error in command \\sleep"),
        ("\\set 1a 3", "s.sql:1: ERROR:  42602: invalid variable name \"1a\""),
        ("\\set a \\\n 1 +* 2", "s.sql:2: ERROR:  42601: syntax error in command \\set"),
        ("\\i more.sql", "s.sql:1: ERROR:  42601: invalid command \\i"),
        ("\\", "s.sql:1: ERROR:  42601: invalid command \\"),
        ("\\shell true", "s.sql:1: ERROR:  0A000: pgloop does not support \\shell: it never runs a shell command"),
        (
            "\\setshell a true",
            "s.sql:1: ERROR:  0A000: pgloop does not support \\setshell: it never runs a shell command",
        ),
    ] {
        assert_eq!(failure(text).lines().next(), Some(expected));
    }
}

#[test]
fn setrandom_gets_todays_spelling() {
    assert!(failure("\\setrandom n 1 50").ends_with("pgbench 9.6 removed it. Write: \\set n random(1, 50)"));
    assert!(failure("\\setrandom n 1 :m gaussian 2").ends_with("Write: \\set n random_gaussian(1, :m, 2)"));
}

#[test]
fn a_bad_value_is_shown_with_its_file_and_line() {
    let expected = "s.sql:2: ERROR:  22023: zipfian parameter must be in range [1.001, 1000] (not 0.8)\n\
        LINE 2: \\set n random_zipfian(1, 50, 0.8)\n               ^";
    assert_eq!(failure("SELECT 1;\n\\set n random_zipfian(1, 50, 0.8)"), expected);

    let mut client = first_client(&load("\\set n :n - 1\n\\set a 1 / :n", &options(&["n=2"])).unwrap());
    let mut run = || client.transaction(|_, _| Ok::<_, ScriptError>(()));
    run().unwrap();
    assert!(run().unwrap_err().to_string().starts_with("s.sql:2: ERROR:  22012: division by zero"));
}

#[test]
fn a_warm_client_does_not_touch_the_heap() {
    let text = r"\set a random(1, 100000 * :scale)
        \set b CASE WHEN :a % 2 THEN random_gaussian(1, :a, 2.5) ELSE permute(hash(:a), :given) END
        \set c greatest(:a, :b) / 7.0
        \if :b > :a / 2
            SELECT :a, :b;
        \endif
        SELECT :c, :given, :nope;";
    let export = Input::Bytes { name: "e.csv".into(), bytes: "query,calls\nSELECT 1,2\nSELECT 2,3".into(), weight: 1 };
    let mut client = first_client(&Workload::load(&[script(text, 1), export], &options(&["given=9"])).unwrap());
    sent(&mut client, 1_000);
    let mut statements = 0;
    let heap = allocation_counter::measure(|| {
        for _ in 0..1_000 {
            let count = |_, _: &str| {
                statements += 1;
                Ok::<_, ScriptError>(())
            };
            client.transaction(count).unwrap();
        }
    });
    assert!(statements > 1_000);
    assert_eq!(heap.count_total, 0);
}

#[test]
fn flags_are_parsed() {
    let file = |text: &str| match text.parse() {
        Ok(Input::File { path, weight }) => Some((path, weight)),
        _ => None,
    };
    for (text, path, weight) in
        [("a.sql", "a.sql", 1), ("-@0", "-", 0), ("a@b@7", "a@b", 7), ("me@home/a", "me@home/a", 1)]
    {
        assert_eq!(file(text), Some((Path::new(path).into(), weight)));
    }
    assert_eq!([file("a@-1"), file("a@1.5"), file("a@")], [None, None, None]);
    assert_eq!("a=b=c".parse(), Ok(Define { name: "a".into(), value: "b=c".into() }));
    assert!(["a", "a=", "=1", "a-b=1"].iter().all(|text| text.parse::<Define>().is_err()));
    assert_eq!("7".parse(), Ok(Seed(7)));
    assert_ne!("rand".parse::<Seed>(), "rand".parse());
    assert!("time".parse::<Seed>().is_ok() && "-1".parse::<Seed>().is_err());
    assert_eq!("prepared".parse(), Ok(QueryMode::Prepared));
}
