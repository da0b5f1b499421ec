#include "harness/cli/question_options.h"
#include "harness/subject/crash.h"

static error_t parse(int key, UNUSED char *arg, struct argp_state *state)
{
	const struct replay_arguments *arguments =
		&((struct question_arguments *)state->input)->replay;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = state->input;
	else if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (!arguments->has_sample || arguments->unwinders->len > 1)
		usage_error(state, "name one sample with --sample N, and at most one unwinder");
	return 0;
}

static bool answer(const struct question *question, UNUSED const void *context,
		   struct fc_error *err)
{
	return suite_asked(question)->explain(stdout, question, err);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &question_options_argp}, {0}};
	static const struct argp argp = {NULL, parse, "--sample N FILE.fcr",
					 "Show one sample as one unwinder (default: the reference) "
					 "saw it, and say whose fault a difference is."
					 "\vExample:\n  framecheck explain --unwinder elfutils "
					 "--register rbx --sample 12 run.fcr",
					 .children = children};
	struct question_arguments arguments = {0};
	struct fc_error err;

	replay_arguments_init(&arguments.replay);
	argp_parse(&argp, argc, argv, 0, NULL, &arguments);
	if (!arguments.replay.unwinders->len)
		g_ptr_array_add(arguments.replay.unwinders, "reference");
	crash_ask_for_backtraces(true);
	const bool explained = question_ask(&arguments, answer, NULL, &err);

	replay_arguments_deinit(&arguments.replay);
	return explained ? EXIT_CLEAN : command_fail(&err);
}

const struct command command_explain = {
	"explain", "show one sample as one unwinder saw it, and whose fault a difference is", 40,
	run};
