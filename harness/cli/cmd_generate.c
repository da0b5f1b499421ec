#include <stdio.h>
#include <string.h>

#include "generators/random/program.h"
#include "harness/base/outfile.h"
#include "harness/cli/command.h"

enum {
	OPT_SEED = 0x200
};

struct generate_options {
	bool has_seed;
	uint64_t seed;
	const char *output;
};

static const struct argp_option options[] = {
	{"seed", OPT_SEED, "N", 0, "Which program; one seed gives one program on any host", 0},
	{"output", 'o', "FILE.c", 0, "The file to write (default: standard output)", 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct generate_options *generate = state->input;

	switch (key) {
	case OPT_SEED:
		generate->seed = option_number(state, "--seed", arg, 0, UINT64_MAX);
		generate->has_seed = true;
		break;
	case 'o':
		generate->output = arg;
		break;
	case ARGP_KEY_ARG:
		usage_error(state, "unexpected argument '%s'; use --seed N and -o FILE.c", arg);
	case ARGP_KEY_END:
		if (!generate->has_seed)
			usage_error(state, "no seed; choose a program with --seed N");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp argp = {
		options, parse, "--seed N",
		"Write a random C program that mixes many shapes of frame. It always ends, has no "
		"undefined behaviour, and exits with 0 if it computed the right checksum."
		"\vExample:\n  framecheck generate --seed 7 -o random.c && cc -O2 -o random "
		"random.c\n"
		"  framecheck record -o random.fcr -- ./random && framecheck check random.fcr"};
	struct generate_options generate = {0};
	struct fc_error err;

	argp_parse(&argp, argc, argv, 0, NULL, &generate);
	struct program *program = program_create(generate.seed);
	g_autofree char *source = program_print(program);

	program_destroy(program);
	if (!generate.output)
		fputs(source, stdout);
	else if (!outfile_save(generate.output, source, strlen(source), &err))
		return command_fail(&err);
	return EXIT_CLEAN;
}

const struct command command_generate = {
	"generate", "write a random C program that mixes many shapes of frame", 70, run};
