#include "harness/modules/runtimes.h"

enum {
	GO,
	OCAML,
	V8,
};

static const struct runtime runtimes[] = {
	[GO] = {.name = "Go", .begin = "runtime.text", .end = "runtime.etext"},
	[OCAML] = {.name = "OCaml", .begin = "caml*code_begin", .end = "caml*code_end"},
	[V8] = {.name = "V8",
		.functions = "Builtins_*",
		.except = "Builtins_JS*Entry",
		.generates_code = true},
};

static bool matches(const char *pattern, const char *name)
{
	/* Every symbol of a module is asked, and nearly all differ in their first letter. */
	return pattern && *pattern == *name && g_pattern_match_simple(pattern, name);
}

static void add_mark(GArray *marks, uint64_t address, const struct runtime *runtime)
{
	g_array_append_vals(marks, &(struct runtime_mark){address, runtime}, 1);
}

void runtime_marks_add(GArray *marks, const char *name, uint64_t address, uint64_t size)
{
	for (const struct runtime *r = runtimes; r < runtimes + ARRAY_LEN(runtimes); r++) {
		if (size && matches(r->functions, name) && !matches(r->except, name)) {
			add_mark(marks, address, r);
			add_mark(marks, address + size, NULL);
		} else if (matches(r->begin, name)) {
			add_mark(marks, address, r);
		} else if (matches(r->end, name)) {
			add_mark(marks, address, NULL);
		}
	}
}

/* One unit may begin where another ends. */
static int compare_marks(const void *left, const void *right)
{
	const struct runtime_mark *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address) ?: !b->runtime - !a->runtime;
}

void runtime_marks_sort(GArray *marks)
{
	g_array_sort(marks, compare_marks);
}

const struct runtime *runtime_of_unmarked(const struct image *image)
{
	return image->is_go ? &runtimes[GO] : NULL;
}
