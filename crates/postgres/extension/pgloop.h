/*
 * pgloop: loops statements through the front end of the server that loads it,
 * and records what they allocate. Builds against PostgreSQL 12 to 18 on Linux.
 *
 * stages.c   takes a statement through the stages; executes nothing
 * loop.c     pgloop.loop(): the timed loop
 * record.c   pgloop.stacks(): every palloc, by stage and call stack
 * sites.c    tells list code and plumbing from the function that asked
 * symbols.c  names code addresses
 */
#ifndef PGLOOP_H
#define PGLOOP_H

#include "nodes/pg_list.h"

typedef enum Stage
{
	STAGE_PARSE,
	STAGE_ANALYZE,
	STAGE_REWRITE,
	STAGE_PLAN
} Stage;

/* What the stages so far have made of one command. */
typedef struct Command
{
	struct RawStmt *raw;
	struct Query *query;
	List	   *rewritten;
} Command;

/* What a client sends in one message: nearly always one command. */
typedef struct Statement
{
	const char *sql;
	bool		has_parameters;
	int			command_count;
	Command    *commands;		/* outside the watched context, so that it is not counted */
} Statement;

extern Stage pgloop_stage_named(const char *name);
extern const char *pgloop_stage_name(Stage stage);
extern Statement pgloop_statement(const char *sql, Stage last, MemoryContext context);
extern void pgloop_run_stage(Statement *statement, Stage stage);
extern void pgloop_run_through(Statement *statement, Stage last, MemoryContext context);

/* Who asked for a palloc. */
typedef struct Site
{
	const char *function;
	const char *via;			/* the plumbing that it called, or NULL */
	bool		by_list;		/* list code made the request itself */
} Site;

extern Site pgloop_site(const char **callers, int depth);

/* The name of an address that no symbol covers. */
#define UNNAMED "?"

/* NULL for the extension's own code. */
extern const char *pgloop_function_at(void *return_address);

#endif
