/* Language runtimes with conventions of their own: how each is proved, and what it excuses. */
#pragma once

#include <glib.h>

#include "harness/tables/image.h"

enum runtime_excuse {
	EXCUSES_REGISTERS = 1 << 0, /* its code preserves none */
	EXCUSES_SP = 1 << 1,	    /* its functions may return with another sp */
	/* It starts a context by a jump, with a return address in its code that no call has made.
	 */
	EXCUSES_PLANTED_CALLER = 1 << 2,
	/* The code that it generates, which has no file, is excused as its own is. */
	EXCUSES_GENERATED_CODE = 1 << 3,
};

enum {
	MOST_WITNESSES = 3
};

struct runtime {
	const char *name;
	unsigned excuses;

	/* The proof: a module defines a symbol for each of these patterns. */
	const char *witnesses[MOST_WITNESSES];
	/* Its code is then between symbols of these two patterns; C may share the module. */
	const char *begin, *end;
	/* Or it is the functions of this pattern, but for those that keep to C's rules. */
	const char *functions, *except;

	/* Or both come from a table that the runtime itself needs, and that strip leaves. */
	bool (*find_code)(const struct image *image, uint64_t *start, uint64_t *end);
};

/* RUNTIME may be NULL. */
static inline bool runtime_excuses(const struct runtime *runtime, enum runtime_excuse excuse)
{
	return runtime && runtime->excuses & excuse;
}

/* Where the code of a runtime begins or ends. */
struct runtime_mark {
	uint64_t address;
	const struct runtime *runtime; /* NULL at an end */
};

/* Is shown each symbol that a module defines. */
struct runtime_search *runtime_search_create(void);
void runtime_search_add(struct runtime_search *search, const char *name, uint64_t address,
			uint64_t size);

/* Frees SEARCH. Returns the struct runtime_mark of the runtimes that are proved, by address. */
GArray *runtime_search_finish(struct runtime_search *search, const struct image *image);
