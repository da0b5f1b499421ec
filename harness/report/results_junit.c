/* The JUnit report: a suite for each unwinder, a case for each cell. It has no times, so that the
 * same results give the same bytes. */
#include "harness/report/test_case.h"

static void print_failure(FILE *out, const struct test_case *test, const char *text)
{
	const struct finding *worst = test->findings->pdata[0];

	for (guint i = 1; !worst->new_count; i++)
		worst = test->findings->pdata[i];
	g_autofree char *headline = finding_headline(worst);

	fprintf(out, "      <failure type=\"%s\" message=\"",
		worst->stale ? "stale" : verdict_names[worst->verdict]);
	markup_print(out, headline);
	fputs("\">", out);
	markup_print(out, text);
	fputs("</failure>\n", out);
}

static void print_case(FILE *out, const struct test_case *test, const struct results *results,
		       const struct report_options *options)
{
	g_autofree char *name = test_case_name(test);
	g_autofree char *score = test_case_score(test);
	g_autofree char *text = test_case_text(test, results, options);

	fputs("    <testcase classname=\"", out);
	markup_print(out, test->tally->cell.unwinder);
	fputs("\" name=\"", out);
	markup_print(out, name);
	fputs("\">\n", out);
	if (test->status == CASE_SKIPPED)
		fputs("      <skipped message=\"" CASE_SKIP_REASON "\"/>\n", out);
	if (test->status == CASE_FAILED)
		print_failure(out, test, text);
	fprintf(out, "      <system-out>%s\n", score);
	markup_print(out, test->status == CASE_KNOWN ? text : NULL);
	fputs("</system-out>\n    </testcase>\n", out);
}

/* Of UNWINDER's cases, or of all if it is NULL. */
static void print_counts(FILE *out, const GPtrArray *tests, const char *unwinder)
{
	unsigned total = 0, counts[CASE_FAILED + 1] = {0};

	for (guint i = 0; i < tests->len; i++) {
		const struct test_case *test = tests->pdata[i];
		const bool counted = !unwinder || test->tally->cell.unwinder == unwinder;

		total += counted;
		counts[test->status] += counted;
	}
	fprintf(out, " tests=\"%u\" failures=\"%u\" errors=\"0\" skipped=\"%u\">\n", total,
		counts[CASE_FAILED], counts[CASE_SKIPPED]);
}

void report_junit(FILE *out, const struct results *results, const struct report_options *options)
{
	g_autoptr(GPtrArray) tests = test_cases_of(results);

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"framecheck\"", out);
	print_counts(out, tests, NULL);
	for (guint u = 0; u < results->unwinders->len; u++) {
		const char *unwinder =
			g_array_index(results->unwinders, struct result_unwinder, u).name;

		fputs("  <testsuite name=\"", out);
		markup_print(out, unwinder);
		fputc('"', out);
		print_counts(out, tests, unwinder);
		for (guint i = 0; i < tests->len; i++) {
			const struct test_case *test = tests->pdata[i];

			if (test->tally->cell.unwinder == unwinder)
				print_case(out, test, results, options);
		}
		fputs("  </testsuite>\n", out);
	}
	fputs("</testsuites>\n", out);
}
