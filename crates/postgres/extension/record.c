/*
 * Notes the call stack of each event that the watch reports, and writes the events to a file.
 *
 * A line of the file is: operation, stack, context, chunk, former chunk, size,
 * space, what the context holds from malloc, its first and largest block, its
 * kind, and its name. A palloc that is zeroed by a flag has the operation z.
 */
#include "postgres.h"

#include <execinfo.h>
#include <fcntl.h>
#include <unistd.h>

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "pgloop.h"

PG_FUNCTION_INFO_V1(pgloop_trace_to);
PG_FUNCTION_INFO_V1(pgloop_record_all);

/* The latest allocation at an address. */
typedef struct Chunk
{
	void	   *address;		/* the hash key */
	Size		size;
	Stack	   *stack;
	bool		is_list_header;
	char		status;			/* the table's own */
} Chunk;

typedef struct StackEntry
{
	void	  **frames;			/* the hash key */
	Stack	   *stack;
	char		status;
} StackEntry;

static inline uint32
hash_addresses(void *const *addresses, int most)
{
	uint64		hash = 0;

	for (int i = 0; i < most && addresses[i] != NULL; i++)
		hash = (hash + (hash >> 32) + (uintptr_t) addresses[i]) * UINT64CONST(0x9e3779b97f4a7c15);
	return hash >> 32;
}

/*
 * Not dynahash: it keeps its context in a global, and a palloc that it makes for the
 * server's own table would come here and change that.
 */
#define SH_PREFIX chunks
#define SH_ELEMENT_TYPE Chunk
#define SH_KEY_TYPE void *
#define SH_KEY address
#define SH_HASH_KEY(table, key) hash_addresses(&(key), 1)
#define SH_EQUAL(table, left, right) ((left) == (right))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

#undef SH_EQUAL
#define SH_PREFIX stacks
#define SH_ELEMENT_TYPE StackEntry
#define SH_KEY_TYPE void **
#define SH_KEY frames
#define SH_HASH_KEY(table, key) hash_addresses(key, MAX_DEPTH)
#define SH_EQUAL(table, left, right) (memcmp(left, right, MAX_DEPTH * sizeof(void *)) == 0)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* A method is told only its context, so the notes have to be global. */
static struct
{
	MemoryContext notes;
	stacks_hash *by_frames;
	List	   *stacks;			/* in the order in which they were first seen */
	Stack	   *latest;
	int			next_id;
	MemoryContext measured;		/* the context whose lists are measured, if any */
	chunks_hash *chunks;		/* of that context */
	Chunk		unseen;			/* the last palloc, until its content has been looked at */
}			recorder;

static int	trace_file = -1;
static int64 trace_limit;

/* A chunk with a block of its own is never a list's header. */
static bool
has_list_tag(const Chunk *chunk)
{
	return chunk->size >= sizeof(List) && chunk->size <= ALLOCSET_SEPARATE_THRESHOLD &&
		(IsA(chunk->address, List) || IsA(chunk->address, IntList) || IsA(chunk->address, OidList));
}

/* By the next event a list header has been filled in, and has not yet grown or gone. */
static void
inspect_last_chunk(void)
{
	Chunk		chunk = recorder.unseen;
	Chunk	   *kept;

	recorder.unseen.address = NULL;
	if (chunk.address == NULL || !has_list_tag(&chunk))
		return;
#if PG_VERSION_NUM >= 130000
	/* An array of cells can start with an integer that looks like a tag. */
	if (((List *) chunk.address)->elements != ((List *) chunk.address)->initial_elements)
		return;
#endif
	chunk.stack->made_list_header = true;
	if ((kept = chunks_lookup(recorder.chunks, chunk.address)) != NULL)
		kept->is_list_header = true;
}

static Stack *
current_stack(void)
{
	void	   *frames[MAX_DEPTH] = {0};
	StackEntry *entry;
	bool		found;

	backtrace(frames, MAX_DEPTH);
	entry = stacks_insert(recorder.by_frames, frames, &found);
	if (!found)
	{
		MemoryContext outer = MemoryContextSwitchTo(recorder.notes);
		Stack	   *stack = entry->stack = palloc0(sizeof(Stack));

		entry->frames = memcpy(stack->frames, frames, sizeof(frames));
		stack->id = ++recorder.next_id;
		stack->seen_after = recorder.latest;
		recorder.stacks = lappend(recorder.stacks, stack);
		MemoryContextSwitchTo(outer);
	}
	return recorder.latest = entry->stack;
}

/* The reader empties the file between transactions. It takes one that has reached the limit for cut short. */
static bool
trace_is_full(void)
{
	return trace_file >= 0 && lseek(trace_file, 0, SEEK_END) >= trace_limit;
}

static void
write_event(const Event *event, int stack)
{
	char		line[384];
	int			length = snprintf(line, sizeof(line), "%c %d %zu %zu %zu %zu %zu %zu %zu %zu %s %.64s\n",
								  event->is_zeroed ? 'z' : event->operation, stack,
								  (size_t) event->context, (size_t) event->chunk, (size_t) event->former,
								  event->size, event->space, event->held, event->shape.first_block,
								  event->shape.largest_block, event->shape.kind, event->context_name);

	/* An error could not be raised safely here, and counts that lack events must not pass. */
	if (write(trace_file, line, length) != length)
		ereport(FATAL, (errmsg("could not write pgloop's trace: %m")));
}

static void
keep(Chunk chunk)
{
	bool		found;
	Chunk	   *kept = chunks_insert(recorder.chunks, chunk.address, &found);

	chunk.status = kept->status;
	*kept = chunk;
}

static void
note(const Event *event)
{
	int			saved_errno = errno;
	Stack	   *stack = NULL;

	inspect_last_chunk();
	if (!trace_is_full())
	{
		if (event->operation != OPERATION_RELEASE)
			stack = current_stack();
		if (event->former != NULL)
			chunks_delete(recorder.chunks, event->former);
		if (event->operation == OPERATION_ALLOC)
		{
			stack->pallocs++;
			stack->bytes += event->size;
			recorder.unseen = (Chunk) {event->chunk, event->size, stack, false};
			if (event->context == recorder.measured)
				keep(recorder.unseen);
		}
		if (trace_file >= 0)
			write_event(event, stack != NULL ? stack->id : 0);
	}
	errno = saved_errno;
}

/* Forgets the last recording, and starts one. The lists that are made in `measured`, which may be NULL, get lengths. */
void
pgloop_start_recording(MemoryContext measured)
{
	pgloop_watch(NULL);
	if (recorder.notes == NULL)
	{
		recorder.notes = AllocSetContextCreate(TopMemoryContext, "pgloop notes", ALLOCSET_DEFAULT_SIZES);
		MemoryContextAllowInCriticalSection(recorder.notes, true);
	}
	MemoryContextReset(recorder.notes);
	recorder.by_frames = stacks_create(recorder.notes, 256, NULL);
	recorder.chunks = chunks_create(recorder.notes, 256, NULL);
	recorder.stacks = NIL;
	recorder.latest = NULL;
	recorder.measured = measured;
	recorder.unseen.address = NULL;
	pgloop_watch(note);
}

/* Returns the stacks, which last until the next recording. */
List *
pgloop_stop_recording(void)
{
	chunks_iterator scan;
	Chunk	   *chunk;

	pgloop_watch(NULL);
	if (recorder.notes == NULL)
		return NIL;
	inspect_last_chunk();
	chunks_start_iterate(recorder.chunks, &scan);
	while ((chunk = chunks_iterate(recorder.chunks, &scan)) != NULL)
		if (chunk->is_list_header && has_list_tag(chunk))
			chunk->stack->list_lengths = lappend_int(chunk->stack->list_lengths, list_length(chunk->address));
	return recorder.stacks;
}

/* (path text, most_bytes bigint) */
Datum
pgloop_trace_to(PG_FUNCTION_ARGS)
{
	char	   *path = text_to_cstring(PG_GETARG_TEXT_PP(0));

	if (trace_file >= 0)
		close(trace_file);
	trace_limit = PG_GETARG_INT64(1);
	if ((trace_file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0)
		ereport(ERROR, (errcode_for_file_access(), errmsg("could not open \"%s\": %m", path)));
	PG_RETURN_VOID();
}

Datum
pgloop_record_all(PG_FUNCTION_ARGS)
{
	pgloop_start_recording(NULL);
	PG_RETURN_VOID();
}
