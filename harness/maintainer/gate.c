#include "harness/maintainer/gate.h"

#include "harness/results/diff.h"
#include "harness/results/document.h"
#include "harness/suites/malformed/forms.h"
#include "harness/suites/suite.h"

const char *libdw_unwinder(enum libdw_entry entry, const char *build)
{
	static const char *const names[LIBDW_ENTRIES] = {"elfutils", "elfutils-perf",
							 "elfutils-callbacks"};
	/* Only a slash makes a prefix of it, and no label is likely to be such a folder. */
	g_autofree char *libdir = g_build_filename(build, "lib", NULL);
	const bool is_bare_prefix = !strchr(build, '/') && g_file_test(libdir, G_FILE_TEST_IS_DIR);
	g_autofree char *name =
		g_strconcat(names[entry], "@", is_bare_prefix ? "./" : "", build, NULL);

	return g_intern_string(name);
}

unsigned gate_layouts(bool quick)
{
	return quick ? 1U << LAYOUT_FULL | 1U << LAYOUT_PERF : (1U << LAYOUT_COUNT) - 1;
}

/* Every target has the first recording. The second has several modules. */
static bool takes_case(const struct recording *recording, const struct setting *test, bool quick)
{
	const char *label = recording->label ?: "";

	if (g_str_has_suffix(label, "/preserved-static"))
		return true;
	/* For .debug_frame, libdw sets up other default rules, and opens more. */
	if (g_str_has_suffix(label, "/preserved-debug") &&
	    (test == &contract_cases[CASE_SCRATCH_CALLER] ||
	     strcmp(test->name, "tracker-end-idle") == 0))
		return true;
	/* Only a sample that takes a path shows a leak on it. */
	return !quick && (g_str_has_suffix(label, "/preserved-shared") ||
			  (*label && test == &contract_cases[CASE_LEAK_WHOLE]));
}

/*
 * Copies of the run's unwinders. One whose probe shows that it takes no sample of ARCH gets only a
 * few of them, since each crash costs a process.
 */
static GPtrArray *thinned_where_unported(const struct job *job, const struct arch *arch)
{
	GPtrArray *copies = g_ptr_array_new_with_free_func(g_free);

	for (guint u = 0; u < job->options->unwinders->len; u++) {
		const struct requirement_outcomes *outcomes = results_probed(job->results, u, arch);
		struct unwinder *copy = g_memdup2(job->options->unwinders->pdata[u], sizeof(*copy));

		copy->thinned |=
			outcomes && outcomes->of[REQ_SAMPLE_ACCEPTED].kind == OUTCOME_FAILED;
		g_ptr_array_add(copies, copy);
	}
	return copies;
}

static bool judge(const struct job *job, const struct sample_block *block, bool quick,
		  struct fc_error *err)
{
	g_autoptr(GPtrArray) cases = g_ptr_array_new();
	g_autoptr(GPtrArray) others = g_ptr_array_new();
	g_autoptr(GPtrArray) unwinders = thinned_where_unported(job, block->recording->arch);
	struct run_options options = *job->options;
	struct job part = *job;

	for (guint i = 0; i < options.settings->len; i++) {
		struct setting *setting = options.settings->pdata[i];

		if (!setting->suite->derives_inputs)
			g_ptr_array_add(others, setting);
		else if (takes_case(block->recording, setting, quick))
			g_ptr_array_add(cases, setting);
	}
	part.options = &options;
	options.unwinders = unwinders;
	options.settings = others;
	if (!suites_judge_block(&part, block, err))
		return false;
	if (!cases->len)
		return true;
	/* Those that follow the last libdw are only there to be compared with it. */
	g_autoptr(GPtrArray) subjects = g_ptr_array_new();

	for (guint i = 0; i < job->subjects->len; i++) {
		while (((struct unwinder *)options.unwinders->pdata[i])->is_libdw &&
		       subjects->len <= i)
			g_ptr_array_add(subjects, job->subjects->pdata[subjects->len]);
	}
	part.subjects = subjects;
	options.settings = cases;
	options.names_layouts = false; /* each case chooses its own */
	return !subjects->len || suites_judge_block(&part, block, err);
}

static bool judge_whole(const struct job *job, const struct sample_block *block,
			struct fc_error *err)
{
	return judge(job, block, false, err);
}

static bool judge_quickly(const struct job *job, const struct sample_block *block,
			  struct fc_error *err)
{
	return judge(job, block, true, err);
}

void gate_plan(struct run_options *run, bool quick)
{
	run->judge_block = quick ? judge_quickly : judge_whole;
	run->allow_unlisted = run->keeps_optional = true;
	g_ptr_array_add(run->gated, "elfutils");
}

static void drop_entries_of(GPtrArray *entries, const char *requirement)
{
	for (guint i = entries->len; i-- > 0;) {
		const struct known_entry *entry = entries->pdata[i];

		if (entry->lines[KNOWN_REQUIREMENT] &&
		    known_names(entry, KNOWN_REQUIREMENT, requirement))
			g_ptr_array_remove_index(entries, i);
	}
}

/* Its probes are then held to the entries alone. */
static void drop_pins_of(struct pins *pins, const char *requirement)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new();

	for (GTreeNode *node = g_tree_node_first(pins->recordings); node;
	     node = g_tree_node_next(node)) {
		if (strstr(g_tree_node_key(node), requirement))
			g_ptr_array_add(keys, g_tree_node_key(node));
	}
	for (guint i = 0; i < keys->len; i++)
		g_tree_remove(pins->recordings, keys->pdata[i]);
}

void gate_heed_build_options(const struct run_options *run)
{
	const char *zstd = requirements[REQ_COMPRESSED_ZSTD].name;

	for (guint u = 0; u < run->unwinders->len; u++) {
		const struct unwinder *unwinder = run->unwinders->pdata[u];
		const struct expectations *expectations = run->expectations->pdata[u];

		if (build_calls(unwinder, "libelf", "ZSTD_decompress"))
			drop_entries_of(expectations->entries, zstd);
		else if (unwinder->is_libdw)
			drop_pins_of(expectations->pins, zstd);
	}
}

static bool has_cell(const struct results *results, const struct cell *wanted)
{
	for (guint i = 0; i < results->tallies->len; i++) {
		const struct cell *cell = &((struct tally *)results->tallies->pdata[i])->cell;

		if (cell->unwinder == wanted->unwinder && cell->arch == wanted->arch &&
		    cell->setting == wanted->setting && cell->layout == wanted->layout)
			return true;
	}
	return false;
}

/* What a narrower run did not ask has not broken. Returns whether there was any such thing. */
static bool forget_unasked(struct results *old, const struct results *now)
{
	const guint count = old->tallies->len;

	for (guint i = count; i-- > 0;) {
		if (!has_cell(now, &((struct tally *)old->tallies->pdata[i])->cell))
			g_ptr_array_remove_index(old->tallies, i);
	}
	return old->tallies->len < count;
}

void gate_compare(FILE *out, const char *path, const struct results *results, const json_t *now)
{
	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return;
	struct fc_error err;
	AUTO(results) old = results_create(suites_settings());
	json_auto_t *before = document_load(path, &err);
	const bool loaded = before && results_add_json(old, before, false, &err);
	const bool is_narrower = loaded && forget_unasked(old, results);
	json_auto_t *diff = loaded ? results_diff(old, results, &err) : NULL;

	if (!diff) {
		fprintf(out, "Not compared with the last run: %s.\n\n", err.message);
		return;
	}
	json_auto_t *bugs = diff_bugs(diff, before, now);

	/* A bug is not gone because its layout or case was left out. */
	if (is_narrower && !json_array_size(json_object_get(diff, effect_names[FIXED])))
		json_array_clear(json_object_get(bugs, effect_names[FIXED]));
	fputs("Since the last run:\n", out);
	report_diff(out, diff, bugs);
	fputc('\n', out);
}
