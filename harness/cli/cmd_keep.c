#include "harness/cli/check_session.h"
#include "harness/maintainer/keep.h"

enum {
	OPT_BUG = 0x300,
	OPT_REQUIREMENT,
	OPT_EACH,
};

struct order {
	struct check_session session;
	struct keep_order keep;
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct order *order = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &order->session;
	} else if (key == 'o') {
		order->keep.folder = arg;
	} else if (key == OPT_BUG) {
		g_ptr_array_add(order->keep.bugs, arg);
	} else if (key == OPT_REQUIREMENT) {
		if (requirement_named(arg) < 0)
			usage_error(
				state,
				"unknown requirement '%s'; 'framecheck requirements' lists them",
				arg);
		features_add(&order->keep.requirements, requirement_named(arg));
	} else if (key == OPT_EACH) {
		order->keep.each = (unsigned)option_number(state, "--each", arg, 1, 100);
	} else if (key != ARGP_KEY_END) {
		return ARGP_ERR_UNKNOWN;
	} else if (!order->keep.folder || order->session.arguments.unwinders->len != 1) {
		usage_error(state, "name one --unwinder, and a folder with -o");
	}
	return 0;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"output", 'o', "DIR", 0,
		 "Write the program, its samples and an automake fragment here", 0},
		{"bug", OPT_BUG, "WORD", 0,
		 "The bugs with this id or requirement, or with WORD in their title (default: all)",
		 0},
		{"requirement", OPT_REQUIREMENT, "NAME", 0,
		 "Steps that have this requirement, whether or not it is met", 0},
		{"each", OPT_EACH, "N", 0, "At most N samples for each on each target (default: 3)",
		 0},
		{0}};
	static const struct argp_child children[] = {{.argp = &check_session_argp}, {0}};
	static const struct argp argp = {
		options, parse, "--unwinder NAME -o DIR PATH...",
		"Write bugs of elfutils, or requirements, as tests for its own 'make check'. They "
		"need only libdw, and are added to those that DIR has. --bug and --requirement may "
		"be repeated."
		"\vExample:\n  framecheck keep --unwinder elfutils --bug default-integer -o kept "
		"corpus/x86_64",
		.children = children};
	g_autoptr(GPtrArray) bugs = g_ptr_array_new();
	struct order order = {.keep = {.bugs = bugs, .each = 3}};
	struct fc_error err;

	check_session_init(&order.session);
	/* The catalogue has the titles by which --bug knows them. */
	if (g_file_test(corpus_path("corpus/expectations"), G_FILE_TEST_IS_DIR))
		order.session.expect_folder = "corpus/expectations";
	argp_parse(&argp, argc, argv, 0, NULL, &order);
	const bool kept = check_session_open(&order.session, false, &err) &&
			  keep_tests(&order.session.run, &order.keep, &err);

	check_session_deinit(&order.session);
	return kept ? EXIT_CLEAN : command_fail(&err);
}

const struct command command_keep = {
	"keep", "write bugs or requirements as tests for elfutils' make check", 56, run};
