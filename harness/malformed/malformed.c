#include "harness/malformed/malformed.h"

#include "harness/judge/account.h"
#include "harness/malformed/cases.h"

enum {
	CHOSEN_SAMPLES = 3,
	/* Deeper and larger stacks cost more, and show nothing new. */
	USEFUL_FRAMES = 8,
	USEFUL_SLOTS = 32,
	CHEAP_STACK_BYTES = 8192,
};

struct job {
	const struct run_options *options;
	struct results *results;
	GMutex *lock;
	GPtrArray *rigs;
};

static void *job_create(const struct run_options *options, struct results *results, GMutex *lock)
{
	struct job *job = g_new(struct job, 1);

	*job = (struct job){options, results, lock,
			    g_ptr_array_new_with_free_func((GDestroyNotify)rig_destroy)};
	for (guint i = 0; i < options->unwinders->len; i++)
		g_ptr_array_add(job->rigs,
				rig_create(options->unwinders->pdata[i], &options->replay));
	return job;
}

static void job_destroy(void *job)
{
	g_ptr_array_unref(((struct job *)job)->rigs);
	g_free(job);
}

static void evidence_of_whole(struct evidence *evidence, const struct rig *rig)
{
	struct presentation how = rig->how;
	struct input input;

	how.layout = LAYOUT_FULL;
	input_build(&input, rig->sample, &how);
	evidence_init(evidence, &rig->checker, rig->sample, &input.view, NULL, NULL);
}

/* A sample is good to damage if much can be learnt from it whole. The unwinder has no say. */
static unsigned merit(const struct rig *rig)
{
	struct evidence evidence;

	if (rig->sample->truth != TRUTH_KNOWN)
		return 0;
	evidence_of_whole(&evidence, rig);
	const size_t frames = MIN(evidence.first_obstructed, rig->sample->frame_count);
	const bool complete = evidence.kind == EVIDENCE_COMPLETE;
	g_autoptr(GArray) slots = slots_read(rig);

	evidence_deinit(&evidence);
	return 1 + (complete ? 1000 : 0) + (rig_stack_size(rig) <= CHEAP_STACK_BYTES ? 100 : 0) +
	       4 * MIN(frames, USEFUL_FRAMES) + MIN(slots->len, USEFUL_SLOTS);
}

/* The best sample of each part of the block; *BEST is the index of the best of those. */
static GPtrArray *choose_samples(struct rig *rig, const struct sample_block *block, guint *best)
{
	const guint count = block->samples->len, parts = MIN(count, CHOSEN_SAMPLES);
	GPtrArray *chosen = g_ptr_array_new();
	unsigned highest = 0;

	*best = 0;
	for (guint part = 0; part < parts; part++) {
		guint winner = part * count / parts;
		unsigned most = 0;

		for (guint i = winner; i < (part + 1) * count / parts; i++) {
			rig_load(rig, block->recording, block->samples->pdata[i]);
			const unsigned score = merit(rig);

			if (score > most) {
				most = score;
				winner = i;
			}
		}
		g_ptr_array_add(chosen, block->samples->pdata[winner]);
		if (most > highest) {
			highest = most;
			*best = part;
		}
	}
	return chosen;
}

/* Books one case on the rig's sample. */
static void account_outcome(const struct job *job, guint unwinder, const struct sample_block *whole,
			    const struct contract_case *test, const GArray *script,
			    const struct outcome *outcome)
{
	const struct rig *rig = job->rigs->pdata[unwinder];
	const bool is_perf =
		case_id(test) >= CASE_PERF_PREFERRED_MASK && case_id(test) <= CASE_PERF_FIRST_CALL;
	const struct cell cell = {g_intern_string(rig->unwinder->name),
				  g_intern_string(unwinder_host(rig->unwinder)), rig->how.arch,
				  is_perf ? LAYOUT_PERF : rig->how.layout, test};
	g_autofree char *text = outcome_detail(outcome, script, rig->how.arch);
	const char *detail = g_intern_string(text);
	g_autoptr(GPtrArray) one = g_ptr_array_new();
	struct sample_block block = *whole;
	struct evidence evidence;

	g_ptr_array_add(one, (void *)rig->sample);
	block.samples = one;
	evidence_of_whole(&evidence, rig);
	account_block(job->results, job->lock, job->options,
		      &(struct block_outcome){.block = &block,
					      .unwinder = unwinder,
					      .cell = cell,
					      .evidence = &evidence,
					      .judgements = &outcome->all,
					      .details = &detail});
	evidence_deinit(&evidence);
	g_mutex_lock(job->lock);
	results_add_tally(job->results, &(struct tally){cell, .inputs = outcome->inputs});
	g_mutex_unlock(job->lock);
}

/* SAVED is NULL for a named case, or the one mutation to try. */
static bool judge_case(const struct job *job, guint unwinder, const struct sample_block *block,
		       const struct contract_case *test, const struct mutation *saved,
		       struct fc_error *err)
{
	struct rig *rig = job->rigs->pdata[unwinder];
	g_autoptr(GArray) script = script_create();
	struct outcome outcome;

	outcome_init(&outcome, -1);
	if (saved) {
		script_add(script, rig, *saved);
		subject_stop(rig->subject);
	}
	const bool ran = saved ? rig_try(rig, saved, script->len, &outcome, err)
			       : case_run(rig, test, script, &outcome, err);

	if (ran)
		account_outcome(job, unwinder, block, test, script, &outcome);
	outcome_deinit(&outcome);
	return ran;
}

/* A recording that `fuzz` saved names the mutation that its samples are to get. */
static bool judge_saved(const struct job *job, const struct sample_block *block,
			struct fc_error *err)
{
	const struct recording *recording = block->recording;
	struct mutation mutation;

	if (!mutation_parse(&mutation, recording->mutation, recording->arch, err))
		return error_prefix(err, "%s", recording->path);
	for (guint u = 0; u < job->rigs->len; u++) {
		for (guint i = 0; i < block->samples->len; i++) {
			rig_load(job->rigs->pdata[u], recording, block->samples->pdata[i]);
			if (!judge_case(job, u, block, mutation_case(&mutation, recording->arch),
					&mutation, err))
				return false;
		}
	}
	return true;
}

static bool judge_block(void *state, const struct sample_block *block, struct fc_error *err)
{
	const struct job *job = state;
	const struct run_options *options = job->options;
	const uint64_t cases = options->cases ? options->cases : UINT64_MAX;
	guint best;

	if (block->recording->mutation)
		return judge_saved(job, block, err);
	if (!(options->layouts >> LAYOUT_FULL & 1))
		return error_set(err, "each case of the malformed suite chooses its own layout; "
				      "leave out --layout");
	g_autoptr(GPtrArray) chosen = choose_samples(job->rigs->pdata[0], block, &best);

	for (guint u = 0; u < job->rigs->len; u++) {
		for (guint i = 0; i < chosen->len; i++) {
			/* Streams cost process starts, and queries need no sample. */
			const int end = i == best ? CASE_COUNT : CASE_STREAM_PROCESSES;

			rig_load(job->rigs->pdata[u], block->recording, chosen->pdata[i]);
			for (int id = 0; id < end; id++) {
				if (cases >> id & 1 &&
				    !judge_case(job, u, block, &contract_cases[id], NULL, err))
					return false;
			}
		}
	}
	return true;
}

const struct suite malformed_suite = {"malformed", job_create, judge_block, job_destroy};
