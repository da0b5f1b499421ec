#include "harness/judge/suite.h"

#include "harness/base/text.h"
#include "harness/judge/worker.h"

static void *replay_create(const struct run_options *options, struct results *results, GMutex *lock)
{
	return worker_create(options, results, lock);
}

static bool replay_block(void *worker, const struct sample_block *block, struct fc_error *err)
{
	return worker_judge_block(worker, block, err);
}

static void replay_destroy(void *worker)
{
	worker_destroy(worker);
}

const struct suite replay_suite = {"replay", replay_create, replay_block, replay_destroy};

static const struct suite *const suites[] = {&replay_suite};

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
