#include "harness/cli/command.h"

#include <inttypes.h>
#include <stdlib.h>

#include "harness/base/home.h"
#include "harness/base/text.h"

const char *invoked_as = "framecheck";

static void print_note(const char *name, const char *format, va_list args)
{
	g_autofree char *raw = g_strdup_vprintf(format, args);
	g_autofree char *text = text_printable(raw);

	fprintf(stderr, "%s: %s\n", name, text);
}

void command_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_note("framecheck", format, args);
	va_end(args);
}

enum exit_status command_fail(const struct fc_error *err)
{
	command_note("%s", err->message);
	return EXIT_TROUBLE;
}

void usage_error(const struct argp_state *state, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_note(state->name, format, args);
	va_end(args);
	exit(EXIT_TROUBLE);
}

uint64_t option_number(const struct argp_state *state, const char *option, const char *text,
		       uint64_t min, uint64_t max)
{
	uint64_t number;

	if (!text_to_number(text, max, &number) || number < min)
		usage_error(state, "%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			    option, min, max, text);
	return number;
}

const char *corpus_path(const char *path)
{
	const bool names_corpus = strcmp(path, "corpus") == 0 || g_str_has_prefix(path, "corpus/");

	if (!names_corpus || g_file_test("corpus", G_FILE_TEST_EXISTS))
		return path;
	g_autofree char *corpus = home_corpus();
	g_autofree char *whole = corpus ? g_strconcat(corpus, path + strlen("corpus"), NULL) : NULL;

	return whole ? g_intern_string(whole) : path;
}
