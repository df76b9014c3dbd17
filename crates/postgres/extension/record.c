/*
 * pgloop.stacks(): every palloc in the statement's context, by stage and call stack.
 *
 * The context gets a copy of its own method table in which `alloc` takes notes.
 * Other contexts (the caches, the planner's scratch space) are not watched, and
 * neither is repalloc, which does not go through `alloc`.
 */
#include "postgres.h"

#include <execinfo.h>

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "pgloop.h"

PG_FUNCTION_INFO_V1(pgloop_stacks);

/* Of a deeper stack, the innermost frames are kept. */
#define MAX_DEPTH 96

/* Runs that fill the caches before the one that is counted. */
#define WARM_UP_RUNS 2

typedef struct Stack
{
	void	   *frames[MAX_DEPTH];	/* the hash key; ends at the first NULL */
	int64		pallocs;
	int64		bytes;
	List	   *list_lengths;
	bool		made_list_header;
} Stack;

/* The latest allocation at an address. */
typedef struct Chunk
{
	void	   *address;		/* the hash key */
	Size		size;
	Stack	   *stack;
	bool		is_list_header;
} Chunk;

/* A method is told only its context, so the notes have to be global. */
static struct
{
	const MemoryContextMethods *real;
	MemoryContextMethods recording;
	HTAB	   *stacks;
	HTAB	   *chunks;
	Chunk	   *previous;
}			recorder;

/*
 * A freed list must not be taken for a live one. From 16 on pfree bypasses the
 * context's table, but then the freelist's link overwrites the tag; and a chunk
 * with a block of its own may have gone back to malloc, so it cannot be read.
 */
static bool
has_list_tag(const Chunk *chunk)
{
	return chunk->size >= sizeof(List) && chunk->size <= ALLOCSET_SEPARATE_THRESHOLD &&
		(IsA(chunk->address, List) || IsA(chunk->address, IntList) || IsA(chunk->address, OidList));
}

/* By the next palloc a list header has been filled in, and has not yet grown. */
static void
inspect_previous_chunk(void)
{
	Chunk	   *chunk = recorder.previous;

	if (chunk == NULL || !has_list_tag(chunk))
		return;
#if PG_VERSION_NUM >= 130000
	/* An array of cells can start with an integer that looks like a tag. */
	if (((List *) chunk->address)->elements != ((List *) chunk->address)->initial_elements)
		return;
#endif
	chunk->is_list_header = true;
	chunk->stack->made_list_header = true;
}

/* Inlined, so that the first frame is always the recording method's. */
static pg_attribute_always_inline void *
note(void *address, Size size)
{
	void	   *frames[1 + MAX_DEPTH] = {0};
	Stack	   *stack;
	Chunk	   *chunk;
	bool		found;

	if (address == NULL)
		return NULL;
	inspect_previous_chunk();
	backtrace(frames, lengthof(frames));
	stack = hash_search(recorder.stacks, frames + 1, HASH_ENTER, &found);
	if (!found)
		memset(&stack->pallocs, 0, sizeof(Stack) - offsetof(Stack, pallocs));
	stack->pallocs++;
	stack->bytes += size;

	chunk = hash_search(recorder.chunks, &address, HASH_ENTER, NULL);
	chunk->size = size;
	chunk->stack = stack;

	chunk->is_list_header = false;
	recorder.previous = chunk;
	return address;
}

#if PG_VERSION_NUM >= 170000
static void *
recording_alloc(MemoryContext context, Size size, int flags)
{
	return note(recorder.real->alloc(context, size, flags), size);
}
#else
static void *
recording_alloc(MemoryContext context, Size size)
{
	return note(recorder.real->alloc(context, size), size);
}
#endif

#if PG_VERSION_NUM < 160000
static void
recording_free(MemoryContext context, void *address)
{
	Chunk	   *chunk = hash_search(recorder.chunks, &address, HASH_FIND, NULL);

	if (chunk != NULL)
		chunk->size = 0;
	recorder.real->free_p(context, address);
}
#endif

static HTAB *
new_table(const char *name, Size key_size, Size entry_size)
{
	HASHCTL		options = {.keysize = key_size,.entrysize = entry_size,.hcxt = CurrentMemoryContext};

	return hash_create(name, 1024, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

static void
record_stage(Statement *statement, Stage stage, MemoryContext context)
{
	MemoryContext outer = CurrentMemoryContext;

	recorder.stacks = new_table("pgloop stacks", offsetof(Stack, pallocs), sizeof(Stack));
	recorder.chunks = new_table("pgloop chunks", sizeof(void *), sizeof(Chunk));
	recorder.previous = NULL;
	recorder.real = context->methods;
	recorder.recording = *context->methods;
	recorder.recording.alloc = recording_alloc;
#if PG_VERSION_NUM < 160000
	recorder.recording.free_p = recording_free;
#endif

	/* The server recycles contexts, so an error must not leave the table in place. */
	PG_TRY();
	{
		context->methods = &recorder.recording;
		MemoryContextSwitchTo(context);
		pgloop_run_stage(statement, stage);
	}
	PG_CATCH();
	{
		context->methods = recorder.real;
		PG_RE_THROW();
	}
	PG_END_TRY();
	context->methods = recorder.real;
	MemoryContextSwitchTo(outer);
}

/* Names the frames inside the stage, innermost first, and returns their number. */
static int
name_callers(const Stack *stack, const char **callers)
{
	int			depth = 0;

	while (depth < MAX_DEPTH && stack->frames[depth] != NULL)
	{
		const char *name = pgloop_function_at(stack->frames[depth]);

		if (name == NULL)
			break;
		callers[depth++] = name;
	}
	return depth;
}

/*
 * Up to 12, copyObject builds lists without calling list code. Nodes come from
 * makeNode, so what it takes from plain palloc at the size of a cell is a cell.
 */
static bool
is_copied_list(const Stack *stack, const char **callers, int depth)
{
#if PG_VERSION_NUM < 130000
	if (depth >= 2 && (strcmp(callers[1], "copyObjectImpl") == 0 || strcmp(callers[1], "_copyList") == 0))
		return stack->made_list_header ||
			(strcmp(callers[0], "palloc") == 0 && stack->bytes == stack->pallocs * sizeof(ListCell));
#endif
	return false;
}

/*
 * Below list_copy_deep, a function without a name is either the one that makes
 * the list or one that copies an element.
 */
static bool
is_copied_element(const Stack *stack, const char **callers, int depth)
{
	int			named = 1;

	while (named < depth && strcmp(callers[named], UNNAMED) == 0)
		named++;
	return named > 1 && named < depth && strcmp(callers[named], "list_copy_deep") == 0 &&
		!stack->made_list_header;
}

static Site
site_of(const Stack *stack)
{
	const char *callers[MAX_DEPTH];
	int			depth = name_callers(stack, callers);
	Site		site = pgloop_site(callers, depth);

	if (is_copied_list(stack, callers, depth))
		site.by_list = true;
	else if (is_copied_element(stack, callers, depth))
		site.by_list = false;
	return site;
}

static void
measure_lists(void)
{
	HASH_SEQ_STATUS scan;
	Chunk	   *chunk;

	inspect_previous_chunk();
	hash_seq_init(&scan, recorder.chunks);
	while ((chunk = hash_seq_search(&scan)) != NULL)
		if (chunk->is_list_header && has_list_tag(chunk) && site_of(chunk->stack).by_list)
			chunk->stack->list_lengths =
				lappend_int(chunk->stack->list_lengths, list_length(chunk->address));
}

static Datum
integer_array(const List *integers)
{
	Datum	   *items = palloc(list_length(integers) * sizeof(Datum));
	int			count = 0;
	ListCell   *cell;

	foreach(cell, integers)
		items[count++] = Int32GetDatum(lfirst_int(cell));
	return PointerGetDatum(construct_array(items, count, INT4OID, sizeof(int32), true, 'i'));
}

static Datum
text_array(const char **texts, int count)
{
	Datum	   *items = palloc(count * sizeof(Datum));

	for (int i = 0; i < count; i++)
		items[i] = CStringGetTextDatum(texts[i]);
	return PointerGetDatum(construct_array(items, count, TEXTOID, -1, false, 'i'));
}

static void
add_row(ReturnSetInfo *result, Stage stage, const Stack *stack)
{
	const char *callers[MAX_DEPTH];
	int			depth = name_callers(stack, callers);
	Site		site = site_of(stack);
	bool		nulls[8] = {false};
	Datum		values[8] = {
		CStringGetTextDatum(pgloop_stage_name(stage)),
		CStringGetTextDatum(site.function),
		CStringGetTextDatum(site.via ? site.via : ""),
		Int64GetDatum(stack->pallocs),
		Int64GetDatum(site.by_list ? stack->pallocs : 0),
		Int64GetDatum(stack->bytes),
		integer_array(stack->list_lengths),
		text_array(callers, depth),
	};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static void
add_rows(ReturnSetInfo *result, Stage stage)
{
	HASH_SEQ_STATUS scan;
	Stack	   *stack;

	hash_seq_init(&scan, recorder.stacks);
	while ((stack = hash_seq_search(&scan)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		add_row(result, stage, stack);
	}
}

static ReturnSetInfo *
begin_result(FunctionCallInfo fcinfo)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	MemoryContext outer;

	if (result == NULL || !IsA(result, ReturnSetInfo) || !(result->allowedModes & SFRM_Materialize))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("call this function in a FROM clause")));
	outer = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);
	get_call_result_type(fcinfo, NULL, &result->setDesc);
	result->returnMode = SFRM_Materialize;
	result->setResult = tuplestore_begin_heap(true, false, work_mem);
	MemoryContextSwitchTo(outer);
	return result;
}

/* (statement text, through text) -> a row for each stage and call stack */
Datum
pgloop_stacks(PG_FUNCTION_ARGS)
{
	Stage		last = pgloop_stage_named(text_to_cstring(PG_GETARG_TEXT_PP(1)));
	ReturnSetInfo *result = begin_result(fcinfo);
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "pgloop statement", ALLOCSET_DEFAULT_SIZES);
	Statement	statement = pgloop_statement(text_to_cstring(PG_GETARG_TEXT_PP(0)), last, context);

	for (int run = 0; run < WARM_UP_RUNS; run++)
		pgloop_run_through(&statement, last, context);
	for (Stage stage = STAGE_PARSE; stage <= last; stage++)
	{
		record_stage(&statement, stage, context);
		measure_lists();
		add_rows(result, stage);
		hash_destroy(recorder.stacks);
		hash_destroy(recorder.chunks);
	}
	MemoryContextDelete(context);
	return (Datum) 0;
}
