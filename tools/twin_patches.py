"""Patches to PostgreSQL 18, each the exact twin of one of pgloop's designs. They only add lines, beside ones that they name."""

import difflib
import sys
from dataclasses import dataclass
from pathlib import Path

ASET = "src/backend/utils/mmgr/aset.c"
CONTEXTS = "src/backend/utils/mmgr/mcxt.c"
LISTS = "src/backend/nodes/list.c"
PARSER = "src/backend/parser/parser.c"


@dataclass(frozen=True)
class Addition:
    """`code` goes `offset` lines below the start of the one line of `file` that has `anchor`."""

    file: str
    anchor: str
    offset: int
    code: str


@dataclass(frozen=True)
class Twin:
    name: str
    flag: str
    baseline: str
    value: str
    additions: list[Addition]

    def write(self, tree: Path, folder: Path) -> Path:
        patch = ""
        for file in sorted({addition.file for addition in self.additions}):
            before = (tree / file).read_text().splitlines(keepends=True)
            after = before.copy()
            for addition in (addition for addition in self.additions if addition.file == file):
                places = [at for at, line in enumerate(after) if addition.anchor in line]
                if len(places) != 1:
                    sys.exit(f"{tree / file}: {len(places)} lines have {addition.anchor!r}; is this PostgreSQL 18?")
                at = places[0] + addition.offset
                after[at:at] = [f"{line}\n" for line in addition.code.strip().splitlines()]
            patch += "".join(difflib.unified_diff(before, after, f"a/{file}", f"b/{file}"))
        path = folder / f"{self.flag.lstrip('-')}-{self.value}.patch"
        path.write_text(patch)
        return path


def extra_pallocs(count: int) -> Twin:
    code = f"""
    {{
        static MemoryContext extra;
        MemoryContext outer;

        if (extra == NULL)
            extra = AllocSetContextCreate(TopMemoryContext, "extra", ALLOCSET_DEFAULT_SIZES);
        outer = MemoryContextSwitchTo(extra);
        for (int i = 0; i < {count}; i++)
            memset(palloc(32), 0, 32);
        MemoryContextSwitchTo(outer);
        MemoryContextReset(extra);
    }}"""
    additions = [
        Addition(PARSER, '#include "postgres.h"', 1, '#include "utils/memutils.h"'),
        Addition(PARSER, "yyscanner = scanner_init(", 0, code),
    ]
    return Twin(f"{count} more pallocs", "--extra-pallocs", "0", str(count), additions)


def chunk_limit(size: int) -> Twin:
    code = f"set->allocChunkLimit = Min(set->allocChunkLimit, {size});"
    additions = [Addition(ASET, "set->allocChunkLimit >>= 1;", 1, code)]
    return Twin(f"A chunk limit of {size:,} bytes", "--chunk-limit", "8192", str(size), additions)


def first_block(size: int) -> Twin:
    code = f"if (freeListIndex == 0) {{ initBlockSize = {size}; maxBlockSize = Max(maxBlockSize, {size}); }}"
    additions = [Addition(ASET, "\t\tfreeListIndex = -1;", 1, code)]
    return Twin(f"A first block of {size / 1024:g} kB", "--first-block", "8192", str(size), additions)


def max_block(size: int) -> Twin:
    code = f"if (maxBlockSize == ALLOCSET_DEFAULT_MAXSIZE) maxBlockSize = Max(initBlockSize, {size});"
    additions = [Addition(ASET, "\t\tfreeListIndex = -1;", 1, code)]
    return Twin(f"Blocks of at most {size / 1024:g} kB", "--max-block", str(8 << 20), str(size), additions)


def split_cells() -> Twin:
    code = """
    newlist = palloc(offsetof(List, initial_elements));
    newlist->elements = palloc(max_size * sizeof(ListCell));
    newlist->type = type;
    newlist->max_length = max_size;
    newlist->length = min_size;
    return newlist;"""
    additions = [Addition(LISTS, "newlist = (List *) palloc(offsetof(", 0, code)]
    return Twin("Cells in a second palloc", "--list", "array", "array-split", additions)


def small_list() -> Twin:
    additions = [Addition(LISTS, "max_size -= LIST_HEADER_OVERHEAD;", 1, "if (min_size == 1) max_size = 1;")]
    return Twin("Room for one cell", "--list", "array", "array-small", additions)


NOFREE_PROTOTYPES = """
extern void *nofree_alloc(MemoryContext context, Size size, int flags);
extern void nofree_free(void *chunk);
extern void *nofree_realloc(void *chunk, Size size, int flags);
extern Size nofree_space(void *chunk);"""

# A chunk's header has its size, and an unused kind of context, so that pfree finds these functions.
NOFREE_FUNCTIONS = """
static pg_noinline void *
nofree_alloc_in_new_block(AllocSet set, Size size, int flags)
{
    char *first;

    set->blocks->freeptr = set->blocks->endptr;
    first = AllocSetAllocFromNewBlock(&set->header, size, flags, AllocSetFreeIndex(size));
    set->blocks->freeptr = first - ALLOC_CHUNKHDRSZ;
    return nofree_alloc(&set->header, size, flags);
}

void *
nofree_alloc(MemoryContext context, Size size, int flags)
{
    AllocSet set = (AllocSet) context;
    AllocBlock block = set->blocks;
    char *start = block->freeptr;

    if (size > set->allocChunkLimit)
        return AllocSetAllocLarge(context, size, flags);
    size = MAXALIGN(size);
    if (unlikely(block->endptr - start < size + ALLOC_CHUNKHDRSZ))
        return nofree_alloc_in_new_block(set, size, flags);
    block->freeptr = start + size + ALLOC_CHUNKHDRSZ;
    MemoryChunkSetHdrMask((MemoryChunk *) start, block, size, MCTX_8_UNUSED_ID);
    return start + ALLOC_CHUNKHDRSZ;
}

void
nofree_free(void *chunk)
{
}

Size
nofree_space(void *chunk)
{
    return MemoryChunkGetValue(PointerGetMemoryChunk(chunk)) + ALLOC_CHUNKHDRSZ;
}

void *
nofree_realloc(void *chunk, Size size, int flags)
{
    Size room = nofree_space(chunk) - ALLOC_CHUNKHDRSZ;

    return size <= room ? chunk : memcpy(nofree_alloc(AllocSetGetChunkContext(chunk), size, flags), chunk, room);
}"""

NOFREE_METHODS = """
[MCTX_8_UNUSED_ID] = {
    .alloc = nofree_alloc, .free_p = nofree_free, .realloc = nofree_realloc, .get_chunk_space = nofree_space,
    .reset = AllocSetReset, .delete_context = AllocSetDelete, .get_chunk_context = AllocSetGetChunkContext,
    .is_empty = AllocSetIsEmpty, .stats = AllocSetStats,
},"""

NOFREE_CHOICE = """
if ((name[0] == 'M' && strcmp(name, "MessageContext") == 0) || (name[0] == 'p' && strcmp(name, "pgloop statement") == 0))
    method_id = MCTX_8_UNUSED_ID;"""


def no_free_lists() -> Twin:
    additions = [
        Addition(ASET, " * AllocSetStats", -1, NOFREE_PROTOTYPES + NOFREE_FUNCTIONS),
        Addition(CONTEXTS, "#define BOGUS_MCTX(", 0, NOFREE_PROTOTYPES),
        Addition(CONTEXTS, "BOGUS_MCTX(MCTX_15_RESERVED_WIPEDMEM_ID)", 0, NOFREE_METHODS),
        Addition(CONTEXTS, "node->methods = &mcxt_methods[method_id];", 0, NOFREE_CHOICE),
    ]
    return Twin("No free lists", "--alloc", "aset", "aset-nofree", additions)
