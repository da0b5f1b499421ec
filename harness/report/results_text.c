/* The text report: the score table, the findings worst first, then the evidence. */
#include <inttypes.h>

#include "harness/base/text.h"
#include "harness/judge/reglist.h"
#include "harness/report/table.h"
#include "harness/report/test_case.h"

enum {
	DETAIL_LINES = 6
};

static const char *unwinder_at(const struct results *results, guint index)
{
	return g_array_index(results->unwinders, struct result_unwinder, index).name;
}

/* Over all layouts of the replay suite. */
static struct tally sum_tallies(const struct results *results, const char *unwinder,
				const struct arch *arch)
{
	AUTO(results) sums = results_create();

	results_add_tally(sums, &(struct tally){0});
	for (guint i = 0; i < results->tallies->len; i++) {
		struct tally tally = *(struct tally *)results->tallies->pdata[i];

		if (tally.cell.unwinder != unwinder || tally.cell.arch != arch || tally.cell.test)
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

static uint64_t count_inputs(const struct results *results)
{
	uint64_t inputs = 0;

	for (guint i = 0; i < results->tallies->len; i++)
		inputs += ((struct tally *)results->tallies->pdata[i])->inputs;
	return inputs;
}

/* "pass", "not-run", or the worst verdict, over all targets. */
static const char *case_outcome(const struct results *results, const char *unwinder,
				const struct contract_case *test)
{
	int worst = VERDICT_COUNT;

	for (guint i = 0; i < results->tallies->len; i++) {
		const struct tally *tally = results->tallies->pdata[i];

		for (int verdict = 0; tally->cell.unwinder == unwinder &&
				      tally->cell.test == test && verdict < worst;
		     verdict++) {
			if (tally->verdicts[verdict])
				worst = verdict;
		}
	}
	return worst < VERDICT_COUNT ? verdict_names[worst] : NULL;
}

static void print_cases(FILE *out, const struct results *results)
{
	AUTO(table) table = table_create();

	table_row(table);
	table_cell(table, "case");
	for (guint u = 0; u < results->unwinders->len; u++)
		table_cell(table, "%s", unwinder_at(results, u));
	for (int id = 0; id < CASE_COUNT; id++) {
		bool was_chosen = false;

		for (guint u = 0; u < results->unwinders->len; u++)
			was_chosen |= case_outcome(results, unwinder_at(results, u),
						   &contract_cases[id]) != NULL;
		if (!was_chosen)
			continue;
		table_row(table);
		table_cell(table, "%s", contract_cases[id].name);
		for (guint u = 0; u < results->unwinders->len; u++) {
			const char *outcome =
				case_outcome(results, unwinder_at(results, u), &contract_cases[id]);

			table_cell(table, "%s", outcome ? outcome : "not-run");
		}
	}
	table_print_folded(table, out);
	fprintf(out, "\nThe worst verdict of each case on any target, from %" PRIu64 " inputs.\n",
		count_inputs(results));
}

static bool has_suite(const struct results *results, bool malformed)
{
	for (guint i = 0; i < results->tallies->len; i++) {
		if ((((struct tally *)results->tallies->pdata[i])->cell.test != NULL) == malformed)
			return true;
	}
	return false;
}

/* Only where the command line chose one, as in elfutils:aarch64. */
static void print_hosts(FILE *out, const struct results *results)
{
	const char *last = NULL;

	for (guint i = 0; i < results->tallies->len; i++) {
		const struct cell *cell = &((struct tally *)results->tallies->pdata[i])->cell;
		const char *chosen =
			strrchr(results_unwinder(results, cell->unwinder)->argument, ':');

		if (cell->unwinder != last && chosen && strcmp(chosen + 1, cell->host) == 0)
			fprintf(out, "%s was built for %s.\n", cell->unwinder, cell->host);
		last = cell->unwinder;
	}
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
	table_print_folded(table, out);
	print_hosts(out, results);
	for (guint i = 0; i < results->tallies->len; i++)
		layouts |= 1U << ((struct tally *)results->tallies->pdata[i])->cell.layout;
	g_autofree char *names = layout_set_text(layouts, ", ");

	fprintf(out,
		"\nShare of judged samples that pass (and with the whole call stack right), in "
		"layout %s.\n",
		names);
}

/* Findings that differ only in layout, case and register, and so share a line. */
struct group {
	const struct finding *first;
	struct regset regs;
	unsigned layouts;
	uint64_t cases;
	uint64_t most, most_qemu_sigreturn; /* samples, of any one of the findings */
};

static bool belongs_with(const struct finding *a, const struct finding *b)
{
	return a->cell.unwinder == b->cell.unwinder && a->cell.host == b->cell.host &&
	       a->cell.arch == b->cell.arch && a->verdict == b->verdict && a->stale == b->stale &&
	       a->expectation == b->expectation && !a->new_count == !b->new_count &&
	       finding_rule(a) == finding_rule(b) && a->mutation == b->mutation &&
	       (a->cell.test == b->cell.test || a->verdict > VERDICT_PROTOCOL_ERROR);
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
		group->cases |= cases_of_settings(cell_setting(&finding->cell));
		group->most_qemu_sigreturn =
			MAX(group->most_qemu_sigreturn, finding->qemu_sigreturn);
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

static void print_group(FILE *out, const struct results *results, const struct group *group,
			const struct report_options *options)
{
	const struct finding *finding = group->first;
	const bool named = verdict_names_register(finding->verdict);
	g_autofree char *regs = reglist_text(finding->cell.arch, group->regs, " ");
	g_autofree char *settings = group->cases ? case_set_text(group->cases, ", ")
						 : layout_set_text(group->layouts, ", ");
	g_autofree char *command = report_example_command(results, finding, options);

	fprintf(out, "%s %s%s%s: %s on %s, ", finding_standing(finding),
		verdict_names[finding->verdict], named ? " " : "", named ? regs : "",
		finding->cell.unwinder, finding->cell.arch->name);
	if (!command)
		fputs("expected but never seen", out);
	else
		fprintf(out, "%s%" PRIu64 " sample%s%s",
			regset_count(group->regs) > 1 || group->layouts & (group->layouts - 1) ||
					group->cases & (group->cases - 1)
				? "up to "
				: "",
			group->most, group->most == 1 ? "" : "s",
			finding->stale ? " no longer affected" : "");
	fprintf(out, " (%s)\n", group->layouts == ALL_LAYOUTS ? "every layout" : settings);
	if (finding_rule(finding))
		fprintf(out, "    rule %s: %s\n", finding_rule(finding)->name,
			finding_rule(finding)->text);
	if (group->most_qemu_sigreturn)
		fprintf(out,
			"    %" PRIu64
			" through QEMU's signal trampoline; a real kernel's differs\n",
			group->most_qemu_sigreturn);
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

static void print_qemu_sigreturn(FILE *out, const struct results *results)
{
	for (size_t a = 0; a < arch_count; a++) {
		const struct tally sum = sum_tallies(results, unwinder_at(results, 0), arches[a]);

		if (sum.qemu_sigreturn)
			fprintf(out,
				"%s: %" PRIu64 " samples pass through " QEMU_SIGRETURN_MAPPING
				", QEMU's signal trampoline; a real kernel's vDSO differs.\n",
				arches[a]->name, sum.qemu_sigreturn);
	}
}

/* Those that break a rule from SOURCE; for SOURCE_COUNT, those of the replay suite. */
static void print_findings(FILE *out, const struct results *results, const GArray *groups,
			   enum rule_source source, const struct report_options *options)
{
	static const char *const headings[SOURCE_COUNT + 1] = {
		"Findings against elfutils' header",
		"Findings against framecheck's recommendations", "Findings"};
	unsigned printed = 0;

	for (guint i = 0; i < groups->len; i++) {
		const struct group *group = &g_array_index(groups, struct group, i);
		const struct contract_rule *rule = finding_rule(group->first);

		if ((rule ? rule->source : SOURCE_COUNT) != source)
			continue;
		if (!printed++)
			fprintf(out, "\n%s, worst first:\n\n", headings[source]);
		print_group(out, results, group, options);
	}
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
		const struct result_unwinder *unwinder =
			&g_array_index(results->unwinders, struct result_unwinder, i);

		if (unwinder->thinned)
			fprintf(out, "%s " THINNED_NOTE "\n", unwinder->name);
		if (unwinder->ungated)
			fprintf(out,
				"%s has no expectation file for this host: it is scored, but fails "
				"nothing.\n",
				unwinder->name);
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
	const bool has_cases = has_suite(results, true);
	const bool has_replay = has_suite(results, false) || !has_cases;

	if (has_replay)
		print_scores(out, results);
	print_findings(out, results, groups, SOURCE_COUNT, options);
	if (has_replay) {
		print_evidence(out, results);
		print_qemu_sigreturn(out, results);
	}
	if (has_cases) {
		fputs(has_replay ? "\n" : "", out);
		print_cases(out, results);
		print_findings(out, results, groups, SOURCE_HEADER, options);
		print_findings(out, results, groups, SOURCE_RECOMMENDATION, options);
	}
	if (options->list_gaps && results->gaps->len)
		print_gaps(out, results);
	print_conclusion(out, results, groups);
}
