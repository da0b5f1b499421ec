#include <string.h>

#include "harness/cli/record_options.h"

enum {
	OPT_LABEL = 0x200,
	OPT_NOTE,
	OPT_SHARE_MODULES,
	OPT_MODULE,
	OPT_FUNCTION,
};

static const struct argp_option options[] = {
	{"output", 'o', "FILE.fcr", 0, "The recording to write", 0},
	{"share-modules", OPT_SHARE_MODULES, NULL, 0,
	 "Keep modules in a folder beside the recording, shared with its neighbours", 0},
	{"label", OPT_LABEL, "NAME", 0, "The name under which expectations pin its samples", 0},
	{"note", OPT_NOTE, "KEY=VALUE", 0, "Keep a fact about its origin, such as flags=-O2", 0},
	{"module", OPT_MODULE, "PATTERN", 0,
	 "With --engine native, record only these modules and what they call", 0},
	{"function", OPT_FUNCTION, "PATTERN", 0, "The same for these functions", 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct record_options *record = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = record;
		break;
	case 'o':
		record->output = arg;
		break;
	case OPT_SHARE_MODULES:
		record->share_modules = true;
		break;
	case OPT_MODULE:
		g_ptr_array_add(record->scope.modules, arg);
		break;
	case OPT_FUNCTION:
		g_ptr_array_add(record->scope.functions, arg);
		break;
	case OPT_LABEL:
		if (!*arg || arg[strspn(arg, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-/")])
			usage_error(state, "--label takes letters, digits and . _ + - /, not '%s'",
				    arg);
		record->label = arg;
		break;
	case OPT_NOTE:
		if (!strchr(arg, '=') || g_str_has_prefix(arg, "label="))
			usage_error(state,
				    "--note takes KEY=VALUE, with any key but label, not '%s'",
				    arg);
		g_ptr_array_add(record->notes, arg);
		break;
	case ARGP_KEY_ARG:
		record->argv = (const char *const *)state->argv + state->next - 1;
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		if (!record->output || !record->argv)
			usage_error(state, "name the recording and the program: -o FILE.fcr -- "
					   "PROGRAM [ARG...]");
		if (!record_scope_is_empty(&record->scope) && !record->canaries &&
		    record->engine != engine_named("native"))
			usage_error(state,
				    "under QEMU every instruction is recorded, so --module and "
				    "--function need --engine native");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &record_options_argp}, {0}};
	static const struct argp argp = {
		options, parse, "-o FILE.fcr -- PROGRAM [ARG...]",
		"Run PROGRAM, by default under qemu-user, and record samples with their true call "
		"stacks."
		"\vExamples:\n  framecheck record -o ls.fcr -- ls /\n  framecheck record --every "
		"1000 -o run.fcr -- ./aarch64-program input",
		.children = children};
	struct record_options record;
	struct record_result result;
	struct fc_error err;
	g_autoptr(GPtrArray) modules = g_ptr_array_new();
	g_autoptr(GPtrArray) functions = g_ptr_array_new();

	record_options_init(&record);
	record.scope = (struct record_scope){.modules = modules, .functions = functions};
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &record);
	bool recorded = record_program(&record, &result, &err);

	if (recorded)
		record_result_report(&record, &result);
	record_options_deinit(&record);
	return recorded ? EXIT_CLEAN : command_fail(&err);
}

const struct command command_record = {"record", "run a program and record its true call stacks",
				       10, run};
