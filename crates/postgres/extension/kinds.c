/*
 * A context's kind and block sizes.
 *
 * Each kind keeps its sizes in a private struct, which differs between versions and may be patched.
 * So a context is made with sizes that nothing else has, and they are looked for in it.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "pgloop.h"

#define ODD_FIRST 3080
#define ODD_LARGEST 1263616
#define FARTHEST 512

typedef struct Kind
{
	NodeTag		tag;
	const char *name;
	Size		first_at;
	Size		largest_at;
} Kind;

static Kind kinds[4];
static int	kind_count;

static uint32
word_at(MemoryContext context, Size offset)
{
	uint32		word;

	memcpy(&word, (char *) context + offset, sizeof(word));
	return word;
}

/* 0 if it is not there. */
static Size
offset_of(MemoryContext context, uint32 size)
{
	for (Size offset = sizeof(MemoryContextData); offset < FARTHEST; offset += sizeof(uint32))
		if (word_at(context, offset) == size)
			return offset;
	return 0;
}

static void
learn(const char *name, MemoryContext sample, uint32 largest)
{
	kinds[kind_count++] = (Kind) {nodeTag(sample), name, offset_of(sample, ODD_FIRST), offset_of(sample, largest)};
	MemoryContextDelete(sample);
}

void
pgloop_learn_kinds(void)
{
	MemoryContext parent = CurrentMemoryContext;

	learn("aset", AllocSetContextCreate(parent, "pgloop kind", 0, ODD_FIRST, ODD_LARGEST), ODD_LARGEST);
	learn("slab", SlabContextCreate(parent, "pgloop kind", ODD_FIRST, 64), ODD_FIRST);
#if PG_VERSION_NUM >= 150000
	learn("generation", GenerationContextCreate(parent, "pgloop kind", 0, ODD_FIRST, ODD_LARGEST), ODD_LARGEST);
#else
	learn("generation", GenerationContextCreate(parent, "pgloop kind", ODD_FIRST), ODD_FIRST);
#endif
#if PG_VERSION_NUM >= 170000
	learn("bump", BumpContextCreate(parent, "pgloop kind", 0, ODD_FIRST, ODD_LARGEST), ODD_LARGEST);
#endif
}

/* A kind that a patch adds, or whose sizes were not found, is given as an AllocSet of the default sizes. */
Shape
pgloop_shape_of(MemoryContext context)
{
	for (Kind *kind = kinds; kind < kinds + kind_count; kind++)
		if (kind->tag == nodeTag(context) && kind->first_at != 0 && kind->largest_at != 0)
			return (Shape) {kind->name, word_at(context, kind->first_at), word_at(context, kind->largest_at)};
	return (Shape) {"aset", ALLOCSET_DEFAULT_INITSIZE, ALLOCSET_DEFAULT_MAXSIZE};
}
