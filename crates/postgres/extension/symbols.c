/*
 * Names code addresses. dladdr() knows only exported functions, and most of the
 * planner is static, so this reads the symbol tables of the server's binary and its modules.
 */
#include "postgres.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pgloop.h"

PG_FUNCTION_INFO_V1(pgloop_is_stripped);

typedef struct Function
{
	uintptr_t	start;
	uintptr_t	end;
	const char *name;
} Function;

/* The program or a library. Each is read once for each backend. */
typedef struct Binary
{
	uintptr_t	base;
	Function   *functions;		/* sorted by address; NULL if it could not be read */
	size_t		function_count;
	bool		is_stripped;
	struct Binary *next;
} Binary;

static Binary *server;
static Binary *libraries;

/* The first object that the loader reports is the program. */
static int
note_load_address(struct dl_phdr_info *object, size_t size, void *address)
{
	*(uintptr_t *) address = object->dlpi_addr;
	return 1;
}

/* NULL if it cannot be read. */
static char *
map_binary(const char *path, size_t *size)
{
	int			file = open(path, O_RDONLY);
	struct stat status;
	char	   *image = MAP_FAILED;

	if (file >= 0 && fstat(file, &status) == 0)
		image = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	if (file >= 0)
		close(file);
	if (image == MAP_FAILED)
		return NULL;
	*size = status.st_size;
	return image;
}

/* The full symbol table or, in a stripped binary, that of the exported symbols. NULL if it has neither. */
static const ElfW(Shdr) *
best_symbol_table(const ElfW(Shdr) * sections, int count)
{
	const		ElfW(Shdr) * best = NULL;

	for (int i = 0; i < count; i++)
		if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && best == NULL))
			best = &sections[i];
	return best;
}

static int
by_start(const void *left, const void *right)
{
	uintptr_t	a = ((const Function *) left)->start;
	uintptr_t	b = ((const Function *) right)->start;

	return (a > b) - (a < b);
}

static void
read_functions(Binary *binary, const char *image)
{
	const		ElfW(Ehdr) * header = (const void *) image;
	const		ElfW(Shdr) * sections = (const void *) (image + header->e_shoff);
	const		ElfW(Shdr) * table = best_symbol_table(sections, header->e_shnum);
	const		ElfW(Sym) * symbols;
	const char *names;
	size_t		symbol_count;
	Function   *found;
	size_t		count = 0;

	if (table == NULL)
		return;
	symbols = (const void *) (image + table->sh_offset);
	names = image + sections[table->sh_link].sh_offset;
	symbol_count = table->sh_size / sizeof(*symbols);
	found = palloc(symbol_count * sizeof(Function));
	for (size_t i = 0; i < symbol_count; i++)
	{
		const char *name = names + symbols[i].st_name;

		if (ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC || symbols[i].st_size == 0)
			continue;
		found[count].start = binary->base + symbols[i].st_value;
		found[count].end = found[count].start + symbols[i].st_size;
		/* Compilers call their variants of a function f.isra.0, f.part.0 and the like. */
		found[count++].name = pnstrdup(name, strcspn(name, "."));
	}
	qsort(found, count, sizeof(Function), by_start);
	binary->functions = found;
	binary->function_count = count;
	binary->is_stripped = table->sh_type != SHT_SYMTAB;
}

static Binary *
read_binary(const char *path, uintptr_t base)
{
	MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);
	Binary	   *binary = palloc0(sizeof(Binary));
	size_t		size;
	char	   *image = map_binary(path, &size);

	binary->base = base;
	if (image != NULL)
	{
		read_functions(binary, image);
		munmap(image, size);
	}
	MemoryContextSwitchTo(outer);
	return binary;
}

static const Binary *
server_binary(void)
{
	if (server == NULL)
	{
		uintptr_t	base = 0;

		dl_iterate_phdr(note_load_address, &base);
		server = read_binary("/proc/self/exe", base);
	}
	if (server->functions == NULL)
		ereport(ERROR, (errmsg("could not read the symbols of \"%s\"", my_exec_path)));
	return server;
}

static const Binary *
library_binary(const Dl_info *library)
{
	Binary	   *binary;

	for (binary = libraries; binary != NULL; binary = binary->next)
		if (binary->base == (uintptr_t) library->dli_fbase)
			return binary;
	binary = read_binary(library->dli_fname, (uintptr_t) library->dli_fbase);
	binary->next = libraries;
	return libraries = binary;
}

static int
by_containment(const void *key, const void *element)
{
	uintptr_t	address = (uintptr_t) key;
	const Function *function = element;

	return (address >= function->end) - (address < function->start);
}

static const char *
function_in(const Binary *binary, void *return_address)
{
	const Function *function;

	if (binary->functions == NULL)
		return NULL;
	/* A call can be the last instruction of its function. */
	function = bsearch((char *) return_address - 1, binary->functions, binary->function_count, sizeof(Function),
					   by_containment);
	return function != NULL ? function->name : NULL;
}

static bool
holds(const Dl_info *library, const void *address)
{
	Dl_info		other;

	return dladdr(address, &other) && other.dli_fbase == library->dli_fbase;
}

const char *
pgloop_server_function_at(void *return_address)
{
	return function_in(server_binary(), return_address);
}

const char *
pgloop_function_at(void *return_address)
{
	const char *name = pgloop_server_function_at(return_address);
	Dl_info		library;

	if (name != NULL)
		return name;
	if (!dladdr((char *) return_address - 1, &library) || holds(&library, &TopMemoryContext))
		return UNNAMED;
	if (holds(&library, &libraries))
		return NULL;
	name = library.dli_sname != NULL ? library.dli_sname : function_in(library_binary(&library), return_address);
	return name != NULL ? name : UNNAMED;
}

Datum
pgloop_is_stripped(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(server_binary()->is_stripped);
}
