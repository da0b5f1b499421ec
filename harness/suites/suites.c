#include "harness/base/text.h"
#include "harness/suites/suite.h"

static const struct suite *const suites[] = {&replay_suite, &probes_suite, &malformed_suite,
					     &tracker_suite};

static void add_settings(GPtrArray *settings, const struct suite *suite)
{
	for (size_t i = 0; i < suite->setting_count; i++) {
		if (!g_ptr_array_find(settings, &suite->settings[i], NULL))
			g_ptr_array_add(settings, (void *)&suite->settings[i]);
	}
}

const GPtrArray *suites_settings(void)
{
	static GPtrArray *all; /* first asked for before any thread starts */

	if (!all) {
		all = g_ptr_array_new();
		for (size_t i = 0; i < ARRAY_LEN(suites); i++)
			add_settings(all, suites[i]);
	}
	return all;
}

bool suites_choose(GPtrArray *chosen, const char *name, struct fc_error *err)
{
	const char *names[ARRAY_LEN(suites)];
	bool is_known = false;

	for (size_t i = 0; i < ARRAY_LEN(suites); i++) {
		names[i] = suites[i]->traits->name;
		if (g_ascii_strcasecmp(name, names[i]) == 0 ||
		    g_ascii_strcasecmp(name, "all") == 0) {
			add_settings(chosen, suites[i]);
			is_known = true;
		}
	}
	g_autofree char *list = text_join_names(names, ARRAY_LEN(names));

	return is_known || error_set(err, "unknown suite '%s'; use one of %s, all", name, list);
}

bool suites_judge_block(const struct job *job, const struct sample_block *block,
			struct fc_error *err)
{
	/* What `fuzz` saved means nothing without its mutation. */
	if (block->recording->mutation)
		return malformed_suite.judge_block(job, block, err);
	for (size_t i = 0; i < ARRAY_LEN(suites); i++) {
		bool covered = false;

		for (size_t k = 0; k < suites[i]->setting_count; k++)
			covered |= g_ptr_array_find(job->options->settings, &suites[i]->settings[k],
						    NULL);
		if (covered && suites[i]->judge_block && !suites[i]->judge_block(job, block, err))
			return false;
	}
	return true;
}

const struct suite *suite_asked(const struct question *question)
{
	for (size_t i = 0; question->test && question->test->rule && i < ARRAY_LEN(suites); i++) {
		if (suites[i]->traits == question->test->suite)
			return suites[i];
	}
	return question->recording->mutation ? &malformed_suite : &replay_suite;
}
