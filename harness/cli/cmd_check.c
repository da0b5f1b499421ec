#include "harness/base/text.h"
#include "harness/cli/check_session.h"
#include "harness/cli/report_options.h"
#include "harness/suites/suite.h"

enum {
	OPT_ALLOW_UNLISTED = 0x300,
	OPT_GATE,
	OPT_TIME,
	OPT_SHARD,
	OPT_AS_SHARD,
	MAX_SHARDS = 10000
};

struct check {
	struct check_session session;
	struct report_arguments report;
	struct shard_place shard;
};

static const struct argp_option options[] = {
	{"allow-unlisted", OPT_ALLOW_UNLISTED, NULL, 0,
	 "With --expect: a version of libdw, libunwind or gdb that has no file there is scored but "
	 "fails nothing",
	 0},
	{"gate", OPT_GATE, "SUBJECT", 0,
	 "With --allow-unlisted: still hold every version of this subject, such as elfutils, to "
	 "the nearest that is listed",
	 0},
	{"time", OPT_TIME, NULL, 0,
	 "In the JSON, add the CPU time of each unwinder's own calls, where its adapter gives that",
	 0},
	{"shard", OPT_SHARD, "I/N", 0,
	 "Judge only the Ith of N even parts, counted from 1; 'merge' joins their JSON", 0},
	{"as-shard", OPT_AS_SHARD, "I/N", 0,
	 "Judge all of these recordings, as the Ith of N parts that were split elsewhere", 0},
	{0},
};

static void parse_shard(struct check *check, const char *text, bool own_recordings,
			const struct argp_state *state)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", 2);
	uint64_t index, count;

	if (g_strv_length(parts) != 2 || !text_to_number(parts[1], MAX_SHARDS, &count) ||
	    !text_to_number(parts[0], count, &index) || !index)
		usage_error(state,
			    "'%s' is not a shard; write I/N, such as 2/4, with I from 1 to N and "
			    "N at most %d",
			    text, MAX_SHARDS);
	check->shard = (struct shard_place){index, count, own_recordings};
	check->session.run.is_shard = true;
	check->session.run.selection.shard = index;
	check->session.run.selection.shard_count = own_recordings ? 0 : count;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct check *check = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &check->session;
		state->child_inputs[1] = &check->report;
		break;
	case OPT_ALLOW_UNLISTED:
		check->session.run.allow_unlisted = true;
		break;
	case OPT_TIME:
		check->session.run.is_timed = true;
		break;
	case OPT_GATE:
		g_ptr_array_add(check->session.run.gated, arg);
		break;
	case OPT_SHARD:
	case OPT_AS_SHARD:
		parse_shard(check, arg, key == OPT_AS_SHARD, state);
		break;
	case ARGP_KEY_END:
		if (check->shard.count && check->session.arguments.has_sample)
			usage_error(state,
				    "one --sample cannot be split into shards; leave one out");
		if (check->shard.own_recordings && check->session.run.selection.limit)
			usage_error(state,
				    "--limit draws from the whole run, which --as-shard does "
				    "not see; use --shard");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* Adds what the report's format needs beyond a run's results. */
static bool complete_results(struct check *check, struct results *results, struct fc_error *err)
{
	const bool for_merge = check->report.write == report_json && check->shard.count;

	if ((for_merge || check->report.write == report_html) &&
	    !suites_compare_examples(results, &check->session.run, err))
		return false;
	check->shard.named_unwinders = check->session.arguments.unwinders->len;
	results->shard =
		for_merge ? shard_json(&check->shard, results, &check->session.run, err) : NULL;
	return results->shard || !for_merge;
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
			       results_judged_something(results, check->shard.named_unwinders, &err)
		       ? status
		       : command_fail(&err);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {
		{.argp = &check_session_argp}, {.argp = &report_options_argp}, {0}};
	static const struct argp argp = {
		options, parse, "PATH...",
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
