#include "harness/cli/check_session.h"
#include "harness/report/shard.h"

enum {
	OPT_FORMAT = 0x100,
	OPT_CFI_GAPS
};

struct merge_arguments {
	char **paths;
	size_t count;
	report_writer *write;
	struct report_options report;
};

static const struct argp_option options[] = {
	{"format", OPT_FORMAT, "FORMAT", 0, REPORT_FORMATS_HELP, 0},
	{"cfi-gaps", OPT_CFI_GAPS, NULL, 0, "List the functions whose own CFI is wrong or missing",
	 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct merge_arguments *arguments = state->input;
	struct fc_error err;

	switch (key) {
	case OPT_FORMAT:
		arguments->write = report_writer_named(arg, &err);
		if (!arguments->write)
			usage_error(state, "%s", err.message);
		break;
	case OPT_CFI_GAPS:
		arguments->report.list_gaps = true;
		break;
	case ARGP_KEY_ARGS:
		arguments->paths = state->argv + state->next;
		arguments->count = state->argc - state->next;
		break;
	case ARGP_KEY_NO_ARGS:
		usage_error(state, "name the JSON report of every shard; see '%s --help'",
			    state->name);
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp argp = {
		options, parse, "SHARD.json...",
		"Join the outputs of 'check --shard I/N --format json' into the report and exit "
		"status of the whole run. It needs neither the recordings nor the unwinders."
		"\vExamples:\n  framecheck merge shard-*.json\n"
		"  framecheck merge --format html shard-*.json >report.html"};
	struct merge_arguments arguments = {.write = report_text, .report.program = invoked_as};
	__attribute__((cleanup(merged_deinit))) struct merged merged = {0};
	struct fc_error err;

	argp_parse(&argp, argc, argv, 0, NULL, &arguments);
	if (!merged_init(&merged, arguments.paths, arguments.count, &err))
		return command_fail(&err);
	arguments.report.comparisons = merged.comparisons;
	arguments.report.sample_verdicts = merged.sample_verdicts;
	arguments.write(stdout, merged.results, &arguments.report);
	if (!something_was_judged(merged.results, merged.named_unwinders, &err))
		return command_fail(&err);
	return results_unexpected(merged.results) ? EXIT_FINDINGS : EXIT_CLEAN;
}

const struct command command_merge = {"merge", "join the results of shards into one report", 55,
				      run};
