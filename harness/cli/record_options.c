#include "harness/cli/record_options.h"

#include <inttypes.h>

#include "harness/base/text.h"
#include "harness/known/names.h"

enum {
	OPT_ENGINE = 0x100,
	OPT_EVERY,
	OPT_SYSROOT,
	OPT_QEMU,
	OPT_CPU,
	OPT_ENV,
	OPT_RESAMPLE,
	OPT_MAX_INSTRUCTIONS,
	OPT_MAX_SECONDS,
	OPT_FOLLOW,
	OPT_NO_FOLLOW,
	OPT_CANARIES,
	OPT_MAX_CALL_STEPS,
	OPT_MAX_IDLE_CALLS,
};

static const struct argp_option options[] = {
	{"engine", OPT_ENGINE, "plugin|gdb|native", 0,
	 "How to follow the guest: under QEMU by the plugin (default) or its gdb stub, or on this "
	 "machine's own CPU and kernel by ptrace",
	 0},
	{"canaries", OPT_CANARIES, NULL, 0,
	 "Give each preserved register a distinct value while a --function runs", 0},
	{"max-call-steps", OPT_MAX_CALL_STEPS, "N", 0,
	 "With --engine native, let a chosen call run free after N steps that show nothing new "
	 "(default: 1000000)",
	 0},
	{"max-idle-calls", OPT_MAX_IDLE_CALLS, "N", 0,
	 "And watch chosen code only from time to time after N such calls (default: 1000)", 0},
	{"every", OPT_EVERY, "new|all|N", 0,
	 "Sample each instruction and call site the first time (default), always, or every Nth "
	 "instruction",
	 0},
	{"resample", OPT_RESAMPLE, NULL, 0,
	 "With --every new, sample an instruction again when its frame has another size", 0},
	{"max-instructions", OPT_MAX_INSTRUCTIONS, "N", 0, "End the guest after N instructions", 0},
	{"max-seconds", OPT_MAX_SECONDS, "SECONDS", 0, "End the guest after this time", 0},
	{"follow", OPT_FOLLOW, NULL, 0,
	 "Record child processes, and programs started by exec (audit's default)", 0},
	{"no-follow", OPT_NO_FOLLOW, NULL, 0, "Record only the first process (record's default)",
	 0},
	{"sysroot", OPT_SYSROOT, "DIR", 0,
	 "Where the guest's loader and libraries are (default: the installed cross libc)", 0},
	{"qemu", OPT_QEMU, "PROGRAM", 0, "The qemu-user to run (default: qemu-ARCH from PATH)", 0},
	{"cpu", OPT_CPU, "MODEL", 0, "QEMU's CPU model", 0},
	{"env", OPT_ENV, "NAME[=VALUE]", 0,
	 "Set or pass on a variable; the guest's environment is otherwise empty", 0},
	{0},
};

static uint64_t parse_every(const struct argp_state *state, const char *text)
{
	uint64_t every;

	if (strcmp(text, "new") == 0)
		return EVERY_NEW;
	if (strcmp(text, "all") == 0)
		return 1;
	if (!text_to_number(text, INT64_MAX, &every) || every == 0)
		usage_error(state, "--every takes new, all or a number above 0, not '%s'", text);
	return every;
}

static double parse_seconds(const struct argp_state *state, const char *text)
{
	char *end;
	const double seconds = g_ascii_strtod(text, &end);

	if (*end || !(seconds > 0 && seconds <= 1e9))
		usage_error(state, "--max-seconds takes a number above 0, not '%s'", text);
	return seconds;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct record_options *record = state->input;

	switch (key) {
	case OPT_ENGINE:
		record->engine = engine_named(arg);
		if (!record->engine)
			usage_error(state, "--engine takes plugin, gdb or native, not '%s'", arg);
		break;
	case OPT_EVERY:
		record->settings.every = parse_every(state, arg);
		break;
	case OPT_RESAMPLE:
		record->settings.resample_paths = true;
		break;
	case OPT_MAX_INSTRUCTIONS:
		record->settings.max_instructions =
			option_number(state, "--max-instructions", arg, 1, INT64_MAX);
		break;
	case OPT_MAX_CALL_STEPS:
		record->max_call_steps =
			option_number(state, "--max-call-steps", arg, 1, INT64_MAX);
		break;
	case OPT_MAX_IDLE_CALLS:
		record->max_idle_calls =
			option_number(state, "--max-idle-calls", arg, 1, INT64_MAX);
		break;
	case OPT_CANARIES:
		record->canaries = true;
		break;
	case OPT_MAX_SECONDS:
		record->max_seconds = parse_seconds(state, arg);
		break;
	case OPT_FOLLOW:
	case OPT_NO_FOLLOW:
		record->follow = key == OPT_FOLLOW;
		break;
	case OPT_SYSROOT:
		record->sysroot = arg;
		break;
	case OPT_QEMU:
		record->qemu = arg;
		break;
	case OPT_CPU:
		record->cpu = arg;
		break;
	case OPT_ENV:
		if (!strchr(arg, '=') && !g_getenv(arg))
			usage_error(state,
				    "--env %s: no such variable is set; use --env NAME=VALUE", arg);
		g_ptr_array_add(record->environment,
				strchr(arg, '=') ? g_strdup(arg)
						 : g_strconcat(arg, "=", g_getenv(arg), NULL));
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp record_options_argp = {.options = options, .parser = parse};

void record_options_init(struct record_options *record)
{
	static const struct name_matcher matcher = {.learn = names_learn,
						    .module = module_name_matches,
						    .function = function_name_matches};

	*record = (struct record_options){.environment = g_ptr_array_new_with_free_func(g_free),
					  .matcher = &matcher,
					  .notes = g_ptr_array_new()};
}

void record_options_deinit(struct record_options *record)
{
	g_ptr_array_unref(record->environment);
	g_ptr_array_unref(record->notes);
}

void record_result_report(const struct record_options *record, const struct record_result *result)
{
	if (*result->fallback.message)
		command_note("used the gdb stub, which is much slower, because %s",
			     result->fallback.message);
	if (result->counts.forks == 1 && !result->tree.followed_forks)
		command_note("%s forked once; only the parent was followed", record->argv[0]);
	else if (result->counts.forks && !result->tree.followed_forks)
		command_note("%s forked %u times; only the parent was followed", record->argv[0],
			     result->counts.forks);
	if (*result->unrecorded)
		command_note("%s%s", result->unrecorded,
			     record->follow || result->stopped_by_limit
				     ? ""
				     : "; --follow records them");
	g_auto(GStrv) left_out = g_strsplit(result->left_out, "\n", -1);

	for (char **sentence = left_out; *sentence; sentence++)
		command_note("%s", *sentence);
	command_note("%s %s; %" PRIu64 " samples of %" PRIu64 " %s instructions", record->argv[0],
		     result->ending, result->samples, result->counts.instructions,
		     result->arch->name);
}
