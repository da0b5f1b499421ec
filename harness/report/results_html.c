/*
 * The HTML report: one page without scripts, which loads nothing. Its size follows the number of
 * findings, not of samples. A cell of the matrix is a link to a section that shows while it is the
 * target, so the back button works and a finding's address can be shared.
 */
#include <inttypes.h>

#include "harness/report/html_bugs.h"
#include "harness/report/html_finding.h"
#include "harness/report/html_style.h"
#include "harness/report/test_case.h"

static const struct {
	const char *class, *mark, *meaning;
} looks[] = {
	[CASE_SKIPPED] = {"skipped", "–", "nothing judged"},
	[CASE_PASSED] = {"passed", "✓", "no findings"},
	[CASE_KNOWN] = {"known", "△", "known or noted findings"},
	[CASE_FAILED] = {"failed", "✗", "new findings or stale expectations"},
};

struct page {
	FILE *out;
	const struct results *results;
	const struct report_options *options;
	GPtrArray *tests, *groups;
};

/* One unwinder on one architecture, over all layouts. */
struct square {
	guint unwinder;
	const struct arch *arch;
	struct tally sum;
	enum case_status status;
};

static const char *unwinder_name(const struct page *page, guint index)
{
	return results_unwinder(page->results, index)->name;
}

static bool lies_in(const struct page *page, const struct test_case *test,
		    const struct square *square)
{
	return test->tally->cell.arch == square->arch &&
	       test->tally->cell.unwinder == unwinder_name(page, square->unwinder);
}

static struct square square_at(const struct page *page, guint unwinder, const struct arch *arch)
{
	struct square square = {.unwinder = unwinder,
				.arch = arch,
				.sum = results_sum(page->results, unwinder, arch, true)};

	for (guint i = 0; i < page->tests->len; i++) {
		const struct test_case *test = page->tests->pdata[i];

		if (lies_in(page, test, &square))
			square.status = MAX(square.status, test->status);
	}
	return square;
}

/* Every unwinder is given the same samples. */
static bool has_arch(const struct page *page, const struct arch *arch)
{
	return square_at(page, 0, arch).sum.samples;
}

static void print_square(const struct page *page, const struct square *square)
{
	const uint64_t judged = tally_judged(&square->sum);
	g_autofree char *passed = report_share(square->sum.verdicts[VERDICT_PASS], judged);
	g_autofree char *whole = report_share(square->sum.whole_stacks, judged);
	const char *score = tally_in_a_word(&square->sum) ?: passed;
	const struct core_score core =
		outcomes_core_score(results_probed(page->results, square->unwinder, square->arch));
	const uint64_t *verdicts = square->sum.verdicts;
	const uint64_t fatal =
		verdicts[VERDICT_CRASH] + verdicts[VERDICT_HANG] + verdicts[VERDICT_PROTOCOL_ERROR];
	const char *grade = html_grade(judged - verdicts[VERDICT_PASS], judged, fatal * 2 > judged);

	fprintf(page->out, "<td class=%s><a href=\"#u%u-%s\" title=\"%s\">%s %s",
		*grade ? grade : looks[square->status].class, square->unwinder, square->arch->name,
		looks[square->status].meaning, looks[square->status].mark, score);
	if (score == passed)
		fprintf(page->out, "<small>stacks %s</small>", whole);
	if (core.asked)
		fprintf(page->out, "<small>core %u/%u</small>", core.met, core.asked);
	fputs("</a>\n", page->out);
}

static void print_matrix(const struct page *page)
{
	FILE *out = page->out;

	fputs("<div class=wide><table id=matrix><thead><tr><th scope=col>Unwinder", out);
	for (size_t a = 0; a < arch_count; a++) {
		if (has_arch(page, arches[a]))
			fprintf(out, "<th scope=col>%s", arches[a]->name);
	}
	fputs("\n<tbody>", out);
	for (guint u = 0; u < page->results->unwinders->len; u++) {
		fputs("<tr><th scope=row>", out);
		markup_print(out, unwinder_name(page, u));
		for (size_t a = 0; a < arch_count; a++) {
			const struct square square = square_at(page, u, arches[a]);

			if (has_arch(page, arches[a]))
				print_square(page, &square);
		}
	}
	fputs("<tfoot><tr><th scope=row class=dim>fully judged", out);
	for (size_t a = 0; a < arch_count; a++) {
		g_autofree char *share = fully_judged_text(page->results, arches[a], true);

		if (share)
			fprintf(out, "<th class=dim>%s", share);
	}
	fputs("</table></div>\n<p>", out);
	for (size_t i = 1; i <= ARRAY_LEN(looks); i++) {
		const size_t status = i % ARRAY_LEN(looks);

		fprintf(out, "<span class=tag>%s %s</span> ", looks[status].mark,
			looks[status].meaning);
	}
	fputs("</p>\n<p class=dim>The share of judged samples that pass, and below it the share "
	      "with "
	      "the whole call stack right, and the core requirements that are met. Choose a cell "
	      "to see its findings.</p>\n",
	      out);
}

static void print_verdicts(const struct page *page, const struct square *square)
{
	FILE *out = page->out;

	fputs("<div class=wide><table class=counts><tr><th>Samples of", out);
	for (int kind = 0; kind < VERDICT_COUNT; kind++) {
		if (square->sum.verdicts[kind])
			fprintf(out, "<th>%s", verdict_names[kind]);
	}
	for (guint i = 0; i < page->tests->len; i++) {
		const struct test_case *test = page->tests->pdata[i];

		if (!lies_in(page, test, square))
			continue;
		g_autofree char *name = test_case_name(test);

		fprintf(out, "\n<tr><th>%s ", looks[test->status].mark);
		markup_print(out, name);
		for (int kind = 0; kind < VERDICT_COUNT; kind++) {
			if (square->sum.verdicts[kind])
				fprintf(out, "<td>%" PRIu64, test->tally->verdicts[kind]);
		}
	}
	fputs("</table></div>\n", out);
}

static void print_section(const struct page *page, const struct square *square)
{
	FILE *out = page->out;
	fprintf(out, "<section class=cell id=\"u%u-%s\"><h2>", square->unwinder,
		square->arch->name);
	markup_print(out, unwinder_name(page, square->unwinder));
	fprintf(out, " on %s <small>host: ", square->arch->name);
	markup_print(out, square->sum.cell.host);
	fputs("</small></h2>\n", out);
	const struct result_unwinder *unwinder = results_unwinder(page->results, square->unwinder);

	g_autofree char *undeclared = undeclared_text(page->results, square->unwinder);

	if (*undeclared) {
		fputs("<p>It does not declare: ", out);
		markup_print(out, undeclared);
		fputs(".</p>\n", out);
	}
	if (unwinder->thinned)
		fputs("<p>It " THINNED_NOTE "</p>\n", out);
	if (unwinder->ungated)
		fputs("<p>It has no expectation file: it is scored, but fails nothing.</p>\n", out);
	if (square->status <= CASE_PASSED)
		fputs(square->status == CASE_SKIPPED ? "<p>Nothing was judged: " CASE_SKIP_REASON
						       ".</p>\n"
						     : "<p>No findings.</p>\n",
		      out);
	for (guint i = 0; i < page->groups->len; i++) {
		const struct finding_group *group = page->groups->pdata[i];
		const struct cell *cell = &((struct finding *)group->findings->pdata[0])->cell;

		if (cell->unwinder == unwinder->name && cell->arch == square->arch)
			html_print_group(out, group, page->results, page->options);
	}
	print_verdicts(page, square);
	fputs("</section>\n", out);
}

static void print_evidence(const struct page *page)
{
	FILE *out = page->out;

	fputs("<h2>Evidence</h2>\n<p class=dim>How far the samples and the programs' own CFI can "
	      "carry any unwinder.</p>\n"
	      "<div class=wide><table class=counts><tr><th>Architecture<th>samples",
	      out);
	for (int kind = 0; kind < EVIDENCE_COUNT; kind++)
		fprintf(out, "<th>%s", evidence_names[kind]);
	for (size_t a = 0; a < arch_count; a++) {
		const struct tally sum = square_at(page, 0, arches[a]).sum;

		if (!sum.samples)
			continue;
		fprintf(out, "\n<tr><th>%s<td>%" PRIu64, arches[a]->name, sum.samples);
		for (int kind = 0; kind < EVIDENCE_COUNT; kind++)
			fprintf(out, "<td>%" PRIu64, sum.evidence[kind]);
	}
	fputs("</table></div>\n", out);
}

static void print_gaps(const struct page *page)
{
	FILE *out = page->out;

	fputs("<h2>Where the programs' own CFI is wrong or missing</h2>\n<div class=wide><table>"
	      "<tr><th>Evidence<th>Architecture<th>Module<th>Function<th>Register<th>Table<th>"
	      "Samples\n",
	      out);
	for (guint i = 0; i < page->results->gaps->len; i++) {
		const struct cfi_gap *gap = page->results->gaps->pdata[i];

		fprintf(out, "<tr><td>%s<td>%s<td>", evidence_names[gap->evidence],
			gap->arch->name);
		markup_print(out, gap->module);
		fputs("<td>", out);
		markup_print(out, gap->function ? gap->function : "?");
		fprintf(out, "<td>%s<td>", gap->reg < 0 ? "" : gap->arch->regs[gap->reg].name);
		markup_print(out, gap->table ?: "");
		fprintf(out, "<td>%" PRIu64 "\n", gap->count);
	}
	fputs("</table></div>\n", out);
}

static void print_heading(const struct page *page)
{
	uint64_t judged = 0;
	unsigned failed = 0;

	for (guint i = 0; i < page->tests->len; i++) {
		const struct test_case *test = page->tests->pdata[i];

		judged += tally_judged(test->tally);
		failed += test->status == CASE_FAILED;
	}
	fprintf(page->out,
		"<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
		"<meta http-equiv=Content-Security-Policy "
		"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
		"<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
		"<title>framecheck report</title>\n<style>\n%s</style>\n"
		"<h1>framecheck report</h1>\n<p>%" PRIu64 " answers judged. %s</p>\n",
		html_style, judged,
		failed	 ? "<b>✗ There are new findings or stale expectations.</b>"
		: judged ? "Nothing is unexpected."
			 : "");
}

void report_html(FILE *out, const struct results *results, const struct report_options *options)
{
	g_autoptr(GPtrArray) tests = test_cases_of(results);
	g_autoptr(GPtrArray) groups = finding_groups(results);
	const struct page page = {.out = out,
				  .results = results,
				  .options = options,
				  .tests = tests,
				  .groups = groups};

	print_heading(&page);
	print_matrix(&page);
	for (guint u = 0; u < results->unwinders->len; u++) {
		for (size_t a = 0; a < arch_count; a++) {
			const struct square square = square_at(&page, u, arches[a]);

			if (square.sum.samples)
				print_section(&page, &square);
		}
	}
	html_print_bugs(out, results, options);
	html_print_requirements(out, results);
	print_evidence(&page);
	if (options->list_gaps && results->gaps->len)
		print_gaps(&page);
	fputs("</html>\n", out);
}
