/*
 * pgloop: loops statements through the front end of the server that loads it,
 * and records what a backend allocates. Builds against PostgreSQL 12 and later on Linux.
 *
 * stages.c   takes a statement through the stages; executes nothing
 * loop.c     pgloop.loop(): the timed loop
 * watch.c    sees every call of every memory context's methods
 * kinds.c    tells a context's kind and block sizes
 * record.c   notes those calls by call stack, and writes them to a file
 * stacks.c   pgloop.stacks(): the notes as rows
 * sites.c    tells list code and plumbing from the function that asked
 * entries.c  tells a whole transaction's stages apart
 * sample.c   samples the time that those stages take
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
	STAGE_PLAN,
	/* Only whole transactions have these. */
	STAGE_PLAN_CACHE,
	STAGE_PORTAL,
	STAGE_EXECUTE,
	STAGE_TRANSACTION,
	STAGE_PROTOCOL,
	STAGE_COUNT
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

typedef enum Operation
{
	OPERATION_ALLOC = 'a',
	OPERATION_REALLOC = 'r',
	OPERATION_FREE = 'f',
	OPERATION_RESET = 'x',
	OPERATION_DELETE = 'd',
	/* One of the last four is about to give memory back. */
	OPERATION_RELEASE = '-'
} Operation;

typedef struct Shape
{
	const char *kind;
	Size		first_block;
	Size		largest_block;
} Shape;

extern void pgloop_learn_kinds(void);
extern Shape pgloop_shape_of(MemoryContext context);

/* One call of a context's method, after it has returned. */
typedef struct Event
{
	Operation	operation;
	MemoryContext context;
	const char *context_name;
	Shape		shape;
	bool		is_zeroed;		/* by a flag; palloc0 shows in the call stack instead */
	void	   *chunk;			/* what was handed out, or NULL */
	void	   *former;			/* what was given back, or NULL */
	Size		size;			/* as requested */
	Size		space;			/* with the chunk's header and rounding */
	Size		held;			/* the context's blocks; 12 does not keep count */
} Event;

typedef void (*Observer) (const Event *event);

extern void pgloop_watch(Observer observer);

/* Of a deeper stack, the innermost frames are kept. */
#define MAX_DEPTH 256

typedef struct Stack
{
	void	   *frames[MAX_DEPTH];	/* innermost first, and ends at the first NULL */
	int			id;
	Stage		stage;
	struct Stack *seen_after;
	int64		pallocs;
	int64		bytes;
	List	   *list_lengths;
	bool		made_list_header;
} Stack;

extern void pgloop_start_recording(MemoryContext measured);
extern List *pgloop_stop_recording(void);

extern Stage pgloop_stage_of(void *const *frames, Stage before);
extern bool pgloop_is_waiting(void *const *frames);

/* Who asked for a palloc. */
typedef struct Site
{
	const char *function;
	const char *via;			/* the plumbing that it called, or NULL */
	const char *asker;			/* the plumbing that called palloc itself, or NULL */
	bool		by_list;		/* list code made the request itself */
} Site;

extern Site pgloop_site(const char **callers, int depth);

/* The name of an address that no symbol covers. */
#define UNNAMED "?"

/* NULL for the extension's own code. */
extern const char *pgloop_function_at(void *return_address);

/* NULL for anything but a named function of the server's own binary. */
extern const char *pgloop_server_function_at(void *return_address);

#endif
