#include "harness/judge/suite.h"

#include "harness/base/text.h"
#include "harness/judge/worker.h"
#include "harness/malformed/malformed.h"

struct replay_job {
	struct worker *worker;
	void *malformed; /* for the recordings that `fuzz` saved */
};

static void *replay_create(const struct run_options *options, struct results *results, GMutex *lock)
{
	const struct replay_job job = {worker_create(options, results, lock),
				       malformed_suite.create(options, results, lock)};

	return g_memdup2(&job, sizeof(job));
}

static bool replay_block(void *state, const struct sample_block *block, struct fc_error *err)
{
	const struct replay_job *job = state;

	return block->recording->mutation ? malformed_suite.judge_block(job->malformed, block, err)
					  : worker_judge_block(job->worker, block, err);
}

static void replay_destroy(void *state)
{
	struct replay_job *job = state;

	worker_destroy(job->worker);
	malformed_suite.destroy(job->malformed);
	g_free(job);
}

const struct suite replay_suite = {"replay", replay_create, replay_block, replay_destroy};

static const struct suite *const suites[] = {&replay_suite, &malformed_suite};

const struct suite *suite_named(const char *name, struct fc_error *err)
{
	const char *names[ARRAY_LEN(suites)];

	for (size_t i = 0; i < ARRAY_LEN(suites); i++) {
		names[i] = suites[i]->name;
		if (g_ascii_strcasecmp(name, names[i]) == 0)
			return suites[i];
	}
	g_autofree char *list = text_join_names(names, ARRAY_LEN(names));

	error_format(err, "unknown suite '%s'; use one of %s", name, list);
	return NULL;
}
