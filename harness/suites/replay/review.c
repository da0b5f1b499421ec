/* Asks the examples of bugs again, so that no report prints a command that does not show its fault.
 */
#include "harness/base/text.h"
#include "harness/format/reader.h"
#include "harness/results/bugs.h"
#include "harness/suites/replay/history.h"

enum {
	UNEXPLAINED_ASKED = 3, /* of each symptom on each target; of any other bug, one */
};

static int better_first(const void *left, const void *right, void *results)
{
	const struct fault_count *a = *(void *const *)left, *b = *(void *const *)right;

	return fault_example_is_better(b, a, results) - fault_example_is_better(a, b, results);
}

static const struct slice *slice_of(const GArray *slices, const struct example *example)
{
	for (guint i = 0; i < slices->len; i++) {
		const struct slice *slice = &g_array_index(slices, struct slice, i);

		if (slice->recording->path == example->recording &&
		    example->sample - slice->first < SLICE_SAMPLES)
			return slice;
	}
	return NULL;
}

/* A probe's example has options of its own. */
static bool present_as_asked(struct history *history, const struct finding *finding,
			     struct fc_error *err)
{
	AUTO(reader) reader = reader_open(finding->example.recording, err);
	g_auto(GStrv) words = g_strsplit_set(finding->example.options ?: "", " =", -1);

	if (!reader)
		return false;
	const struct recording recording =
		recording_of(finding->example.recording, reader_summary(reader));

	history->how =
		replay_presentation(history->subject->options, &recording, finding->cell.layout);
	for (char **word = words; *word && word[1]; word += 2) {
		if (strcmp(*word, "--layout") == 0)
			history->how.layout = text_find_name(layout_names, LAYOUT_COUNT, word[1]);
		else if (strcmp(*word, "--stack-bytes") == 0)
			history->how.stack_bytes = g_ascii_strtoull(word[1], NULL, 10);
	}
	return true;
}

static bool review_example(struct finding *finding, const struct unwinder *unwinder,
			   const struct run_options *options, const GArray *slices,
			   struct fc_error *err)
{
	struct example *example = &finding->example;
	AUTO(subject) subject = subject_create(unwinder, &options->replay);
	__attribute__((cleanup(history_deinit))) struct history history = {
		.subject = subject, .verdict = finding->verdict, .reg = finding->reg};
	g_autoptr(GPtrArray) earlier = g_ptr_array_new();

	if (!present_as_asked(&history, finding, err) ||
	    !history_load(&history, example->recording, example->sample, slice_of(slices, example),
			  err) ||
	    !history_find(&history, &example->repeat, earlier, err))
		return false;
	if (example->repeat == REPEAT_AFTER_OTHERS && earlier->len) {
		g_autofree char *numbers = history_text(earlier);
		g_autofree char *all =
			g_strconcat(example->options ?: "", " --after=", numbers, NULL);

		example->options = g_intern_string(g_strchug(all));
	}
	return true;
}

/* A case judges itself by its own repetitions, and a hang would cost its time again. */
static bool can_be_asked(const struct fault_count *faults)
{
	const struct finding *finding = &faults->finding;

	return !finding->cell.setting->rule && !finding->mutation &&
	       finding->verdict != VERDICT_HANG && finding->verdict != VERDICT_UNDECLARED &&
	       finding->verdict != VERDICT_REGRESSED &&
	       (finding->cell.setting != &probes_setting || fault_is_unexplained(faults));
}

/* The findings that have the same example need the same to show it. */
static void tell_findings(const struct results *results, const struct finding *asked)
{
	for (guint i = 0; asked->example.repeat > REPEAT_ALONE && i < results->findings->len; i++) {
		struct finding *finding = results->findings->pdata[i];

		if (finding->cell.unwinder == asked->cell.unwinder &&
		    finding->cell.setting == asked->cell.setting &&
		    finding->verdict == asked->verdict && !finding->stale &&
		    finding->example.recording == asked->example.recording &&
		    finding->example.sample == asked->example.sample)
			finding->example = asked->example;
	}
}

bool examples_review(struct results *results, const struct run_options *options,
		     struct fc_error *err)
{
	g_autoptr(GArray) slices = selection_slices(&options->selection, options->recordings);
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	if (options->one_sample)
		return true;
	g_ptr_array_sort_with_data(results->faults, better_first, results);
	for (guint i = 0; i < results->faults->len; i++) {
		struct fault_count *faults = results->faults->pdata[i];
		const struct cell *cell = &faults->finding.cell;
		const int index = results_unwinder_index(results, cell->unwinder);
		const bool is_unexplained = fault_is_unexplained(faults);
		g_autofree char *id = fault_bug_id(faults);
		g_autofree char *key =
			g_strjoin(" ", results_unwinder(results, index)->subject, id,
				  is_unexplained ? cell->unwinder : NULL, cell->arch->name, NULL);
		const unsigned asked = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key));

		if (!can_be_asked(faults) || asked == (is_unexplained ? UNEXPLAINED_ASKED : 1))
			continue;
		g_hash_table_insert(counts, g_steal_pointer(&key), GUINT_TO_POINTER(asked + 1));
		if (!review_example(&faults->finding, options->unwinders->pdata[index], options,
				    slices, err))
			return false;
		tell_findings(results, &faults->finding);
	}
	return true;
}
