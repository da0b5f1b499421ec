/* The malformed suite: runs the named cases on a few samples of each block. */
#include "harness/scoring/ledger.h"
#include "harness/suites/malformed/example.h"
#include "harness/suites/malformed/leaks.h"
#include "harness/suites/malformed/queries.h"
#include "harness/suites/malformed/repro.h"

enum {
	CHOSEN_SAMPLES = 3, /* each costs a thousand inputs or so */
	/* Deeper and larger stacks cost more, and show nothing new. */
	USEFUL_FRAMES = 8,
	USEFUL_SLOTS = 32,
	CHEAP_STACK_BYTES = 8192,
};

/* A sample is good to damage if much can be learnt from it whole. The unwinder has no say. */
static unsigned merit(const struct job *job, const struct sample_block *block, guint index)
{
	AUTO(experiment)
	experiment = experiment_create(job->subjects->pdata[0], block->recording,
				       block->samples->pdata[index]);
	__attribute__((cleanup(trial_deinit))) struct trial whole = experiment_whole(experiment);

	if (whole.sample->truth != TRUTH_KNOWN)
		return 0;
	const size_t frames = MIN(whole.evidence.first_obstructed, whole.sample->frame_count);
	g_autoptr(GArray) slots = slots_read(experiment);

	return 1 + (whole.evidence.kind == EVIDENCE_COMPLETE ? 1000 : 0) +
	       (experiment_stack_size(experiment) <= CHEAP_STACK_BYTES ? 100 : 0) +
	       4 * MIN(frames, USEFUL_FRAMES) + MIN(slots->len, USEFUL_SLOTS);
}

/* The best sample of each part of the block; *BEST is the index of the best of those. */
static GPtrArray *choose_samples(const struct job *job, const struct sample_block *block,
				 guint *best)
{
	const guint count = block->samples->len, parts = MIN(count, CHOSEN_SAMPLES);
	GPtrArray *chosen = g_ptr_array_new();
	unsigned highest = 0;

	for (guint part = 0; part < parts; part++) {
		guint winner = part * count / parts;
		unsigned most = 0;

		for (guint i = winner; i < (part + 1) * count / parts; i++) {
			const unsigned score = merit(job, block, i);

			winner = score > most ? i : winner;
			most = MAX(most, score);
		}
		g_ptr_array_add(chosen, block->samples->pdata[winner]);
		*best = most > highest ? part : *best;
		highest = MAX(highest, most);
	}
	return chosen;
}

/* SCORING names the case. SAVED is NULL for its own inputs, or the one mutation to try. */
static bool judge_case(const struct job *job, struct experiment *experiment, struct scoring scoring,
		       const struct mutation *saved, struct fc_error *err)
{
	const enum case_id id = case_id(scoring.setting);
	g_autoptr(GArray) script = script_create();
	__attribute__((cleanup(outcome_deinit))) struct outcome outcome;

	outcome_init(&outcome, -1);
	if (saved) {
		script_add(script, experiment, *saved);
		subject_stop(experiment->subject);
	}
	if (saved ? !experiment_try(experiment, saved, script->len, &outcome, err)
		  : !case_run(experiment, scoring.setting, script, &outcome, err))
		return false;
	/* The case counts as one trial of the sample, with the faults of all its inputs. */
	struct trial sum = experiment_whole(experiment);
	g_autofree char *detail = outcome_detail(&outcome, script, experiment->how.arch);

	/* A fault of the undamaged sample is the bug that the replay suite finds. */
	scoring.by_frames = id == CASE_UNDAMAGED && outcome.answer;
	if (scoring.by_frames) {
		trial_deinit(&sum);
		sum = trial_of(experiment->sample, &experiment->how);
		sum.support = experiment->support;
		trial_present(&sum, &(struct input){0}, NULL);
		trial_judge(&sum, outcome.answer);
		if (verdict_is_fatal(sum.judgement.verdict))
			g_array_index(sum.marks.list, struct mark, 0).frame =
				experiment->baselines[0].crashing_frame;
	} else {
		sum.judgement = outcome.all;
	}
	sum.detail = g_intern_string(detail);
	scoring.layout = id >= CASE_PERF_PREFERRED_MASK && id <= CASE_PERF_FIRST_CALL
				 ? LAYOUT_PERF
				 : experiment->how.layout;
	scoring.trials = &sum;
	scoring.count = 1;
	scoring.inputs = outcome.inputs;
	score_trials(job, &scoring);
	trial_deinit(&sum);
	return true;
}

static bool covers(const struct job *job, enum case_id id)
{
	return g_ptr_array_find(job->options->settings, &contract_cases[id], NULL);
}

/* The cases from FIRST to below END, or the one of a SAVED mutation. */
static bool judge_sample(const struct job *job, struct scoring scoring, const struct sample *sample,
			 int first, int end, const struct mutation *saved, struct fc_error *err)
{
	const struct recording *recording = scoring.block->recording;
	AUTO(experiment)
	experiment = experiment_create(job->subjects->pdata[scoring.unwinder], recording, sample);

	experiment->outcomes = results_probed(job->results, scoring.unwinder, recording->arch);
	for (int id = first; id < end; id++) {
		scoring.setting = &contract_cases[id];
		if ((saved ? scoring.setting == mutation_case(saved, recording->arch)
			   : covers(job, id)) &&
		    !judge_case(job, experiment, scoring, saved, err))
			return false;
	}
	return true;
}

/* The first sample that shows the preferred mask not to suffice, or else BEST. */
static const struct sample *sample_for_queries(const struct job *job,
					       const struct sample_block *block, guint unwinder,
					       const struct sample *best)
{
	for (guint i = 0; i < block->samples->len; i++) {
		AUTO(experiment)
		experiment = experiment_create(job->subjects->pdata[unwinder], block->recording,
					       block->samples->pdata[i]);

		if (mask_shortfall(experiment))
			return experiment->sample;
	}
	return best;
}

/* Every sample is sent, and the case is then run on each that leaks, or else on BEST. */
static bool judge_leaks(const struct job *job, struct scoring scoring, const struct sample *best,
			struct fc_error *err)
{
	AUTO(experiment)
	experiment = experiment_create(job->subjects->pdata[scoring.unwinder],
				       scoring.block->recording, best);
	g_autoptr(GPtrArray) leaking = g_ptr_array_new();

	if (!covers(job, CASE_LEAK_WHOLE) || !experiment->unwinder->description.has_tracker ||
	    !experiment->support || run_thins(job->options, scoring.unwinder))
		return true;
	const struct baseline *baseline = experiment_baseline(experiment, false, err);

	if (!baseline || (baseline_is_usable(baseline) &&
			  !leaks_among(experiment, scoring.block->samples, leaking, err)))
		return false;
	scoring.setting = &contract_cases[CASE_LEAK_WHOLE];
	if (!leaking->len)
		return judge_case(job, experiment, scoring, NULL, err);
	for (guint i = 0; i < leaking->len; i++) {
		if (!judge_sample(job, scoring, leaking->pdata[i], CASE_LEAK_WHOLE,
				  CASE_LEAK_WHOLE + 1, NULL, err))
			return false;
	}
	return true;
}

/* A recording that `fuzz` saved names the mutation that all its samples are to get. */
static bool judge_block(const struct job *job, const struct sample_block *block,
			struct fc_error *err)
{
	const char *text = block->recording->mutation;
	struct mutation saved;
	guint best = 0;

	if (text && !mutation_parse(&saved, text, block->recording->arch, err))
		return error_prefix(err, "%s", block->recording->path);
	if (!text && job->options->names_layouts && !(job->options->layouts >> LAYOUT_FULL & 1))
		return error_set(err, "each case of the malformed suite chooses its own layout; "
				      "leave out --layout");
	/* Choosing costs more than the search for leaks, which takes every sample anyway. */
	const bool takes_all =
		text || (job->options->settings->len == 1 && covers(job, CASE_LEAK_WHOLE));
	g_autoptr(GPtrArray) chosen =
		takes_all ? g_ptr_array_ref(block->samples) : choose_samples(job, block, &best);

	for (guint u = 0; u < job->subjects->len; u++) {
		const struct scoring scoring = {.block = block, .unwinder = u};

		for (guint i = 0; (text || !takes_all) && i < chosen->len; i++) {
			/* Streams cost process starts. */
			if (!judge_sample(job, scoring, chosen->pdata[i], 0,
					  text || i == best ? CASE_LEAK_WHOLE
							    : CASE_STREAM_PROCESSES,
					  text ? &saved : NULL, err))
				return false;
		}
		if (!text && !judge_leaks(job, scoring, chosen->pdata[best], err))
			return false;
		if (!text &&
		    (covers(job, CASE_ARCH_QUERIES) || covers(job, CASE_ARCH_ABI_QUERIES)) &&
		    !judge_sample(job, scoring,
				  sample_for_queries(job, block, u, chosen->pdata[best]),
				  CASE_ARCH_QUERIES, CASE_COUNT, NULL, err))
			return false;
	}
	return true;
}

const struct suite malformed_suite = {.traits = &malformed_traits,
				      .settings = contract_cases,
				      .setting_count = CASE_COUNT,
				      .judge_block = judge_block,
				      .explain = case_explain,
				      .reproduce = case_reproduce};
