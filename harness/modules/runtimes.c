#include "harness/modules/runtimes.h"

#include "harness/modules/go_table.h"

static const struct runtime runtimes[] = {
	{.name = "Go",
	 .excuses = EXCUSES_REGISTERS | EXCUSES_SP | EXCUSES_PLANTED_CALLER,
	 .find_code = go_table_find_code},
	{.name = "OCaml",
	 .excuses = EXCUSES_REGISTERS,
	 .witnesses = {"caml*frametable", "caml*data_begin", "caml*code_end"},
	 .begin = "caml*code_begin",
	 .end = "caml*code_end"},
	{.name = "V8",
	 .excuses = EXCUSES_REGISTERS | EXCUSES_SP | EXCUSES_GENERATED_CODE,
	 .witnesses = {"v8_*_embedded_blob_code_", "Builtins_JSEntry"},
	 .functions = "Builtins_*",
	 .except = "Builtins_JS*Entry"},
};

struct runtime_search {
	struct {
		bool has_witness[MOST_WITNESSES];
		GArray *marks;
	} of[ARRAY_LEN(runtimes)];
};

static GArray *marks_create(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct runtime_mark));
}

struct runtime_search *runtime_search_create(void)
{
	struct runtime_search *search = g_new0(struct runtime_search, 1);

	for (size_t i = 0; i < ARRAY_LEN(runtimes); i++)
		search->of[i].marks = marks_create();
	return search;
}

static bool matches(const char *pattern, const char *name)
{
	/* Every symbol of a module is asked, and nearly all differ in their first letter. */
	return pattern && *pattern == *name && g_pattern_match_simple(pattern, name);
}

static void add_mark(GArray *marks, uint64_t address, const struct runtime *runtime)
{
	g_array_append_vals(marks, &(struct runtime_mark){address, runtime}, 1);
}

void runtime_search_add(struct runtime_search *search, const char *name, uint64_t address,
			uint64_t size)
{
	for (size_t i = 0; i < ARRAY_LEN(runtimes); i++) {
		const struct runtime *runtime = &runtimes[i];
		GArray *marks = search->of[i].marks;

		for (size_t k = 0; k < MOST_WITNESSES; k++)
			search->of[i].has_witness[k] |= matches(runtime->witnesses[k], name);
		if (size && matches(runtime->functions, name) && !matches(runtime->except, name)) {
			add_mark(marks, address, runtime);
			add_mark(marks, address + size, NULL);
		} else if (matches(runtime->begin, name)) {
			add_mark(marks, address, runtime);
		} else if (matches(runtime->end, name)) {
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

GArray *runtime_search_finish(struct runtime_search *search, const struct image *image)
{
	GArray *proved = marks_create();

	for (size_t i = 0; i < ARRAY_LEN(runtimes); i++) {
		const struct runtime *runtime = &runtimes[i];
		g_autoptr(GArray) marks = search->of[i].marks;
		bool has_all = true;
		uint64_t start, end;

		for (size_t k = 0; k < MOST_WITNESSES; k++)
			has_all &= !runtime->witnesses[k] || search->of[i].has_witness[k];
		if (has_all)
			g_array_append_vals(proved, marks->data, marks->len);
		if (runtime->find_code && runtime->find_code(image, &start, &end)) {
			add_mark(proved, start, runtime);
			add_mark(proved, end, NULL);
		}
	}
	g_free(search);
	g_array_sort(proved, compare_marks);
	return proved;
}
