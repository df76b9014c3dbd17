/* A recording's call stacks as rows: those of one statement's stages, or of all that the backend did. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "pgloop.h"

PG_FUNCTION_INFO_V1(pgloop_record_statement);
PG_FUNCTION_INFO_V1(pgloop_recorded);

/* Runs that fill the caches before the one that is counted. */
#define WARM_UP_RUNS 2

/* Names the frames between the watch and the extension's own call, innermost first, and returns their number. */
static int
name_callers(const Stack *stack, const char **callers)
{
	int			depth = 0;

	for (int frame = 0; frame < MAX_DEPTH && stack->frames[frame] != NULL; frame++)
	{
		const char *name = pgloop_function_at(stack->frames[frame]);

		if (name != NULL)
			callers[depth++] = name;
		else if (depth > 0)
			break;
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
site_of(const Stack *stack, const char **callers, int depth)
{
	Site		site = pgloop_site(callers, depth);

	if (is_copied_list(stack, callers, depth))
		site.by_list = true;
	else if (is_copied_element(stack, callers, depth))
		site.by_list = false;
	return site;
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
add_row(ReturnSetInfo *result, const Stack *stack)
{
	const char *callers[MAX_DEPTH];
	int			depth = name_callers(stack, callers);
	Site		site = site_of(stack, callers, depth);
	bool		nulls[10] = {false};
	Datum		values[10] = {
		CStringGetTextDatum(pgloop_stage_name(stack->stage)),
		CStringGetTextDatum(site.function),
		CStringGetTextDatum(site.via ? site.via : ""),
		Int64GetDatum(stack->pallocs),
		Int64GetDatum(site.by_list ? stack->pallocs : 0),
		Int64GetDatum(stack->bytes),
		integer_array(site.by_list ? stack->list_lengths : NIL),
		text_array(callers, depth),
		Int32GetDatum(stack->id),
		CStringGetTextDatum(site.asker ? site.asker : site.function),
	};

	CHECK_FOR_INTERRUPTS();
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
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

static List *
record_stage(Statement *statement, Stage stage, MemoryContext context)
{
	MemoryContext outer = CurrentMemoryContext;

	pgloop_start_recording(context);
	PG_TRY();
	{
		MemoryContextSwitchTo(context);
		pgloop_run_stage(statement, stage);
	}
	PG_CATCH();
	{
		pgloop_watch(NULL);
		PG_RE_THROW();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(outer);
	return pgloop_stop_recording();
}

/* (statement text, through text) -> a row for each stage and call stack */
Datum
pgloop_record_statement(PG_FUNCTION_ARGS)
{
	Stage		last = pgloop_stage_named(text_to_cstring(PG_GETARG_TEXT_PP(1)));
	ReturnSetInfo *result = begin_result(fcinfo);
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "pgloop statement", ALLOCSET_DEFAULT_SIZES);
	Statement	statement = pgloop_statement(text_to_cstring(PG_GETARG_TEXT_PP(0)), last, context);

	for (int run = 0; run < WARM_UP_RUNS; run++)
		pgloop_run_through(&statement, last, context);
	for (Stage stage = STAGE_PARSE; stage <= last; stage++)
	{
		List	   *stacks = record_stage(&statement, stage, context);
		ListCell   *cell;

		foreach(cell, stacks)
		{
			((Stack *) lfirst(cell))->stage = stage;
			add_row(result, lfirst(cell));
		}
	}
	MemoryContextDelete(context);
	return (Datum) 0;
}

/* Ends what pgloop.record_all() started. -> a row for each call stack */
Datum
pgloop_recorded(PG_FUNCTION_ARGS)
{
	List	   *stacks = pgloop_stop_recording();
	ReturnSetInfo *result = begin_result(fcinfo);
	ListCell   *cell;

	foreach(cell, stacks)
	{
		Stack	   *stack = lfirst(cell);

		stack->stage = pgloop_stage_of(stack->frames, stack->seen_after ? stack->seen_after->stage : STAGE_PROTOCOL);
		add_row(result, stack);
	}
	return (Datum) 0;
}
