/* The findings' examples as data, so that shards can carry them to where no unwinder is. */
#include "harness/format/reader.h"
#include "harness/suites/suite.h"

/* What `explain` prints, or why it cannot. */
static json_t *explanation_json(const struct question *question, struct fc_error *err)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		g_error("out of memory");
	if (!suite_asked(question)->explain(out, question, err))
		fputs(err->message, out);
	fclose(out);
	return json_pack("{so}", "text", json_text(text));
}

static bool compare_example(struct results *results, struct question question,
			    const struct finding *finding, struct fc_error *err)
{
	g_autofree char *key = finding_key(results, finding);

	question.layout = finding->cell.layout;
	question.test = finding->cell.setting->suite->has_cases ? finding->cell.setting : NULL;
	question.reg = verdict_names_register(finding->verdict) ? finding->reg : -1;
	const struct suite *suite = suite_asked(&question);

	/* A hang or a leak would cost its time again, and has no frames to show. */
	if (!suite->compare &&
	    (finding->verdict == VERDICT_HANG || finding->verdict == VERDICT_LEAK))
		return true;
	return json_object_set_new(results->comparisons, key,
				   suite->compare ? suite->compare(&question, finding, err)
						  : explanation_json(&question, err)) == 0;
}

static int by_example(const void *left, const void *right)
{
	const struct example *a = &(*(struct finding *const *)left)->example,
			     *b = &(*(struct finding *const *)right)->example;

	return (a->sample > b->sample) - (a->sample < b->sample);
}

/* FINDINGS are sorted by sample, so that one pass over the file serves them all. */
static bool compare_in(const struct recording *recording, const GPtrArray *findings,
		       const GPtrArray *subjects, struct results *results, struct fc_error *err)
{
	AUTO(reader) reader = NULL;
	AUTO(sample) sample = NULL;

	for (guint i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];

		if (finding->example.recording != recording->path)
			continue;
		reader = reader ?: reader_open(recording->path, err);
		if (reader && (!sample || sample->number != finding->example.sample)) {
			g_clear_pointer(&sample, sample_destroy);
			sample = reader_seek(reader, finding->example.sample, err);
		}
		const struct question question = {.subject = subjects->pdata[results_unwinder_index(
							  results, finding->cell.unwinder)],
						  .recording = recording,
						  .sample = sample};

		if (!sample || !compare_example(results, question, finding, err))
			return false;
	}
	return true;
}

bool suites_compare_examples(struct results *results, const struct run_options *options,
			     struct fc_error *err)
{
	g_autoptr(GPtrArray) subjects =
		g_ptr_array_new_with_free_func((GDestroyNotify)subject_destroy);
	g_autoptr(GPtrArray) findings = g_ptr_array_new();
	bool compared = true;

	results->comparisons = json_object();
	g_ptr_array_extend(findings, results->findings, NULL, NULL);
	g_ptr_array_sort(findings, by_example);
	for (guint i = 0; i < options->unwinders->len; i++)
		g_ptr_array_add(subjects,
				subject_create(options->unwinders->pdata[i], &options->replay));
	for (guint i = 0; compared && i < options->recordings->len; i++)
		compared =
			compare_in(options->recordings->pdata[i], findings, subjects, results, err);
	return compared;
}
