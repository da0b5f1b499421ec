#include "harness/cli/replay_options.h"

#include <signal.h>

#include "harness/base/text.h"

enum {
	OPT_LAYOUT = 0x100,
	OPT_SAMPLE,
	OPT_STACK_BYTES,
	OPT_PC_NUMBER,
	OPT_UNWINDER,
	OPT_TIMEOUT,
	OPT_WRAP
};

static void add_pc_number(struct replay_arguments *arguments, const char *text,
			  const struct argp_state *state)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);
	struct pc_number chosen = {.arch = parts[0] && parts[1] ? arch_by_name(parts[0]) : NULL};

	if (!chosen.arch)
		usage_error(state,
			    "--pc-number takes ARCH=N, with an architecture that 'framecheck "
			    "doctor' lists, not '%s'",
			    text);
	chosen.number = (int)option_number(state, "--pc-number", parts[1], 0, INT32_MAX);
	if (arch_reg_by_dwarf(chosen.arch, chosen.number) == REG_SP)
		usage_error(state,
			    "--pc-number: %d is the stack pointer of %s; choose another number",
			    chosen.number, parts[0]);
	g_array_append_val(arguments->replay.pc_numbers, chosen);
}

static void add_layouts(struct replay_arguments *arguments, const char *text,
			const struct argp_state *state)
{
	g_auto(GStrv) names = g_strsplit(*text ? text : " ", ",", -1);
	struct fc_error err;

	for (size_t i = 0; names[i]; i++) {
		if (!layout_set_add(&arguments->layouts, names[i], &err))
			usage_error(state, "%s", err.message);
	}
}

static error_t parse_input(int key, char *arg, struct argp_state *state)
{
	struct replay_arguments *arguments = state->input;

	switch (key) {
	case OPT_LAYOUT:
		add_layouts(arguments, arg, state);
		break;
	case OPT_SAMPLE:
		arguments->has_sample = true;
		arguments->sample = option_number(state, "--sample", arg, 0, INT64_MAX);
		break;
	case OPT_STACK_BYTES:
		arguments->replay.stack_bytes =
			option_number(state, "--stack-bytes", arg, 0, INT32_MAX);
		break;
	case OPT_PC_NUMBER:
		add_pc_number(arguments, arg, state);
		break;
	case ARGP_KEY_ARG:
		g_ptr_array_add(arguments->paths, (char *)corpus_path(arg));
		break;
	case ARGP_KEY_END:
		if (!arguments->paths->len && !arguments->needs_no_path)
			usage_error(state, "name a recording; see '%s --help'", state->name);
		arguments->names_layouts = arguments->layouts;
		if (!arguments->layouts)
			arguments->layouts = 1U << LAYOUT_FULL;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp input_options_argp = {
	.options =
		(const struct argp_option[]){
			{"layout", OPT_LAYOUT, "NAME", 0,
			 "full (default), perf, minimal, shuffled, sparse or all", 0},
			{"sample", OPT_SAMPLE, "N", 0, "Only this sample; they are numbered from 0",
			 0},
			{"stack-bytes", OPT_STACK_BYTES, "N", 0,
			 "Give an unwinder at most N bytes of stack, from sp up", 0},
			{"pc-number", OPT_PC_NUMBER, "ARCH=N", 0,
			 "The pc's number in regs_mapping, where the ABI gives it none", 0},
			{0}},
	.parser = parse_input,
};

static void pass_on_interrupt(UNUSED int number)
{
}

static error_t parse_replay(int key, char *arg, struct argp_state *state)
{
	struct replay_arguments *arguments = state->input;
	char *end;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = arguments;
		break;
	case OPT_UNWINDER:
		g_ptr_array_add(arguments->unwinders, arg);
		break;
	case OPT_TIMEOUT:
		arguments->replay.timeout = g_ascii_strtod(arg, &end);
		if (*end || !(arguments->replay.timeout > 0 && arguments->replay.timeout < 1e6))
			usage_error(state, "--timeout takes a number of seconds above 0, not '%s'",
				    arg);
		break;
	case OPT_WRAP:
		g_clear_pointer(&arguments->replay.wrapper, g_strfreev);
		if (!g_shell_parse_argv(arg, NULL, &arguments->replay.wrapper, NULL))
			usage_error(state, "--wrap takes a command such as 'gdb --args', not '%s'",
				    arg);
		break;
	case ARGP_KEY_END:
		if (!arguments->replay.wrapper)
			break;
		if (!arguments->has_sample || arguments->unwinders->len != 1)
			usage_error(state, "--wrap replays one sample to one unwinder; add "
					   "--sample N and --unwinder NAME");
		signal(SIGINT, pass_on_interrupt); /* Ctrl-C is the debugger's */
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp replay_options_argp = {
	.options =
		(const struct argp_option[]){
			{"unwinder", OPT_UNWINDER, "NAME", 0,
			 "One that 'framecheck doctor' lists, elfutils@PREFIX, or your adapter's "
			 "command",
			 0},
			{"timeout", OPT_TIMEOUT, "SECONDS", 0,
			 "How long one answer may take before it is a hang (default: 10)", 0},
			{"wrap", OPT_WRAP, "COMMAND", 0,
			 "With --sample: run the adapter under COMMAND, with no deadline", 0},
			{0}},
	.parser = parse_replay,
	.children = (const struct argp_child[]){{.argp = &input_options_argp}, {0}},
};

void replay_arguments_init(struct replay_arguments *arguments)
{
	*arguments = (struct replay_arguments){
		.unwinders = g_ptr_array_new(),
		.paths = g_ptr_array_new(),
		.replay = {.stack_bytes = SIZE_MAX,
			   .pc_numbers = g_array_new(FALSE, FALSE, sizeof(struct pc_number)),
			   .timeout = 10},
	};
}

void replay_arguments_deinit(struct replay_arguments *arguments)
{
	g_ptr_array_unref(arguments->unwinders);
	g_ptr_array_unref(arguments->paths);
	g_array_unref(arguments->replay.pc_numbers);
	g_strfreev(arguments->replay.wrapper);
}

void replay_arguments_need_single(const struct replay_arguments *arguments,
				  const struct argp_state *state)
{
	if (arguments->paths->len > 1 || arguments->layouts & (arguments->layouts - 1))
		usage_error(state, "name one recording, and at most one layout");
}

bool replay_arguments_presentation(const struct replay_arguments *arguments,
				   const struct summary *summary, struct presentation *how,
				   struct fc_error *err)
{
	const struct recording recording = recording_of(arguments->paths->pdata[0], summary);

	*how = replay_presentation(&arguments->replay, &recording,
				   (enum layout)__builtin_ctz(arguments->layouts));
	return layout_exists_on(how->layout, how->arch) ||
	       error_set(err, "%s has no layout %s; choose another", how->arch->name,
			 layout_names[how->layout]);
}
