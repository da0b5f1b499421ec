#include "harness/base/outfile.h"
#include "harness/base/text.h"
#include "harness/cli/question_options.h"
#include "harness/reproducer/reproducer.h"

struct order {
	struct question_arguments arguments;
	const char *folder;
};

static const struct argp_option options[] = {
	{"output", 'o', "DIR", 0, "Write repro.c, repro.samples and the modules here", 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct order *order = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &order->arguments;
	else if (key == 'o')
		order->folder = arg;
	else if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (!order->folder || order->arguments.replay.unwinders->len != 1)
		usage_error(state, "name one --unwinder, and a folder with -o");
	return 0;
}

/* Those of the prefix that LIBDIR is in, as lib or as lib/TRIPLE; or NULL. */
static char *headers_beside(const char *libdir)
{
	g_autofree char *real = realpath(libdir, NULL);

	for (int up = 1; real && up <= 2; up++) {
		g_autofree char *folder =
			g_canonicalize_filename(up == 1 ? "../include" : "../../include", real);
		g_autofree char *header = g_build_filename(folder, "elfutils/libdwfl.h", NULL);

		if (g_file_test(header, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&folder);
	}
	return NULL;
}

/* The libdw under test is seldom the system's. An RPATH, unlike a RUNPATH, finds its libelf too. */
static void print_commands(const struct unwinder *unwinder, const char *folder)
{
	const GPtrArray *loaded = unwinder->description.loaded;
	g_autofree char *libdw =
		loaded->len ? g_canonicalize_filename(loaded->pdata[0], NULL) : NULL;
	g_autoptr(GString) command = g_string_new("cd");

	if (!libdw)
		return;
	g_autofree char *libdir = g_path_get_dirname(libdw);
	g_autofree char *headers = headers_beside(libdir);

	text_append_word(command, folder);
	g_string_append(command, " && cc repro.c");
	if (headers) {
		text_append_word(command, "-I");
		text_append_word(command, headers);
	}
	for (guint i = 0; i < loaded->len; i++) {
		g_autofree char *library = g_canonicalize_filename(loaded->pdata[i], NULL);

		text_append_word(command, library);
	}
	g_string_append(command, " -Wl,--disable-new-dtags -Xlinker -rpath -Xlinker");
	text_append_word(command, libdir);
	printf("%s && ./a.out\n", command->str);
}

static bool reproduce(const struct question *question, const void *folder, struct fc_error *err)
{
	AUTO(reproducer) out = reproducer_create(question->subject->unwinder, err);
	g_autofree char *program = g_build_filename(folder, "repro.c", NULL);

	if (!out ||
	    !(suite_asked(question)->reproduce ?: malformed_suite.reproduce)(out, question, err) ||
	    !reproducer_save(out, folder, "repro.samples", NULL, err) ||
	    !outfile_save(program, reproducer_program, strlen(reproducer_program), err))
		return false;
	print_commands(question->subject->unwinder, folder);
	return true;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &question_options_argp}, {0}};
	static const struct argp argp = {
		options, parse, "--unwinder NAME -o DIR FILE.fcr",
		"Write a finding in elfutils as a C program that needs only libdw. It takes the "
		"options of the finding's 'explain' command."
		"\vExample:\n  framecheck repro --unwinder elfutils --case stack-inside-word "
		"--sample 43 -o bug run.fcr",
		.children = children};
	struct order order = {0};
	struct fc_error err;

	replay_arguments_init(&order.arguments.replay);
	argp_parse(&argp, argc, argv, 0, NULL, &order);
	const bool written = question_ask(&order.arguments, reproduce, order.folder, &err);

	replay_arguments_deinit(&order.arguments.replay);
	return written ? EXIT_CLEAN : command_fail(&err);
}

const struct command command_repro = {"repro", "write a finding in elfutils as a small C program",
				      56, run};
