#include "harness/base/text.h"
#include "harness/cli/check_session.h"
#include "harness/malformed/witness.h"
#include "harness/report/comparison.h"
#include "harness/report/shard.h"
#include "harness/report/verdict_map.h"

enum {
	OPT_FORMAT = 0x300,
	OPT_ALLOW_UNLISTED,
	OPT_CFI_GAPS,
	OPT_SHARD,
	OPT_AS_SHARD,
	MAX_SHARDS = 10000
};

struct check {
	struct check_session session;
	report_writer *write;
	struct report_options report;
	struct shard_place shard;
};

static const struct argp_option options[] = {
	{"format", OPT_FORMAT, "FORMAT", 0, REPORT_FORMATS_HELP, 0},
	{"allow-unlisted", OPT_ALLOW_UNLISTED, NULL, 0,
	 "With --expect: a version of libdw, libunwind or gdb that has no file there is scored but "
	 "fails nothing",
	 0},
	{"cfi-gaps", OPT_CFI_GAPS, NULL, 0, "List the functions whose own CFI is wrong or missing",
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
	struct fc_error err;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &check->session;
		break;
	case OPT_FORMAT:
		check->write = report_writer_named(arg, &err);
		if (!check->write)
			usage_error(state, "%s", err.message);
		break;
	case OPT_ALLOW_UNLISTED:
		check->session.run.allow_unlisted = true;
		break;
	case OPT_CFI_GAPS:
		check->report.list_gaps = true;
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

/* Adds to the report's options what its format needs beyond the results. */
static bool prepare_report(struct check *check, const struct results *results,
			   const struct verdict_map *map, struct fc_error *err)
{
	const bool is_json = check->write == report_full_json;
	const bool for_merge = is_json && check->shard.count;
	struct report_options *report = &check->report;

	if (is_json)
		report->sample_verdicts = verdict_map_json(map);
	if (for_merge || check->write == report_html) {
		report->comparisons =
			comparisons_replay(results, &check->session.run, witness_text, err);
		if (!report->comparisons)
			return false;
	}
	if (!for_merge)
		return true;
	check->shard.named_unwinders = check->session.arguments.unwinders->len;
	report->shard = shard_json(&check->shard, results, &check->session.run, report, err);
	return report->shard;
}

static enum exit_status check_and_report(struct check *check)
{
	AUTO(verdict_map) map = verdict_map_create();
	struct fc_error err;

	if (!check_session_open(&check->session, false, &err))
		return command_fail(&err);
	if (check->write == report_full_json) {
		check->session.run.observe = verdict_map_observe;
		check->session.run.context = map;
	}
	AUTO(results) results = check_session_run(&check->session, &err);

	if (!results || !prepare_report(check, results, map, &err))
		return command_fail(&err);
	check->write(stdout, results, &check->report);
	/* A shard may well be empty; `merge` asks this of the whole. */
	if (check->shard.count < 2 && !check_session_judged(&check->session, results, &err))
		return command_fail(&err);
	return results_unexpected(results) ? EXIT_FINDINGS : EXIT_CLEAN;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &check_session_argp}, {0}};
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
	struct check check = {.write = report_text, .report.program = invoked_as};

	check_session_init(&check.session);
	argp_parse(&argp, argc, argv, 0, NULL, &check);
	enum exit_status status = check_and_report(&check);

	json_decref(check.report.comparisons);
	json_decref(check.report.sample_verdicts);
	json_decref(check.report.shard);
	check_session_deinit(&check.session);
	return status;
}

const struct command command_check = {
	"check", "replay recordings to unwinders and judge every frame", 30, run};
