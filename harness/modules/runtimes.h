/* Language runtimes whose code preserves no register: how each is recognised, and what it excuses.
 */
#pragma once

#include <glib.h>

#include "harness/tables/image.h"

struct runtime {
	const char *name;
	/* Patterns for the symbols at which its code begins and ends; it may share a module with C.
	 */
	const char *begin, *end;
	/* Or a pattern for its functions, and one for those of them that keep to C's rules. */
	const char *functions, *except;
	bool generates_code; /* code without a file in its process has its convention too */
};

/* Where the code of a runtime begins or ends. */
struct runtime_mark {
	uint64_t address;
	const struct runtime *runtime; /* NULL at an end */
};

/* Adds to MARKS, an array of struct runtime_mark, what one symbol says. */
void runtime_marks_add(GArray *marks, const char *name, uint64_t address, uint64_t size);
void runtime_marks_sort(GArray *marks);

/* The runtime of all the code in a file whose symbols mark none; or NULL. */
const struct runtime *runtime_of_unmarked(const struct image *image);
