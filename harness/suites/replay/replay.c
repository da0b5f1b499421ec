/* The replay suite: every sample whole, as it was recorded, in each layout. */
#include "harness/report/explain.h"
#include "harness/scoring/gaps.h"
#include "harness/scoring/ledger.h"
#include "harness/suites/replay/history.h"

enum {
	PATIENCE = 4,	   /* failures in a row; an adapter that got so far will not recover in this
			      block */
	MANY_FRAMES = 200, /* gdb's time grows with the square of a stack's depth */
};

static const struct setting settings[LAYOUT_COUNT] = {
	[LAYOUT_FULL] = {&replay_traits, "full"},
	[LAYOUT_PERF] = {&replay_traits, "perf"},
	[LAYOUT_MINIMAL] = {&replay_traits, "minimal"},
	[LAYOUT_SHUFFLED] = {&replay_traits, "shuffled"},
	[LAYOUT_SPARSE] = {&replay_traits, "sparse"},
};

/* A module of SPACE that is where another was in the last two of SPACES, which gets SPACE. */
static const struct module *replacement_in(const struct space *space, GPtrArray *spaces)
{
	enum {
		MOST_MAPPINGS = 64 /* comparing costs their square, and only names a feature */
	};
	const struct module *found = NULL;

	if (space->count > MOST_MAPPINGS ||
	    (spaces->len && spaces->pdata[spaces->len - 1] == space))
		return NULL;
	for (guint back = 1; back <= MIN(spaces->len, 2); back++) {
		for (size_t i = 0; i < space->count; i++) {
			const struct mapping *now = &space->mappings[i],
					     *then = space_find(spaces->pdata[spaces->len - back],
								now->start);

			found = then && then->module && now->module && then->module != now->module
					? now->module
					: found;
		}
	}
	g_ptr_array_add(spaces, (void *)space);
	return found;
}

static bool judge_layout(const struct job *job, const struct sample_block *block,
			 enum layout layout, struct trial_policy *policy, struct fc_error *err)
{
	const struct run_options *options = job->options;
	const struct presentation how =
		replay_presentation(&options->replay, block->recording, layout);
	struct trial model = trial_of(NULL, &how);
	g_autoptr(GArray) list = trials_create(block->samples->len);
	g_autoptr(GPtrArray) spaces = g_ptr_array_new();
	bool is_deep = false;

	for (guint i = 0; i < block->samples->len; i++) {
		model.sample = block->samples->pdata[i];
		model.checker.replacement =
			replacement_in(model.sample->space, spaces) ?: model.checker.replacement;
		is_deep |= model.sample->frame_count > MANY_FRAMES;
		g_array_append_val(list, model);
	}
	struct trial *trials = &g_array_index(list, struct trial, 0);

	for (guint u = 0; u < job->subjects->len; u++) {
		for (guint i = 0; i < list->len; i++)
			trials[i].skipped =
				run_thins(options, u) &&
				(is_deep ||
				 !selection_thins_to(&options->selection, block->recording,
						     trials[i].sample->number));
		const struct scoring scoring = {.block = block,
						.unwinder = u,
						.setting = &settings[layout],
						.layout = layout,
						.by_frames = true,
						.trials = trials,
						.count = list->len};
		AUTO(ledger) ledger = policy->taker = ledger_create(job, &scoring);

		if (!trials_run(job->subjects->pdata[u], trials, list->len, policy, err))
			return false;
		ledger_report(ledger);
		policy->observe = NULL; /* the gaps are the same for every unwinder and layout */
	}
	return true;
}

static bool judge_block(const struct job *job, const struct sample_block *block,
			struct fc_error *err)
{
	AUTO(gap_collector)
	gaps = gap_collector_create(block->recording->arch, block->recording->path);
	struct trial_policy policy = {.patience = PATIENCE,
				      .forgives = true,
				      .locates_crashes = true,
				      .asks_for_time = job->options->is_timed,
				      .observe = gap_collector_observe,
				      .context = gaps,
				      .take = ledger_add};

	for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++) {
		if (!(job->options->layouts >> layout & 1) ||
		    !layout_exists_on(layout, block->recording->arch))
			continue;
		if (!judge_layout(job, block, layout, &policy, err))
			return false;
	}
	g_mutex_lock(job->lock);
	gap_collector_report(gaps, job->results);
	g_mutex_unlock(job->lock);
	return true;
}

static struct trial trial_asked(const struct question *question)
{
	const struct presentation how = replay_presentation(question->subject->options,
							    question->recording, question->layout);

	return trial_of(question->sample, &how);
}

static struct trial *last_of(const GArray *trials)
{
	return &g_array_index(trials, struct trial, trials->len - 1);
}

/* A sample that passes alone may have failed in a run, after others. */
static bool explain_sample(FILE *out, const struct question *question, struct fc_error *err)
{
	__attribute__((cleanup(history_deinit))) struct history history = {
		.subject = question->subject,
		.how = trial_asked(question).how,
		.verdict = FAULT_KINDS,
		.reg = question->reg};
	g_autoptr(GPtrArray) earlier = g_ptr_array_new();
	enum repeat repeat = REPEAT_ALONE;

	if (!history_load(&history, question->recording->path, question->sample->number, NULL,
			  err) ||
	    !history_parse(&history, question->after ?: "", earlier, err))
		return false;
	g_autoptr(GArray) trials = history_ask(&history, earlier, err);

	if (trials && !history_shows(&history, last_of(trials)) &&
	    !question->subject->options->wrapper) {
		g_ptr_array_set_size(earlier, 0);
		if (!history_find(&history, &repeat, earlier, err))
			return false;
	}
	if (repeat == REPEAT_AFTER_OTHERS) {
		g_array_unref(trials);
		trials = history_ask(&history, earlier, err);
	}
	if (!trials)
		return false;
	g_autofree char *numbers = history_text(earlier);

	if (repeat == REPEAT_NEVER)
		fputs("No fault could be reproduced, alone or after the samples before it.\n", out);
	else if (earlier->len)
		fprintf(out,
			"The fault depends on earlier samples. The same adapter process was first "
			"given %s.\n",
			numbers);
	explain(out, last_of(trials), question->reg, question->subject->unwinder,
		question->recording->path);
	return true;
}

static json_t *compare(const struct question *question, const struct finding *finding,
		       struct fc_error *err)
{
	__attribute__((cleanup(trial_deinit))) struct trial trial = trial_asked(question);

	/* Such an answer has no frames to show, and a hang would cost its time again. */
	trial.skipped = !finding->stale && verdict_is_fatal(finding->verdict);
	if (!trial_run(question->subject, &trial, err))
		return NULL;
	if (trial.skipped)
		trial.answer->kind = ANSWER_CRASH;
	json_t *comparison = comparison_json(&trial, question->reg);

	if (!trial.skipped &&
	    regset_has(trial.judgement.faults[finding->verdict], finding->reg) == finding->stale)
		json_object_set_new(comparison, "blame",
				    json_string("Replayed alone, this sample got another answer: "
						"it depends on earlier samples, or on chance."));
	return comparison;
}

const struct suite replay_suite = {.traits = &replay_traits,
				   .settings = settings,
				   .setting_count = LAYOUT_COUNT,
				   .judge_block = judge_block,
				   .explain = explain_sample,
				   .compare = compare};
