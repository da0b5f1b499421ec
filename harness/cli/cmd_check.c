#include "harness/cli/check_options.h"
#include "harness/suites/suite.h"

/* Adds what the report's format needs beyond a run's results. */
static bool complete_results(struct check *check, struct results *results, struct fc_error *err)
{
	const bool for_merge = check->report.write == report_json && check->shard.count;

	if ((for_merge || check->report.write == report_html) &&
	    !suites_compare_examples(results, &check->session.run, err))
		return false;
	return !for_merge || check_mark_as_shard(check, results, err);
}

static enum exit_status check_and_report(struct check *check)
{
	struct fc_error err;

	check->session.run.keeps_sample_verdicts =
		check->report.write == report_json || check->report.baseline;
	check->session.run.only_notes = check->report.baseline && !check->session.expect_folder;
	AUTO(results)
	results = check_session_open(&check->session, false, &err)
			  ? check_session_run(&check->session, &err)
			  : NULL;

	if (!results || !complete_results(check, results, &err))
		return command_fail(&err);
	const enum exit_status status = report_print(&check->report, results);

	/* A shard may well be empty; `merge` asks this of the whole. */
	return check->shard.count > 1 ||
			       results_judged_something(
				       results, check->session.arguments.unwinders->len, &err)
		       ? status
		       : command_fail(&err);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &check_argp}, {0}};
	static const struct argp argp = {
		NULL, NULL, "PATH...",
		"Replay recordings, or folders of them, to unwinders and judge every frame. "
		"--unwinder and --layout may be repeated; the default is every installed unwinder."
		"\vExamples:\n  framecheck check corpus\n  framecheck check --unwinder "
		"./my-adapter --layout all --format json run.fcr\n"
		"  framecheck check --format html corpus >report.html\n"
		"  framecheck check --shard 2/4 --format json corpus >shard-2.json\n"
		"  framecheck check --unwinder elfutils --sample 7 --wrap 'gdb --args' run.fcr",
		.children = children};
	struct check check = {0};

	check_session_init(&check.session);
	argp_parse(&argp, argc, argv, 0, NULL, &check);
	enum exit_status status = check_and_report(&check);

	check_session_deinit(&check.session);
	return status;
}

const struct command command_check = {
	"check", "replay recordings to unwinders and judge every frame", 30, run};
