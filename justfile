# List the recipes.
default:
    @just --list

# Regenerate the parser's keywords from the server that the PG* variables name.
keywords:
    tools/keywords.py

# Regenerate the built-in catalog and the extensions. BIN holds PostgreSQL 18 with pgvector; the default fetches conda-forge's.
catalog BIN="":
    python3 tools/with_server.py --bin {{ quote(BIN) }} python3 tools/generate_catalog.py
    python3 tools/with_server.py --bin {{ quote(BIN) }} python3 tools/generate_extensions.py

# Ask a throwaway server what the schema loader's test cases create.
schema-answers BIN="":
    python3 tools/with_server.py --bin {{ quote(BIN) }} python3 tools/schema_answers.py
