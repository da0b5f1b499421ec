#include "harness/cli/command.h"
#include "harness/report/report.h"
#include "harness/results/diff.h"
#include "harness/results/document.h"
#include "harness/suites/suite.h"

enum {
	OPT_FORMAT = 0x100,
	OPT_BISECT,
	GIT_BISECT_SKIP = 125
};

struct diff_arguments {
	const char *paths[2];
	bool json, bisect;
};

static const struct argp_option options[] = {
	{"format", OPT_FORMAT, "FORMAT", 0, "text (default) or json", 0},
	{"bisect", OPT_BISECT, NULL, 0,
	 "Exit 125, not 2, if the results cannot be compared: 'git bisect run' then skips the "
	 "commit instead of calling it bad",
	 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct diff_arguments *arguments = state->input;

	switch (key) {
	case OPT_FORMAT:
		arguments->json = g_ascii_strcasecmp(arg, "json") == 0;
		if (!arguments->json && g_ascii_strcasecmp(arg, "text") != 0)
			usage_error(state, "unknown format '%s'; use text or json", arg);
		break;
	case OPT_BISECT:
		arguments->bisect = true;
		break;
	case ARGP_KEY_ARG:
		if (state->arg_num < ARRAY_LEN(arguments->paths))
			arguments->paths[state->arg_num] = arg;
		break;
	case ARGP_KEY_END:
		if (state->arg_num != ARRAY_LEN(arguments->paths))
			usage_error(state,
				    "name two JSON reports, the older first; see '%s --help'",
				    state->name);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp argp = {
		options, parse, "OLD.json NEW.json",
		"Say what a change fixed and what it broke, from two outputs of 'check --format "
		"json' on the same recordings. Exit status 1 means that some sample got worse."
		"\vExamples:\n  framecheck diff before.json after.json\n"
		"  framecheck diff --bisect good.json this-commit.json"};
	struct diff_arguments arguments = {0};
	struct fc_error err;

	argp_parse(&argp, argc, argv, 0, NULL, &arguments);
	AUTO(results) old = results_create(suites_settings());
	AUTO(results) new = results_create(suites_settings());
	json_auto_t *before = results_load(old, arguments.paths[0], &err);
	json_auto_t *after = before ? results_load(new, arguments.paths[1], &err) : NULL;
	json_auto_t *diff = after ? results_diff(old, new, &err) : NULL;

	if (!diff) {
		command_fail(&err);
		return arguments.bisect ? (enum exit_status)GIT_BISECT_SKIP : EXIT_TROUBLE;
	}
	json_auto_t *bugs = diff_bugs(diff, before, after);
	if (arguments.json)
		json_print_document(stdout, json_incref(diff));
	else
		report_diff(stdout, diff, bugs);
	return json_array_size(json_object_get(diff, "broke")) ? EXIT_FINDINGS : EXIT_CLEAN;
}

const struct command command_diff = {"diff", "say what a change fixed and what it broke", 56, run};
