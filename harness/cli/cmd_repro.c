#include "harness/base/text.h"
#include "harness/cli/replay_options.h"
#include "harness/format/reader.h"
#include "harness/malformed/repro.h"

enum {
	OPT_REGISTER = 0x200,
	OPT_CASE
};

struct order {
	struct replay_arguments arguments;
	const char *folder, *register_name, *case_name;
};

static const struct argp_option options[] = {
	{"output", 'o', "DIR", 0, "Write repro.c and the modules here", 0},
	{"case", OPT_CASE, "NAME", 0, "The case of the malformed suite that has the finding", 0},
	{"register", OPT_REGISTER, "NAME", 0, "Show this register's fault instead of the worst", 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct order *order = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &order->arguments;
	} else if (key == 'o') {
		order->folder = arg;
	} else if (key == OPT_CASE) {
		order->case_name = arg;
	} else if (key == OPT_REGISTER) {
		order->register_name = arg;
	} else if (key == ARGP_KEY_END) {
		replay_arguments_need_single(&order->arguments, state);
		if (!order->folder || order->arguments.unwinders->len != 1)
			usage_error(state, "name one --unwinder, and a folder with -o");
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* The libdw under test is seldom the system's. An RPATH, unlike a RUNPATH, finds its libelf too. */
static void print_commands(const struct unwinder *unwinder, const char *folder)
{
	const GPtrArray *loaded = unwinder->description->loaded;
	g_autofree char *libdw =
		loaded->len ? g_canonicalize_filename(loaded->pdata[0], NULL) : NULL;
	g_autoptr(GString) command = g_string_new("cd");

	if (!libdw)
		return;
	g_autofree char *libdir = g_path_get_dirname(libdw);

	text_append_word(command, folder);
	g_string_append(command, " && cc repro.c");
	text_append_word(command, libdw);
	g_string_append(command, " -Wl,--disable-new-dtags -Xlinker -rpath -Xlinker");
	text_append_word(command, libdir);
	printf("%s && ./a.out\n", command->str);
}

static bool reproduce(const struct order *order, struct fc_error *err)
{
	const struct replay_arguments *arguments = &order->arguments;
	AUTO(reader) reader = reader_open(arguments->paths->pdata[0], err);
	struct presentation how;

	if (!reader || !replay_arguments_presentation(arguments, reader_summary(reader), &how, err))
		return false;
	const struct question question = {
		order->case_name ? case_named(order->case_name, err) : NULL,
		summary_property(reader_summary(reader), "mutation"),
		order->register_name ? arch_reg_by_name(how.arch, order->register_name) : -1};

	if (order->case_name && !question.test)
		return false;
	if (order->register_name && question.reg < 0)
		return error_set(err, "%s has no register '%s'; copy it from the finding",
				 how.arch->name, order->register_name);
	AUTO(sample) sample = reader_seek(reader, arguments->sample, err);
	g_autoptr(GPtrArray) unwinders = sample ? unwinders_open(arguments->unwinders, err) : NULL;
	AUTO(witness)
	witness = unwinders ? witness_find(unwinders->pdata[0], &arguments->replay, sample, &how,
					   &question, err)
			    : NULL;

	if (!witness)
		return false;
	g_mkdir_with_parents(order->folder, 0777);
	if (!repro_write(witness, order->folder, err))
		return false;
	print_commands(unwinders->pdata[0], order->folder);
	return true;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &replay_options_argp}, {0}};
	static const struct argp argp = {
		options, parse, "--unwinder NAME -o DIR FILE.fcr",
		"Write a finding in elfutils as a C program that needs only libdw. It takes the "
		"options of the finding's 'explain' command."
		"\vExample:\n  framecheck repro --unwinder elfutils --case stack-inside-word "
		"--sample 43 -o bug run.fcr",
		.children = children};
	struct order order = {0};
	struct fc_error err;

	replay_arguments_init(&order.arguments);
	argp_parse(&argp, argc, argv, 0, NULL, &order);
	const bool written = reproduce(&order, &err);

	replay_arguments_deinit(&order.arguments);
	return written ? EXIT_CLEAN : command_fail(&err);
}

const struct command command_repro = {"repro", "write a finding in elfutils as a small C program",
				      56, run};
