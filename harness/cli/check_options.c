#include "harness/cli/check_options.h"

#include "harness/base/text.h"

enum {
	OPT_ALLOW_UNLISTED = 0x300,
	OPT_GATE,
	OPT_TIME,
	OPT_SHARD,
	OPT_AS_SHARD,
	MAX_SHARDS = 10000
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

static const struct argp_child children[] = {
	{.argp = &check_session_argp}, {.argp = &report_options_argp}, {0}};
const struct argp check_argp = {options, parse, .children = children};

bool check_mark_as_shard(struct check *check, struct results *results, struct fc_error *err)
{
	struct shard_place place = check->shard.count ? check->shard : (struct shard_place){1, 1};

	place.named_unwinders = check->session.arguments.unwinders->len;
	results->shard = shard_json(&place, results, &check->session.run, err);
	return results->shard;
}
