#include "harness/cli/check_session.h"
#include "harness/report/report.h"

enum {
	OPT_FORMAT = 0x300,
	OPT_ALLOW_UNLISTED,
	OPT_CFI_GAPS
};

struct check {
	struct check_session session;
	report_writer *write;
	struct report_options report;
};

static const struct argp_option options[] = {
	{"format", OPT_FORMAT, "FORMAT", 0, "text (default) or json", 0},
	{"allow-unlisted", OPT_ALLOW_UNLISTED, NULL, 0,
	 "With --expect: a libdw that has no file there is scored but fails nothing", 0},
	{"cfi-gaps", OPT_CFI_GAPS, NULL, 0, "List the functions whose own CFI is wrong or missing",
	 0},
	{0},
};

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
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static enum exit_status check_and_report(struct check *check)
{
	struct fc_error err;
	AUTO(results)
	results = check_session_open(&check->session, false, &err)
			  ? check_session_run(&check->session, &err)
			  : NULL;

	if (!results)
		return command_fail(&err);
	check->write(stdout, results, &check->report);
	if (!check_session_judged(&check->session, results, &err))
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
		"  framecheck check --unwinder elfutils --sample 7 --wrap 'gdb --args' run.fcr",
		.children = children};
	struct check check = {.write = report_text, .report.program = invoked_as};

	check_session_init(&check.session);
	argp_parse(&argp, argc, argv, 0, NULL, &check);
	enum exit_status status = check_and_report(&check);

	check_session_deinit(&check.session);
	return status;
}

const struct command command_check = {
	"check", "replay recordings to unwinders and judge every frame", 30, run};
