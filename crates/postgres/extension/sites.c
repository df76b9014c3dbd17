/* Tells list code and plumbing from the function that asked for the memory. */
#include "postgres.h"

#include <fnmatch.h>

#include "pgloop.h"

static const char *const allocators[] = {
	"palloc*", "repalloc*", "pfree", "MemoryContextAlloc*", "MemoryContextReset*", "MemoryContextDelete*", "newNode", NULL
};

static const char *const list_code[] = {
	"new_list", "new_head_cell", "new_tail_cell", "add_new_cell", "insert_new_cell", "enlarge_list",
	"lappend*", "lcons*", "list_*", NULL
};

/* Code that allocates on behalf of its caller. */
static const char *const helpers[] = {
	"bms_*", "make[A-Z]*", "copyObject*", "_copy*", "datumCopy", "pstrdup", "pnstrdup", "psprintf",
	"MemoryContextStrdup", "*StringInfo*", "expression_tree_mutator*", "query_tree_mutator*",
	"range_table_mutator*", "query_or_expression_tree_mutator*", NULL
};

static bool
is_among(const char *function, const char *const *patterns)
{
	for (; *patterns != NULL; patterns++)
		if (fnmatch(*patterns, function, 0) == 0)
			return true;
	return false;
}

static bool
is_unnamed(const char *function)
{
	return strcmp(function, UNNAMED) == 0;
}

/*
 * `callers` runs from the innermost frame outwards. A stripped server does not
 * name its static functions, so their requests go to the nearest one with a name.
 */
Site
pgloop_site(const char **callers, int depth)
{
	Site		site = {.function = "(top level)"};

	for (int i = 0; i < depth; i++)
	{
		bool		in_list_code;

		if (is_unnamed(callers[i]) || is_among(callers[i], allocators))
			continue;
		in_list_code = is_among(callers[i], list_code);
		if (!in_list_code && !is_among(callers[i], helpers))
		{
			site.function = callers[i];
			break;
		}
		if (site.via == NULL)
		{
			site.by_list = in_list_code;
			site.asker = callers[i];
		}
		site.via = callers[i];
	}
	return site;
}
