/* A subcommand. harness/cli/cmd_NAME.c defines command_NAME, and the Makefile lists it. */
#pragma once

#include <argp.h>
#include <stdint.h>

#include "harness/base/error.h"

enum exit_status {
	EXIT_CLEAN = 0,
	EXIT_FINDINGS = 1,
	EXIT_TROUBLE = 2, /* bad usage, bad input, a missing tool, or nothing judged */
};

struct command {
	const char *name, *summary;
	int rank; /* its place in the help */
	/* ARGV[0] is "framecheck NAME". */
	enum exit_status (*run)(int argc, char **argv);
};

/* How the user invoked framecheck, for the commands that reports print. */
extern const char *invoked_as;

/* Prints the error as one line and returns EXIT_TROUBLE. */
enum exit_status command_fail(const struct fc_error *err);

/* A line on standard error, after "framecheck: ". */
void command_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* For option parsers: both end the program with EXIT_TROUBLE on bad usage. */
_Noreturn void usage_error(const struct argp_state *state, const char *format, ...)
	PRINTF_LIKE(2, 3);
uint64_t option_number(const struct argp_state *state, const char *option, const char *text,
		       uint64_t min, uint64_t max);

/* PATH; but where the current folder has no `corpus`, that name means framecheck's own. */
const char *corpus_path(const char *path);
