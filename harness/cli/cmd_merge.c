#include "harness/cli/report_options.h"
#include "harness/results/merge.h"
#include "harness/suites/suite.h"

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &report_options_argp}, {0}};
	static const struct argp argp = {
		NULL, NULL, "SHARD.json...",
		"Join the outputs of 'check --shard I/N --format json' into the report and exit "
		"status of the whole run. It needs neither the recordings nor the unwinders."
		"\vExamples:\n  framecheck merge shard-*.json\n"
		"  framecheck merge --format html shard-*.json >report.html",
		.children = children};
	struct report_arguments report;
	AUTO(results) results = results_create(suites_settings());
	struct fc_error err = {
		"name the JSON report of every shard; see 'framecheck merge --help'"};
	bool named = false;
	int first = argc;

	argp_parse(&argp, argc, argv, 0, &first, &report);
	if (first == argc || !results_merge(results, argv + first, argc - first, &named, &err))
		return command_fail(&err);
	const enum exit_status status = report_print(&report, results);

	return results_judged_something(results, named, &err) ? status : command_fail(&err);
}

const struct command command_merge = {"merge", "join the results of shards into one report", 55,
				      run};
