#include "harness/judge/worker.h"

#include "harness/judge/account.h"
#include "harness/judge/gaps.h"

/* For a slow unwinder that the user did not name, and so chose no timeout for. */
enum {
	SLOW_TIMEOUT_SECONDS = 120,
	MANY_FRAMES = 200,
};

struct worker {
	const struct run_options *options;
	struct results *results;
	GMutex *lock;
	GPtrArray *subjects;
};

/* One block in one layout. */
struct pass {
	const struct sample_block *block;
	struct checker checker;
	struct presentation how;
	struct input input;
	struct gap_collector *gaps; /* NULL if another layout has collected them */
	struct evidence *evidence;
	size_t examined; /* samples that have their evidence */
	/* Of the unwinder whose turn it is. */
	const struct arch_support *support;
	const struct selection *thinning; /* NULL if it gets every sample */
	struct judgement *judgements;
	const char **details;
};

struct worker *worker_create(const struct run_options *options, struct results *results,
			     GMutex *lock)
{
	struct worker *worker = g_new(struct worker, 1);

	*worker = (struct worker){options, results, lock,
				  g_ptr_array_new_with_free_func((GDestroyNotify)subject_destroy)};
	for (guint i = 0; i < options->unwinders->len; i++) {
		const struct unwinder *unwinder = options->unwinders->pdata[i];
		const struct subject_options how = {
			(const char *const *)unwinder->argv,
			(const char *const *)options->replay.wrapper,
			MAX(options->replay.timeout, unwinder->thinned ? SLOW_TIMEOUT_SECONDS : 0)};

		g_ptr_array_add(worker->subjects, subject_create(&how));
	}
	return worker;
}

void worker_destroy(struct worker *worker)
{
	if (worker)
		g_ptr_array_unref(worker->subjects);
	g_free(worker);
}

/*
 * Builds a sample's input, and the evidence of all up to it. Doing that as requests go out, and not
 * beforehand, lets the adapter work meanwhile.
 */
static void present(struct pass *pass, size_t index)
{
	for (size_t i = MIN(index, pass->examined); i <= index; i++) {
		const struct sample *sample = pass->block->samples->pdata[i];

		input_build(&pass->input, sample, &pass->how);
		if (i == pass->examined)
			evidence_init(&pass->evidence[pass->examined++], &pass->checker, sample,
				      &pass->input.view, pass->gaps ? gap_collector_observe : NULL,
				      pass->gaps);
	}
}

static struct request make_request(void *context, size_t index)
{
	struct pass *pass = context;
	const struct sample *sample = pass->block->samples->pdata[index];

	if (sample->truth != TRUTH_KNOWN ||
	    (pass->thinning &&
	     !selection_thins_to(pass->thinning, pass->block->recording, sample->number)))
		return (struct request){0};
	present(pass, index);
	return (struct request){.message = &pass->input.message, .space = sample->space};
}

static void take_answer(void *context, size_t index, const struct answer *answer)
{
	struct pass *pass = context;
	struct judgement *judgement = &pass->judgements[index];

	if (index >= pass->examined)
		present(pass, index);
	judge_answer(pass->block->samples->pdata[index], &pass->evidence[index], &pass->checker,
		     pass->support, answer, judgement);
	const bool is_about_stopping = judgement->verdict <= VERDICT_PROTOCOL_ERROR ||
				       judgement->verdict == VERDICT_SHORT ||
				       judgement->verdict == VERDICT_UNSUPPORTED;

	pass->details[index] =
		is_about_stopping && *answer->detail ? g_intern_string(answer->detail) : NULL;
}

/* A slow unwinder's time may grow with the square of a stack's depth, as gdb's does. */
static bool is_deep(const struct sample_block *block)
{
	for (guint i = 0; i < block->samples->len; i++) {
		if (((struct sample *)block->samples->pdata[i])->frame_count > MANY_FRAMES)
			return true;
	}
	return false;
}

static bool judge_unwinder(struct worker *worker, struct pass *pass, guint index,
			   struct fc_error *err)
{
	const struct unwinder *unwinder = worker->options->unwinders->pdata[index];
	const struct replay replay = {pass->block->samples->len, make_request, take_answer, pass,
				      .never_give_up = false};

	pass->support = description_arch(unwinder->description, pass->how.arch);
	pass->thinning = run_thins(worker->options, index) ? &worker->options->selection : NULL;
	if (!pass->support || !(unwinder->description->layouts >> pass->how.layout & 1) ||
	    (pass->thinning && is_deep(pass->block))) {
		for (size_t i = 0; i < replay.count; i++)
			take_answer(pass, i, &(struct answer){ANSWER_NOT_ASKED, .detail = ""});
	} else if (!subject_replay(worker->subjects->pdata[index], &replay, err)) {
		return error_prefix(err, "unwinder '%s'", unwinder->argument);
	}
	const struct block_outcome outcome = {
		pass->block,
		index,
		{g_intern_string(unwinder->name), g_intern_string(unwinder_host(unwinder)),
		 pass->how.arch, pass->how.layout},
		pass->evidence,
		pass->judgements,
		pass->details,
	};

	account_block(worker->results, worker->lock, worker->options, &outcome);
	return true;
}

static bool judge_layout(struct worker *worker, struct pass *pass, struct fc_error *err)
{
	bool judged = true;

	for (guint i = 0; judged && i < worker->subjects->len; i++)
		judged = judge_unwinder(worker, pass, i, err);
	while (pass->examined)
		evidence_deinit(&pass->evidence[--pass->examined]);
	return judged;
}

bool worker_judge_block(struct worker *worker, const struct sample_block *block,
			struct fc_error *err)
{
	const struct recording *recording = block->recording;
	g_autofree struct evidence *evidence = g_new(struct evidence, block->samples->len);
	g_autofree struct judgement *judgements = g_new(struct judgement, block->samples->len);
	g_autofree const char **details = g_new(const char *, block->samples->len);
	struct pass pass = {
		.block = block, .evidence = evidence, .judgements = judgements, .details = details};
	AUTO(gap_collector) gaps = gap_collector_create(recording->arch, recording->path);

	pass.gaps = gaps;
	checker_init(&pass.checker, recording->arch, recording->signature_mask);
	for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++) {
		if (!(worker->options->layouts >> layout & 1) ||
		    !layout_exists_on(layout, recording->arch))
			continue;
		pass.how = replay_presentation(&worker->options->replay, recording, layout);
		if (!judge_layout(worker, &pass, err))
			return false;
		pass.gaps = NULL;
	}
	g_mutex_lock(worker->lock);
	gap_collector_report(gaps, worker->results);
	g_mutex_unlock(worker->lock);
	return true;
}
