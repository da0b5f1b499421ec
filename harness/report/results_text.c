/* The text report: the score table, the findings worst first, then the evidence. */
#include <inttypes.h>

#include "harness/base/text.h"
#include "harness/judge/reglist.h"
#include "harness/report/report.h"
#include "harness/report/table.h"

enum {
	DETAIL_LINES = 6
};

static const char *unwinder_at(const struct results *results, guint index)
{
	return g_array_index(results->unwinders, struct result_unwinder, index).name;
}

/* Over all layouts. */
static struct tally sum_tallies(const struct results *results, const char *unwinder,
				const struct arch *arch)
{
	AUTO(results) sums = results_create();

	results_add_tally(sums, &(struct tally){0});
	for (guint i = 0; i < results->tallies->len; i++) {
		struct tally tally = *(struct tally *)results->tallies->pdata[i];

		if (tally.cell.unwinder != unwinder || tally.cell.arch != arch)
			continue;
		tally.cell = (struct cell){0};
		results_add_tally(sums, &tally);
	}
	return *(struct tally *)sums->tallies->pdata[0];
}

static bool has_arch(const struct results *results, const struct arch *arch)
{
	return sum_tallies(results, unwinder_at(results, 0), arch).samples;
}

static void add_score(struct table *table, const struct tally *tally)
{
	const uint64_t judged = tally_judged(tally);
	g_autofree char *passed = report_share(tally->verdicts[VERDICT_PASS], judged);
	g_autofree char *whole = report_share(tally->whole_stacks, judged);

	for (int verdict = 0; verdict < FAULT_KINDS; verdict++) {
		if (judged && !tally->whole_stacks && tally->verdicts[verdict] == judged) {
			table_cell(table, "%s", verdict_names[verdict]);
			return;
		}
	}
	if (judged)
		table_cell(table, "%s (%s)", passed, whole);
	else
		table_cell(table, "not-run");
}

static void print_scores(FILE *out, const struct results *results)
{
	AUTO(table) table = table_create();
	unsigned layouts = 0;

	table_row(table);
	table_cell(table, "unwinder");
	for (size_t a = 0; a < arch_count; a++) {
		if (has_arch(results, arches[a]))
			table_cell(table, "%s", arches[a]->name);
	}
	for (guint u = 0; u < results->unwinders->len; u++) {
		table_row(table);
		table_cell(table, "%s", unwinder_at(results, u));
		for (size_t a = 0; a < arch_count; a++) {
			const struct tally sum =
				sum_tallies(results, unwinder_at(results, u), arches[a]);

			if (sum.samples)
				add_score(table, &sum);
		}
	}
	table_print(table, out, "");
	for (guint i = 0; i < results->tallies->len; i++)
		layouts |= 1U << ((struct tally *)results->tallies->pdata[i])->cell.layout;
	g_autofree char *names = layout_set_text(layouts, ", ");

	fprintf(out,
		"\nShare of judged samples that pass (and with the whole call stack right), in "
		"layout %s.\n",
		names);
}

/* Findings that differ only in layout and register, and so share a line. */
struct group {
	const struct finding *first;
	struct regset regs;
	unsigned layouts;
	uint64_t most; /* samples, of any one register in any one layout */
};

static bool belongs_with(const struct finding *a, const struct finding *b)
{
	return a->cell.unwinder == b->cell.unwinder && a->cell.host == b->cell.host &&
	       a->cell.arch == b->cell.arch && a->verdict == b->verdict && a->stale == b->stale &&
	       a->expectation == b->expectation && !a->new_count == !b->new_count;
}

static GArray *group_findings(const struct results *results)
{
	GArray *groups = g_array_new(FALSE, TRUE, sizeof(struct group));

	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];
		guint at = 0;

		while (at < groups->len &&
		       !belongs_with(g_array_index(groups, struct group, at).first, finding))
			at++;
		if (at == groups->len)
			g_array_append_vals(groups, &(struct group){.first = finding}, 1);
		struct group *group = &g_array_index(groups, struct group, at);

		regset_add(&group->regs, finding->reg);
		group->layouts |= 1U << finding->cell.layout;
		group->most =
			MAX(group->most, finding->new_count ? finding->new_count : finding->count);
	}
	return groups;
}

/* The first line, which says how the adapter ended, and the last few of what it printed. */
static void print_detail(FILE *out, const char *detail)
{
	g_auto(GStrv) lines = g_strsplit(detail, "\n", -1);

	for (guint i = 0, count = g_strv_length(lines); i < count; i++) {
		g_autofree char *line = text_printable(lines[i]);

		if (i == 0 || i + DETAIL_LINES >= count)
			fprintf(out, "    | %s\n", line);
	}
}

static const char *status_of(const struct finding *finding)
{
	if (finding->stale)
		return "STALE";
	return finding->new_count ? "NEW" : finding->expectation ? "known" : "noted";
}

static void print_group(FILE *out, const struct results *results, const struct group *group,
			const struct report_options *options)
{
	const struct finding *finding = group->first;
	const bool named = verdict_names_register(finding->verdict);
	g_autofree char *regs = reglist_text(finding->cell.arch, group->regs, " ");
	g_autofree char *layouts = layout_set_text(group->layouts, ", ");
	g_autofree char *command = report_example_command(results, finding, options);

	fprintf(out, "%s %s%s%s: %s on %s, ", status_of(finding), verdict_names[finding->verdict],
		named ? " " : "", named ? regs : "", finding->cell.unwinder,
		finding->cell.arch->name);
	if (!command)
		fputs("expected but never seen", out);
	else
		fprintf(out, "%s%" PRIu64 " sample%s%s",
			regset_count(group->regs) > 1 || group->layouts & (group->layouts - 1)
				? "up to "
				: "",
			group->most, group->most == 1 ? "" : "s",
			finding->stale ? " no longer affected" : "");
	fprintf(out, " (%s)\n", group->layouts == ALL_LAYOUTS ? "every layout" : layouts);
	if (finding->detail)
		print_detail(out, finding->detail);
	if (finding->expectation) {
		g_autofree char *text =
			text_printable(finding->new_count ? finding->expectation : finding->reason);

		fprintf(out,
			!finding->new_count ? "    %s\n"
			: finding->stale    ? "    see the entry [%s]\n"
					    : "    in samples that [%s] does not pin\n",
			text);
	}
	if (command)
		fprintf(out, "    $ %s\n", command);
}

static void print_evidence(FILE *out, const struct results *results)
{
	AUTO(table) table = table_create();

	table_row(table);
	table_cell(table, "evidence");
	table_cell(table, "samples");
	for (int kind = 0; kind < EVIDENCE_COUNT; kind++)
		table_cell(table, "%s", evidence_names[kind]);
	for (size_t a = 0; a < arch_count; a++) {
		const struct tally sum = sum_tallies(results, unwinder_at(results, 0), arches[a]);

		if (!sum.samples)
			continue;
		table_row(table);
		table_cell(table, "%s", arches[a]->name);
		table_cell(table, "%" PRIu64, sum.samples);
		for (int kind = 0; kind < EVIDENCE_COUNT; kind++)
			table_cell(table, "%" PRIu64, sum.evidence[kind]);
	}
	fputc('\n', out);
	table_print(table, out, "");
}

static void print_gaps(FILE *out, const struct results *results)
{
	AUTO(table) table = table_create();

	for (guint i = 0; i < results->gaps->len; i++) {
		const struct cfi_gap *gap = results->gaps->pdata[i];

		table_row(table);
		table_cell(table, "%s", evidence_names[gap->evidence]);
		table_cell(table, "%s", gap->arch->name);
		table_cell(table, "%s", gap->module);
		table_cell(table, "%s", gap->function ? gap->function : "?");
		table_cell(table, "%s", gap->reg < 0 ? "" : gap->arch->regs[gap->reg].name);
		table_cell(table, "%" PRIu64 " samples", gap->count);
		table_cell(table, "--sample %" PRIu64 " %s", gap->example.sample,
			   gap->example.recording);
	}
	fputs("\nWhere the programs' own CFI is wrong or missing:\n", out);
	table_print(table, out, "  ");
}

static void print_conclusion(FILE *out, const struct results *results, const GArray *groups)
{
	unsigned unexpected = 0, stale = 0;

	fputc('\n', out);
	for (guint i = 0; i < results->unwinders->len; i++) {
		if (g_array_index(results->unwinders, struct result_unwinder, i).ungated)
			fprintf(out,
				"%s has no expectation file for this host: it is scored, but fails "
				"nothing.\n",
				unwinder_at(results, i));
	}
	for (guint i = 0; i < groups->len; i++) {
		const struct finding *finding = g_array_index(groups, struct group, i).first;

		stale += finding->stale;
		unexpected += !finding->stale && finding->new_count;
	}
	fprintf(out, "Findings: %u new, %u known or noted. Stale expectations: %u%s.\n", unexpected,
		groups->len - unexpected - stale, stale,
		stale ? "; 'framecheck expect' rewrites them" : "");
}

void report_text(FILE *out, const struct results *results, const struct report_options *options)
{
	g_autoptr(GArray) groups = group_findings(results);

	print_scores(out, results);
	if (groups->len)
		fputs("\nFindings, worst first:\n\n", out);
	for (guint i = 0; i < groups->len; i++)
		print_group(out, results, &g_array_index(groups, struct group, i), options);
	print_evidence(out, results);
	if (options->list_gaps && results->gaps->len)
		print_gaps(out, results);
	print_conclusion(out, results, groups);
}
