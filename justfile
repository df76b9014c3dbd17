# List the recipes.
default:
    @just --list

# Run the tests.
test *ARGS:
    cargo test {{ ARGS }}

# Check formatting, lints and types.
lint:
    cargo fmt --check
    cargo clippy --workspace --all-targets --all-features -- -D warnings
    RUSTDOCFLAGS='-D warnings' cargo doc --no-deps
    ruff check tools
    mypy --strict tools

# Run all that CI runs.
ci:
    .ci/run

# Time the SELECT workloads: `just bench --features list-cons`, or `just bench -- select-only`.
bench *ARGS:
    cargo bench {{ ARGS }}

# Run the suites of the layouts and allocators, shortened, under Miri. Needs a nightly toolchain that has it.
miri:
    MIRIFLAGS='-Zmiri-permissive-provenance -Zmiri-disable-isolation' cargo +nightly miri test \
        --package pgloop --package pgloop-memory --test layouts --test memory

# Fuzz each stage and file reader for ten minutes, or one: `just fuzz planner --seconds 60`. Needs cargo-fuzz.
fuzz *ARGS:
    tools/fuzz.py {{ ARGS }}

# Install from a local git URL and from the packaged crates, and run each result in an empty folder.
install-check:
    tools/check_installs.py

# Regenerate the parser's keywords from the server that the PG* variables name.
keywords:
    tools/keywords.py

# Regenerate the time zone abbreviations from the server whose pg_config is on the PATH.
zone-abbreviations:
    tools/zone_abbreviations.py

# Regenerate the built-in catalog and the extensions. BIN holds PostgreSQL 18 with pgvector; the default fetches conda-forge's.
catalog BIN="":
    python3 tools/with_server.py --bin {{ quote(BIN) }} python3 tools/generate_catalog.py
    python3 tools/with_server.py --bin {{ quote(BIN) }} python3 tools/generate_extensions.py

# Ask a throwaway server what the schema loader's test cases create.
schema-answers BIN="":
    python3 tools/with_server.py --bin {{ quote(BIN) }} python3 tools/schema_answers.py

# Compare columns and plans with a throwaway server's after random DDL. `--record` saves a sample for `cargo test`.
random-schemas BIN="" *ARGS="--count 10000":
    cargo build --features list-array
    python3 tools/with_server.py --bin {{ quote(BIN) }} -- python3 tools/compare_schemas.py {{ ARGS }}

# Check that a throwaway server's export and logs can be run. `--record` saves a sample for `cargo test`.
coverage BIN="" *ARGS:
    cargo build
    python3 tools/with_server.py --bin {{ quote(BIN) }} --set shared_preload_libraries=pg_stat_statements \
        --set logging_collector=on --set "log_destination='stderr,csvlog,jsonlog'" -- python3 tools/check_coverage.py {{ ARGS }}

# Compare the parser with libpg_query, on its tests' statements and on mutations of them. Needs pglast 8.
compare-parser *ARGS:
    tools/compare_parser.py {{ ARGS }}

# Time each stage beside a server's C and other parsers: `just peers --server PATH --schema S -f FILE`. Needs libclang.
peers *ARGS="--schema workloads/shop.schema.sql -f workloads/analytic.sql":
    cargo run --release --manifest-path benches/peers/Cargo.toml -- {{ ARGS }}

# Compare plans with those of the server that the PG* variables name: `just compare-plans --schema S --file F --show nodes`.
compare-plans *ARGS:
    cargo build -p pgloop --features list-array
    tools/compare_plans.py {{ ARGS }}

# Compare each statement's allocations with a server's: `just compare-counts --server PATH --schema S -f FILE`.
compare-counts *ARGS:
    cargo build
    tools/compare_counts.py {{ ARGS }}

# Check that the plans in tests/plans/cases are a throwaway server's. `--record` saves its plans.
plans BIN="" *ARGS:
    python3 tools/with_server.py --bin {{ quote(BIN) }} -- python3 tools/record_plans.py {{ ARGS }}

# Compare `check` with a throwaway server on tests/sql, and on mutated and generated statements. `--record` saves its answers.
answers BIN="" *ARGS="--mutated 20000 --generated 10000":
    cargo build --features list-array
    python3 tools/with_server.py --bin {{ quote(BIN) }} -- python3 tools/compare_answers.py {{ ARGS }}

# Compare the values of literals and of folded calls with a throwaway server's. `--record` saves its answers.
values BIN="" *ARGS="--mutated 50000":
    cargo build --features list-array
    python3 tools/with_server.py --bin {{ quote(BIN) }} -- python3 tools/compare_values.py {{ ARGS }}

# Try each limit just under and far over, and check that time and memory grow in proportion to the input.
limits *CHECKS:
    cargo build --release
    tools/check_limits.py target/release/pgloop {{ CHECKS }}

# Build, and run `compare`, which samples code placement: `just relink --list cons,array -T 60`. Also takes --features.
[no-cd]
[positional-arguments]
relink *ARGS:
    #!/usr/bin/env bash
    set -euo pipefail
    command=compare profile=release features= flags=()
    while (($#)); do
        case $1 in
            --command | --profile | --features) printf -v "${1#--}" %s "$2" && shift ;;
            --command=* | --profile=* | --features=*) declare "${1#--}" ;;
            *) flags+=("$1") ;;
        esac
        shift
    done
    exec cargo run --manifest-path {{ quote(justfile_directory() / "Cargo.toml") }} --bin pgloop \
        --profile "$profile" --features "$features" -- "$command" "${flags[@]}"

# Check compare's verdicts on this machine, in about half an hour. Takes --binary PATH, --runs N and --only CHECK.
check-method *ARGS:
    tools/check_method.py {{ ARGS }}

# Check the verdicts of `postgres --source` on a tree of PostgreSQL 18, in about 50 minutes. Takes --runs N and --only CHECK.
check-servers SOURCE *ARGS:
    cargo build --release
    tools/check_servers.py {{ quote(SOURCE) }} {{ ARGS }}

# Regenerate docs/experiments.md, with every layout that the threads tried, and conda-forge's servers.
experiments *ARGS="-T 30":
    #!/usr/bin/env bash
    set -euo pipefail
    mkdir -p target
    servers=()
    for version in 12 13 14 15 16; do
        folder=${TMPDIR:-/tmp}/pgloop-postgresql-$version
        [ -d "$folder" ] || micromamba create --yes --quiet --prefix "$folder" --channel conda-forge postgresql=$version
        servers+=(--server "$folder")
    done
    cargo run --release --bin pgloop --features \
        palloc-forms,list-cons,list-array,list-first-cell,list-sized,list-blocks,list-prealloc4,list-prealloc8,list-prealloc16,list-prealloc32,list-prealloc8-slowcopy \
        -- experiments --execute "${servers[@]}" --markdown --save target/experiments.json {{ ARGS }} > target/experiments.md
    mv target/experiments.md docs/experiments.md

# Record the built-in traces from PostgreSQL 18, installed in SERVER.
traces SERVER:
    for workload in select-only tpcb-like; do for mode in simple extended prepared; do \
        cargo run --features list-array -- postgres $workload --server {{ quote(SERVER) }} -M $mode \
            --record workloads/traces/$workload.$mode.json --keep 1 > /dev/null || exit; \
    done; done

# Time real patches to a tree of PostgreSQL 18 beside their twins in pgloop, and score the predictions. Takes --help.
scorecard SOURCE *ARGS:
    cargo build --release --features list-array,list-array-split,list-array-small
    tools/scorecard.py {{ quote(SOURCE) }} {{ ARGS }}
