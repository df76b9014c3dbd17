# List the recipes.
default:
    @just --list

# Regenerate the parser's keywords from the server that the PG* variables name.
keywords:
    tools/keywords.py
