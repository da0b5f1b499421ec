/* The probes suite: one small experiment for each requirement, before any other sample is judged.
 */
#include "harness/scoring/ledger.h"
#include "harness/suites/probes/survey.h"
#include "harness/suites/suite.h"

struct probing {
	const struct run_options *options;
	struct results *results;
	const char *folder; /* of the probes that come with framecheck, or NULL */
	bool is_asked;	    /* their faults fail the run */
	GMutex lock;	    /* guards the results and what follows */
	bool failed;
	struct fc_error *err;
};

static bool has_label(const GPtrArray *recordings, const char *label)
{
	for (guint i = 0; label && i < recordings->len; i++) {
		if (((struct recording *)recordings->pdata[i])->label == label)
			return true;
	}
	return false;
}

/* Those that the run names stand in for ours with the same label. */
static bool load_probes(struct probe_set *set, const struct probing *probing,
			const struct arch *arch, struct fc_error *err)
{
	g_autofree char *folder =
		probing->folder ? g_build_filename(probing->folder, arch->name, NULL) : NULL;
	g_autoptr(GPtrArray) ours = recordings_create();
	const GPtrArray *lists[] = {probing->options->recordings, ours};

	if (folder && g_file_test(folder, G_FILE_TEST_IS_DIR) &&
	    !recordings_add(ours, &(GPtrArray){.pdata = (void **)&folder, .len = 1}, false, err))
		return false;
	for (size_t list = 0; list < ARRAY_LEN(lists); list++) {
		for (guint i = 0; i < lists[list]->len; i++) {
			const struct recording *recording = lists[list]->pdata[i];

			if (recording->probes && recording->arch == arch &&
			    !has_label(set->recordings, recording->label) &&
			    !probe_set_add(set, recording, err))
				return false;
		}
	}
	return true;
}

/* Pins know a probe by its recording, its requirement and its place among the like there. */
static const char *key_of(const struct probe_set *set, const struct probe *probe)
{
	unsigned place = 1;

	for (void **other = set->probes->pdata; *other != probe; other++)
		place += ((struct probe *)*other)->id == probe->id &&
			 ((struct probe *)*other)->recording == probe->recording;
	g_autofree char *key = g_strdup_printf("%s/%s.%u", probe->recording->label ?: "probes",
					       requirements[probe->id].name, place);

	return g_intern_string(key);
}

static const char *options_of(const struct attempt *attempt, const struct run_options *options)
{
	const struct probe *probe = attempt->probe;
	g_autoptr(GString) text = g_string_new(NULL);

	if (attempt->layout != LAYOUT_FULL)
		g_string_append_printf(text, " --layout=%s", layout_names[attempt->layout]);
	if (probe->stack_bytes != options->replay.stack_bytes)
		g_string_append_printf(text, " --stack-bytes=%zu",
				       MIN(probe->stack_bytes, INT32_MAX));
	if (probe->after)
		g_string_append_printf(text, " --after=%" G_GUINT64_FORMAT, probe->after->number);
	return text->len ? g_intern_string(text->str + 1) : NULL;
}

static void score_attempt(const struct probing *probing, const struct job *job, guint unwinder,
			  const struct probe_set *set, const struct attempt *attempt)
{
	const struct probe *probe = attempt->probe;
	const bool has_failed = attempt->result == ATTEMPT_FAILED;
	struct recording recording = *probe->recording;

	if (!attempt->trials->len || !(probing->is_asked || has_failed || attempt->is_irregular))
		return;
	/* Without pins of its own, a probe is held to the entries alone: it may have been blocked.
	 */
	recording.label = NULL;
	const struct sample_block block = {
		.recording = &recording, .key = key_of(set, probe), .samples = probe->samples};

	score_trials(job, &(struct scoring){.block = &block,
					    .unwinder = unwinder,
					    .setting = &probes_setting,
					    .layout = attempt->layout,
					    .trials = (struct trial *)attempt->trials->data,
					    .count = attempt->trials->len,
					    .by_frames = true,
					    .failed = has_failed ? &requirements[probe->id] : NULL,
					    .options = options_of(attempt, probing->options),
					    .is_unasked = !probing->is_asked});
}

static bool is_probed(const struct probing *probing, guint unwinder, const struct arch *arch)
{
	const struct run_options *options = probing->options;
	/* With no recording named, an unwinder's own targets are meant. */
	bool is_wanted =
		!options->recordings->len &&
		description_arch(
			&((struct unwinder *)options->unwinders->pdata[unwinder])->description,
			arch);

	for (guint i = 0; i < options->recordings->len; i++)
		is_wanted |= ((struct recording *)options->recordings->pdata[i])->arch == arch;
	return is_wanted && (probing->is_asked || !run_thins(options, unwinder));
}

static bool probe_target(struct probing *probing, const struct arch *arch, struct fc_error *err)
{
	const struct run_options *options = probing->options;
	const struct job job = {
		.options = options, .results = probing->results, .lock = &probing->lock};
	AUTO(probe_set) set = probe_set_create();

	if (!load_probes(set, probing, arch, err))
		return false;
	for (guint u = 0; set->probes->len && u < options->unwinders->len; u++) {
		if (!is_probed(probing, u, arch))
			continue;
		AUTO(subject)
		subject = subject_create(options->unwinders->pdata[u], &options->replay);
		g_autoptr(GPtrArray) attempts =
			g_ptr_array_new_with_free_func((GDestroyNotify)attempt_destroy);

		if (!survey_take(subject, set, results_outcomes(probing->results, u, arch),
				 attempts, err))
			return false;
		for (guint i = 0; i < attempts->len; i++)
			score_attempt(probing, &job, u, set, attempts->pdata[i]);
	}
	return true;
}

static void work(void *arch, void *data)
{
	struct probing *probing = data;
	struct fc_error err;

	if (probe_target(probing, arch, &err))
		return;
	g_mutex_lock(&probing->lock);
	*probing->err = err;
	probing->failed = true;
	g_mutex_unlock(&probing->lock);
}

bool probes_run(struct results *results, const struct run_options *options, struct fc_error *err)
{
	g_autofree char *folder = probes_folder();
	g_autoptr(GPtrArray) targets = g_ptr_array_new();
	struct probing probing = {
		.options = options,
		.results = results,
		.folder = folder,
		.is_asked = g_ptr_array_find(options->settings, &probes_setting, NULL),
		.err = err};

	if (options->one_sample)
		return true;
	/* The list of outcomes must be whole before any thread looks into it. */
	for (size_t a = 0; a < arch_count; a++) {
		bool is_wanted = false;

		for (guint u = 0; u < options->unwinders->len; u++)
			is_wanted |= is_probed(&probing, u, arches[a]) &&
				     results_outcomes(results, u, arches[a]);
		if (is_wanted)
			g_ptr_array_add(targets, (void *)arches[a]);
	}
	GThreadPool *pool = g_thread_pool_new(work, &probing, (int)options->jobs, TRUE, NULL);

	g_mutex_init(&probing.lock);
	for (guint i = 0; i < targets->len; i++)
		g_thread_pool_push(pool, targets->pdata[i], NULL);
	g_thread_pool_free(pool, FALSE, TRUE);
	g_mutex_clear(&probing.lock);
	return !probing.failed;
}

const struct suite probes_suite = {
	.traits = &probes_traits, .settings = &probes_setting, .setting_count = 1};
