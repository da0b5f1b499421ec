/* The TAP report: a test for each cell. Findings that fail nothing make it a TODO. */
#include "harness/base/text.h"
#include "harness/report/test_case.h"

/* An unescaped # would begin a directive: an unwinder named "x # TODO" could excuse itself. */
static void print_description(FILE *out, const struct test_case *test)
{
	g_autofree char *unwinder = text_printable(test->tally->cell.unwinder);
	g_autofree char *name = test_case_name(test);

	for (const char *at = unwinder; *at; at++)
		fprintf(out, "%s%c", *at == '#' || *at == '\\' ? "\\" : "", *at);
	fprintf(out, "/%s", name);
}

void report_tap(FILE *out, const struct results *results, const struct report_options *options)
{
	static const char *const directives[] = {
		[CASE_SKIPPED] = " # SKIP " CASE_SKIP_REASON,
		[CASE_PASSED] = "",
		[CASE_KNOWN] = " # TODO known or noted findings",
		[CASE_FAILED] = "",
	};
	g_autoptr(GPtrArray) tests = test_cases_of(results);

	fprintf(out, "TAP version 13\n1..%u\n", tests->len);
	for (guint i = 0; i < tests->len; i++) {
		const struct test_case *test = tests->pdata[i];
		g_autofree char *score = test_case_score(test);
		g_autofree char *text = test_case_text(test, results, options);
		g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

		fprintf(out, "%sok %u - ", test->status >= CASE_KNOWN ? "not " : "", i + 1);
		print_description(out, test);
		fprintf(out, "%s\n", directives[test->status]);
		if (test->status != CASE_SKIPPED)
			fprintf(out, "# %s\n", score);
		for (size_t j = 0; lines[j] && *lines[j]; j++)
			fprintf(out, "# %s\n", lines[j]);
	}
}
