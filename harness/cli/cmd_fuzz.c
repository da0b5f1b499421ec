#include <errno.h>

#include "harness/cli/check_session.h"
#include "harness/cli/report_options.h"
#include "harness/suites/malformed/fuzz.h"

enum {
	OPT_SEED = 0x300,
	OPT_SECONDS,
	OPT_INPUTS
};

struct campaign {
	struct check_session session;
	struct fuzz_options fuzz;
	struct report_arguments report;
};

static const struct argp_option options[] = {
	{"output", 'o', "DIR", 0, "Save each finding here, as a recording that 'check' replays", 0},
	{"seed", OPT_SEED, "N", 0, "The same seed tries the same inputs (default: 1)", 0},
	{"seconds", OPT_SECONDS, "N", 0, "Stop after this long (default: 60)", 0},
	{"inputs", OPT_INPUTS, "N", 0, "Stop after this many inputs", 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct campaign *campaign = state->input;
	struct replay_arguments *arguments = &campaign->session.arguments;
	if (key == ARGP_KEY_INIT) {
		state->child_inputs[1] = &campaign->report;
		state->child_inputs[0] = arguments;
	} else if (key == 'o') {
		campaign->fuzz.folder = arg;
	} else if (key == OPT_SEED) {
		campaign->fuzz.seed = (uint32_t)option_number(state, "--seed", arg, 0, UINT32_MAX);
	} else if (key == OPT_SECONDS) {
		campaign->fuzz.seconds =
			(double)option_number(state, "--seconds", arg, 1, INT32_MAX);
	} else if (key == OPT_INPUTS) {
		campaign->fuzz.inputs = option_number(state, "--inputs", arg, 1, INT64_MAX);
	} else if (key != ARGP_KEY_END) {
		return ARGP_ERR_UNKNOWN;
	} else if (!campaign->fuzz.folder || arguments->unwinders->len != 1 ||
		   arguments->has_sample || arguments->layouts != 1U << LAYOUT_FULL) {
		usage_error(state, "name one --unwinder and a folder with -o; leave out --sample "
				   "and --layout");
	}
	return 0;
}

static enum exit_status fuzz_and_report(struct campaign *campaign)
{
	struct fc_error err;

	if (!check_session_open(&campaign->session, false, &err))
		return command_fail(&err);
	if (g_mkdir_with_parents(campaign->fuzz.folder, 0777) != 0) {
		error_format(&err, "cannot create %s: %s; choose another folder",
			     campaign->fuzz.folder, g_strerror(errno));
		return command_fail(&err);
	}
	AUTO(results) results = fuzz_run(&campaign->session.run, &campaign->fuzz, &err);

	if (!results || !results_judged_something(results, true, &err))
		return command_fail(&err);
	return report_print(&campaign->report, results);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {
		{.argp = &replay_options_argp}, {.argp = &format_option_argp}, {0}};
	static const struct argp argp = {options, parse, "--unwinder NAME -o DIR PATH...",
					 "Send random mutations of recorded samples to an "
					 "unwinder, under the rules of the malformed suite."
					 "\vExample:\n  framecheck fuzz --unwinder elfutils "
					 "--seconds 20 -o found corpus/x86_64",
					 .children = children};
	struct campaign campaign = {.fuzz = {.seed = 1, .seconds = 60}};

	check_session_init(&campaign.session);
	argp_parse(&argp, argc, argv, 0, NULL, &campaign);
	const enum exit_status status = fuzz_and_report(&campaign);

	check_session_deinit(&campaign.session);
	return status;
}

const struct command command_fuzz = {"fuzz", "send random mutations of samples to an unwinder", 55,
				     run};
