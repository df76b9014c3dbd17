/*
 * Sees what the backend asks of every memory context.
 *
 * All contexts of one kind share a read-only table of methods. While the watch
 * is on, each table's entries are replaced by ones that report and call the real.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <unistd.h>

#include "utils/memutils.h"
#if PG_VERSION_NUM >= 160000
#include "utils/memutils_internal.h"
#endif

#include "pgloop.h"

/* From 17 on, the methods that allocate take flags. From 16 on, a chunk's methods find its context themselves. */
#if PG_VERSION_NUM >= 170000
#define AND_FLAGS_PARAMETER , int flags
#define AND_FLAGS , flags
#define IS_ZEROED ((flags & MCXT_ALLOC_ZERO) != 0)
#else
#define AND_FLAGS_PARAMETER
#define AND_FLAGS
#define IS_ZEROED false
#endif
#if PG_VERSION_NUM >= 160000
#define CHUNK_PARAMETERS void *chunk
#define CHUNK chunk
#define OWNER GetMemoryChunkContext(chunk)
#else
#define CHUNK_PARAMETERS MemoryContext context, void *chunk
#define CHUNK context, chunk
#define OWNER context
#endif

#define MAX_TABLES 64

typedef struct Table
{
	MemoryContextMethods *shared;
	MemoryContextMethods real;
} Table;

static Table tables[MAX_TABLES];
static int	table_count;

/* NULL while the watch is off, and while the observer runs, so that its own notes are not seen. */
static Observer observer;

static const MemoryContextMethods *
real_methods(MemoryContext context)
{
	Table	   *table = tables;

	while (table->shared != context->methods)
		table++;
	return &table->real;
}

/* What a chunk takes, with its header and rounding. */
static Size
space_of(MemoryContext context, void *chunk, Size requested)
{
#if PG_VERSION_NUM >= 170000
	/* A bump context's chunks have no header to ask. */
	if (IsA(context, BumpContext))
		return MAXALIGN(requested);
#endif
	return context->methods->get_chunk_space(CHUNK);
}

static Event
event_in(MemoryContext context, Operation operation)
{
	Event		event = {.operation = operation,.context = context,.context_name = context->name};

	event.shape = pgloop_shape_of(context);
#if PG_VERSION_NUM >= 130000
	event.held = context->mem_allocated;
#endif
	return event;
}

static void
report(Event event)
{
	Observer	current = observer;

	if (current == NULL)
		return;
	observer = NULL;
	current(&event);
	observer = current;
}

static void *
report_chunk(Event event, void *chunk, Size size, void *former)
{
	if (chunk != NULL && observer != NULL)
	{
		event.chunk = chunk;
		event.former = former;
		event.size = size;
		event.space = space_of(event.context, chunk, size);
		report(event);
	}
	return chunk;
}

static void *
watched_alloc(MemoryContext context, Size size AND_FLAGS_PARAMETER)
{
	void	   *chunk = real_methods(context)->alloc(context, size AND_FLAGS);
	Event		event = event_in(context, OPERATION_ALLOC);

	event.is_zeroed = IS_ZEROED;
	return report_chunk(event, chunk, size, NULL);
}

static void *
watched_realloc(CHUNK_PARAMETERS, Size size AND_FLAGS_PARAMETER)
{
	MemoryContext owner = OWNER;
	void	   *moved;

	report(event_in(owner, OPERATION_RELEASE));
	moved = real_methods(owner)->realloc(CHUNK, size AND_FLAGS);
	return report_chunk(event_in(owner, OPERATION_REALLOC), moved, size, chunk);
}

static void
watched_free(CHUNK_PARAMETERS)
{
	MemoryContext owner = OWNER;
	Event		event;

	report(event_in(owner, OPERATION_RELEASE));
	real_methods(owner)->free_p(CHUNK);
	event = event_in(owner, OPERATION_FREE);
	event.former = chunk;
	report(event);
}

static void
watched_reset(MemoryContext context)
{
	report(event_in(context, OPERATION_RELEASE));
	real_methods(context)->reset(context);
	report(event_in(context, OPERATION_RESET));
}

static void
watched_delete(MemoryContext context)
{
	Event		event = event_in(context, OPERATION_DELETE);

	report(event_in(context, OPERATION_RELEASE));
	real_methods(context)->delete_context(context);
	event.held = 0;
	report(event);
}

static void
add_table(const MemoryContextMethods *shared)
{
	uintptr_t	page = (uintptr_t) shared & -(uintptr_t) sysconf(_SC_PAGESIZE);

	/* The entries that only tag a kind of chunk have no contexts. */
	if (shared->alloc == NULL || table_count == MAX_TABLES)
		return;
	if (mprotect((void *) page, (uintptr_t) (shared + 1) - page, PROT_READ | PROT_WRITE) != 0)
		ereport(ERROR, (errmsg("could not make the memory contexts' methods writable: %m")));
	tables[table_count++] = (Table) {(MemoryContextMethods *) shared, *shared};
}

static void
find_tables(void)
{
#if PG_VERSION_NUM >= 160000
	/* They are one array, so this also finds a kind of context that a patch adds. */
	const MemoryContextMethods *all = TopMemoryContext->methods - MCTX_ASET_ID;

	for (int id = 0; id < 1 << MEMORY_CONTEXT_METHODID_BITS; id++)
		add_table(&all[id]);
#else
	MemoryContext parent = AllocSetContextCreate(CurrentMemoryContext, "pgloop kinds", ALLOCSET_SMALL_SIZES);

	add_table(parent->methods);
	add_table(SlabContextCreate(parent, "pgloop slab", SLAB_DEFAULT_BLOCK_SIZE, 64)->methods);
#if PG_VERSION_NUM >= 150000
	add_table(GenerationContextCreate(parent, "pgloop generation", ALLOCSET_SMALL_SIZES)->methods);
#else
	add_table(GenerationContextCreate(parent, "pgloop generation", ALLOCSET_SMALL_MAXSIZE)->methods);
#endif
	MemoryContextDelete(parent);
#endif
}

/* With NULL, the server's own methods are back in place. */
void
pgloop_watch(Observer new_observer)
{
	if (table_count == 0)
	{
		pgloop_learn_kinds();
		find_tables();
	}
	for (Table *table = tables; table < tables + table_count; table++)
	{
		*table->shared = table->real;
		if (new_observer == NULL)
			continue;
		table->shared->alloc = watched_alloc;
		table->shared->realloc = watched_realloc;
		table->shared->free_p = watched_free;
		table->shared->reset = watched_reset;
		table->shared->delete_context = watched_delete;
	}
	observer = new_observer;
}
