/* Picks the subcommand, and makes sure that its output was written. */
#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "harness/base/home.h"
#include "harness/base/interrupt.h"
#include "harness/cli/command.h"

#define COMMAND(name) extern const struct command command_##name;
#include "commands.h"
#undef COMMAND

static const struct command *commands[] = {
#define COMMAND(name) &command_##name,
#include "commands.h"
#undef COMMAND
};

static int compare_ranks(const void *left, const void *right)
{
	return (*(const struct command *const *)left)->rank -
	       (*(const struct command *const *)right)->rank;
}

static void print_help(FILE *out)
{
	qsort(commands, ARRAY_LEN(commands), sizeof(void *), compare_ranks);
	fputs("Usage: framecheck COMMAND [OPTION...]\n"
	      "Checks stack unwinders against call stacks recorded from execution.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		fprintf(out, "  %-14s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\n  -h, --help     Give this help\n"
	      "  -V, --version  Print the version\n"
	      "      --corpus   Print the folder of the corpus that came with framecheck\n"
	      "\nExamples:\n"
	      "  framecheck check --expect corpus/expectations corpus\n"
	      "  framecheck record -o ls.fcr -- ls /\n"
	      "  framecheck check --unwinder ./my-adapter ls.fcr\n"
	      "\n'framecheck COMMAND --help' gives a command's options and examples.\n"
	      "Exit status: 0 nothing unexpected, 1 findings, 2 bad usage, bad input or a missing "
	      "tool.\n",
	      out);
}

static enum exit_status print_corpus(void)
{
	g_autofree char *corpus = home_corpus();

	if (!corpus) {
		command_note("the corpus is not beside the program; run 'make install' again");
		return EXIT_TROUBLE;
	}
	puts(corpus);
	return EXIT_CLEAN;
}

static enum exit_status dispatch(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "help") == 0) {
		argv[1] = argv[2];
		argv[2] = "--help";
	}
	if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
	    strcmp(argv[1], "help") == 0) {
		print_help(argc < 2 ? stderr : stdout);
		return argc < 2 ? EXIT_TROUBLE : EXIT_CLEAN;
	}
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
		puts(argp_program_version);
		return EXIT_CLEAN;
	}
	if (strcmp(argv[1], "--corpus") == 0)
		return print_corpus();
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		if (strcmp(argv[1], commands[i]->name) == 0) {
			static char name[64];

			g_snprintf(name, sizeof(name), "framecheck %s", argv[1]);
			argv[1] = name;
			return commands[i]->run(argc - 1, argv + 1);
		}
	}
	command_note("unknown command '%s'; 'framecheck --help' lists them", argv[1]);
	return EXIT_TROUBLE;
}

/* Each module of a recording in flight holds descriptors. */
static void raise_descriptor_limit(void)
{
	enum {
		ENOUGH = 16384
	};
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < ENOUGH) {
		limit.rlim_cur = MIN(limit.rlim_max, ENOUGH);
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int main(int argc, char **argv)
{
	invoked_as = argv[0];
	argp_program_version = "framecheck " FRAMECHECK_VERSION;
	argp_err_exit_status = EXIT_TROUBLE;
	interrupt_install();
	raise_descriptor_limit();
	enum exit_status status = dispatch(argc, argv);

	if (!ferror(stdout) && fflush(stdout) == 0)
		return status;
	/* A second try gives the cause again, which other calls may have overwritten. */
	fputc('\n', stdout);
	if (fflush(stdout) != 0 && errno == EPIPE) {
		signal(SIGPIPE, SIG_DFL);
		raise(SIGPIPE);
	}
	command_note("cannot write the results: %s; free some space or send them elsewhere",
		     strerror(errno));
	return EXIT_TROUBLE;
}
