/* The text report: the score table and the bugs; and on request each finding, and the evidence. */
#include <inttypes.h>

#include "harness/base/text.h"
#include "harness/report/table.h"
#include "harness/report/test_case.h"

enum {
	DETAIL_LINES = 6,
	MOST_STALE = 10, /* without -v */
};

static void add_score(struct table *table, const struct results *results, guint unwinder,
		      const struct arch *arch)
{
	const struct tally tally = results_sum(results, unwinder, arch, false);
	const struct core_score core = outcomes_core_score(results_probed(results, unwinder, arch));
	g_autofree char *passed = report_share(tally.verdicts[VERDICT_PASS], tally_judged(&tally));
	g_autofree char *whole = report_share(tally.whole_stacks, tally_judged(&tally));
	g_autoptr(GString) text =
		g_string_new(tally.samples || !core.asked ? tally_in_a_word(&tally) : NULL);

	if (!tally_in_a_word(&tally))
		g_string_printf(text, "%s (%s)", passed, whole);
	if (core.asked)
		g_string_append_printf(text, "%s%u/%u", text->len ? " " : "", core.met, core.asked);
	table_cell(table, "%s", text->str);
}

static bool has_column(const struct results *results, const struct arch *arch)
{
	bool has = results_sum(results, 0, arch, false).samples;

	for (guint u = 0; u < results->unwinders->len; u++)
		has |= results_probed(results, u, arch) != NULL;
	return has;
}

static uint64_t count_inputs(const struct results *results)
{
	uint64_t inputs = 0;

	for (guint i = 0; i < results->tallies->len; i++)
		inputs += ((struct tally *)results->tallies->pdata[i])->inputs;
	return inputs;
}

/* The worst verdict on any target. UNWINDER may be NULL for any. */
static enum verdict case_outcome(const struct results *results, const char *unwinder,
				 const struct setting *test)
{
	enum verdict worst = VERDICT_COUNT;

	for (guint i = 0; i < results->tallies->len; i++) {
		const struct tally *tally = results->tallies->pdata[i];

		if (tally->cell.setting != test || (unwinder && tally->cell.unwinder != unwinder))
			continue;
		for (enum verdict verdict = 0; verdict < worst; verdict++)
			worst = tally->verdicts[verdict] ? verdict : worst;
	}
	return worst;
}

/* ALL that ran, or only those that some unwinder does not pass. */
static void print_cases(FILE *out, const struct results *results, bool all)
{
	unsigned passed = 0;
	AUTO(table) table = table_create();

	table_row(table);
	table_cell(table, "case");
	for (guint u = 0; u < results->unwinders->len; u++)
		table_cell(table, "%s", results_unwinder(results, u)->name);
	for (guint i = 0; i < results->settings->len; i++) {
		const struct setting *test = results->settings->pdata[i];

		if (!test->rule || case_outcome(results, NULL, test) == VERDICT_COUNT)
			continue;
		if (!all && case_outcome(results, NULL, test) == VERDICT_PASS) {
			passed++;
			continue;
		}
		table_row(table);
		table_cell(table, "%s", test->name);
		for (guint u = 0; u < results->unwinders->len; u++)
			table_cell(table, "%s",
				   verdict_names[MIN(
					   case_outcome(results, results_unwinder(results, u)->name,
							test),
					   VERDICT_NOT_RUN)]);
	}
	table_print_folded(table, out);
	fprintf(out, "\nThe worst verdict of each case on any target, from %" PRIu64 " inputs.\n",
		count_inputs(results));
	if (passed)
		fprintf(out, "%u more cases pass wherever they ran; -v lists them.\n", passed);
}

/* The cases that ran, or the layouts. */
static GPtrArray *settings_run(const struct results *results, bool cases)
{
	GPtrArray *run = g_ptr_array_new();

	for (guint i = 0; i < results->settings->len; i++) {
		if (results->settings->pdata[i] != &probes_setting &&
		    ((struct setting *)results->settings->pdata[i])->suite->has_cases == cases &&
		    case_outcome(results, NULL, results->settings->pdata[i]) < VERDICT_COUNT)
			g_ptr_array_add(run, results->settings->pdata[i]);
	}
	return run;
}

/* Only where the command line chose one, as in elfutils:aarch64. */
static void print_hosts(FILE *out, const struct results *results)
{
	for (guint u = 0; u < results->unwinders->len; u++) {
		const struct cell cell = results_sum(results, u, NULL, true).cell;
		const char *chosen = strrchr(results_unwinder(results, u)->argument, ':');

		if (chosen && g_strcmp0(chosen + 1, cell.host) == 0)
			fprintf(out, "%s was built for %s.\n", cell.unwinder, cell.host);
	}
}

static void print_scores(FILE *out, const struct results *results)
{
	AUTO(table) table = table_create();
	g_autoptr(GPtrArray) layouts = settings_run(results, false);
	g_autofree char *names = settings_text(layouts, ", ", NULL);
	bool has_probes = false;

	table_row(table);
	table_cell(table, "unwinder");
	for (size_t a = 0; a < arch_count; a++) {
		if (has_column(results, arches[a]))
			table_cell(table, "%s", arches[a]->name);
	}
	for (guint u = 0; u < results->unwinders->len; u++) {
		table_row(table);
		table_cell(table, "%s", results_unwinder(results, u)->name);
		for (size_t a = 0; a < arch_count; a++) {
			if (has_column(results, arches[a]))
				add_score(table, results, u, arches[a]);
			has_probes |= results_probed(results, u, arches[a]) != NULL;
		}
	}
	if (layouts->len) {
		table_row(table);
		table_cell(table, "(fully judged)");
	}
	for (size_t a = 0; a < arch_count; a++) {
		g_autofree char *share = fully_judged_text(results, arches[a], false);

		if (share)
			table_cell(table, "%s", share);
	}
	table_print_folded(table, out);
	print_hosts(out, results);
	fputc('\n', out);
	if (layouts->len)
		fprintf(out,
			"Share of judged samples that pass (and with the whole call stack right), "
			"in "
			"layout %s.\nThe samples that are not fully judged lack CFI, stack bytes "
			"or a "
			"truth from some frame on.\n",
			names);
	fputs(has_probes ? "N/M: of the M core requirements that it declares, N are met.\n"
			 : "No probes were asked, so no fault is charged to a requirement.\n",
	      out);
}

/* What was not judged, and why. Each of these would else look like a pass. */
static void print_omissions(FILE *out, const struct results *results)
{
	for (guint u = 0; u < results->unwinders->len; u++) {
		g_autofree char *undeclared = undeclared_text(results, u);

		if (*undeclared)
			fprintf(out, "%s does not declare: %s.\n",
				results_unwinder(results, u)->name, undeclared);
	}
	for (size_t a = 0; a < arch_count; a++) {
		const uint64_t unreadable =
			results_sum(results, 0, arches[a], true).evidence[EVIDENCE_UNREADABLE];

		if (unreadable)
			fprintf(out,
				"UNREADABLE on %s: %" PRIu64
				" samples pass through a module that the recorder could not read; "
				"record again with it at hand.\n",
				arches[a]->name, unreadable);
	}
}

static void print_group(FILE *out, const struct results *results, const struct finding_group *group,
			const struct report_options *options)
{
	const struct finding *finding = group->findings->pdata[0];
	const struct requirement *rule = rule_broken(finding->cell.setting, finding->verdict);
	g_autofree char *fault = group_fault_text(group);
	g_autofree char *extent = group_extent_text(group);
	g_autofree char *command = finding_command(results, finding, options->program);

	fprintf(out, "%s %s: %s on %s, %s\n", finding_standing(finding), fault,
		finding->cell.unwinder, finding->cell.arch->name, extent);
	if (rule)
		fprintf(out, "    rule %s: %s\n", rule->name, rule->text);
	if (group->most_qemu_sigreturn)
		fprintf(out,
			"    %" PRIu64
			" through QEMU's signal trampoline; a real kernel's differs\n",
			group->most_qemu_sigreturn);
	report_detail(out, "    | ", finding->detail, DETAIL_LINES);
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
		const struct tally sum = results_sum(results, 0, arches[a], false);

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
		const struct tally sum = results_sum(results, 0, arches[a], false);

		if (sum.qemu_sigreturn)
			fprintf(out,
				"%s: %" PRIu64 " samples pass through " QEMU_SIGRETURN_MAPPING
				", QEMU's signal trampoline; a real kernel's vDSO differs.\n",
				arches[a]->name, sum.qemu_sigreturn);
	}
}

/* Those that break a rule from SOURCE; for SOURCE_COUNT, those of the replay suite. */
static void print_findings(FILE *out, const struct results *results, const GPtrArray *groups,
			   enum requirement_source source, const struct report_options *options)
{
	static const char *const headings[SOURCE_COUNT + 1] = {
		[SOURCE_HEADER] = "Findings against elfutils' header",
		[SOURCE_ADVICE] = "Findings against framecheck's recommendations",
		[SOURCE_COUNT] = "Findings"};
	unsigned printed = 0;

	for (guint i = 0; i < groups->len; i++) {
		const struct finding_group *group = groups->pdata[i];
		const struct finding *first = group->findings->pdata[0];
		const struct requirement *rule = rule_broken(first->cell.setting, first->verdict);

		if ((rule ? rule->source : SOURCE_COUNT) != source)
			continue;
		if (!printed++)
			fprintf(out, "\n%s, worst first:\n\n", headings[source]);
		print_group(out, results, group, options);
	}
}

static bool is_fixed_bug(const struct finding *finding)
{
	return finding->stale && !finding->new_count && !finding->example.recording;
}

/* Expectations that fail the run by no longer holding, and another version's bugs that are gone. */
static void print_stale(FILE *out, const struct results *results, const GPtrArray *groups,
			const struct report_options *options)
{
	unsigned count = 0;

	for (guint i = 0; i < groups->len; i++) {
		const struct finding_group *group = groups->pdata[i];
		const struct finding *first = group->findings->pdata[0];

		if (!first->stale || !first->new_count || ++count > MOST_STALE)
			continue;
		fputs(count == 1 ? "\n" : "", out);
		print_group(out, results, group, options);
	}
	if (count > MOST_STALE)
		fprintf(out, "and %u more, which -v lists\n", count - MOST_STALE);
}

static void print_fixed(FILE *out, const struct results *results)
{
	for (guint i = 0, count = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];
		g_autofree char *title =
			is_fixed_bug(finding) ? text_printable(finding->expectation) : NULL;

		if (title)
			fprintf(out, "%sfixed in %s: %s\n", count++ ? "" : "\n",
				finding->cell.unwinder, title);
	}
}

/* ALL of them, or only the bad CFI that --known-gaps does not list. */
static void print_gaps(FILE *out, const struct results *results, bool all)
{
	AUTO(table) table = table_create();

	for (guint i = 0; i < results->gaps->len; i++) {
		const struct cfi_gap *gap = results->gaps->pdata[i];

		if (!all && (gap->entry || gap->evidence != EVIDENCE_BAD_CFI))
			continue;
		table_row(table);
		table_cell(table, "%s", evidence_names[gap->evidence]);
		table_cell(table, "%s", gap->arch->name);
		table_cell(table, "%s", gap->module);
		table_cell(table, "%s", gap->function ? gap->function : "?");
		table_cell(table, "%s", gap->reg < 0 ? "" : gap->arch->regs[gap->reg].name);
		table_cell(table, "%s", gap->table ?: "");
		table_cell(table, "%" PRIu64 " samples", gap->count);
		table_cell(table, "--sample %" PRIu64 " %s", gap->example.sample,
			   gap->example.recording);
	}
	if (table_has_rows(table))
		fputs(all ? "\nWhere the programs' own CFI is wrong or missing:\n"
			  : "\nNEW bad CFI, which no list explains:\n",
		      out);
	table_print(table, out, "  ");
}

static void print_conclusion(FILE *out, const struct results *results, const GPtrArray *groups)
{
	unsigned fresh = 0, stale = 0;

	fputc('\n', out);
	for (guint i = 0; i < results->unwinders->len; i++) {
		const struct result_unwinder *unwinder = results_unwinder(results, i);

		if (unwinder->thinned)
			fprintf(out, "%s " THINNED_NOTE "\n", unwinder->name);
		if (unwinder->inherits && !unwinder->ungated)
			fprintf(out, "%s is not listed, so it is held to the known bugs of %s.\n",
				unwinder->name, unwinder->inherits);
		if (unwinder->ungated)
			fprintf(out,
				"%s has no expectation file for this host: it is scored, but fails "
				"nothing.\n",
				unwinder->name);
	}
	for (guint i = 0; i < groups->len; i++) {
		const struct finding *finding =
			((struct finding_group *)groups->pdata[i])->findings->pdata[0];

		stale += finding->stale && finding->new_count;
	}
	for (guint i = 0; i < results->bugs->len; i++)
		fresh += ((struct bug *)results->bugs->pdata[i])->is_new;
	fprintf(out, "Bugs: %u new, %u known or noted. Stale expectations: %u%s.\n", fresh,
		results->bugs->len - fresh, stale,
		stale ? "; 'framecheck expect' rewrites them" : "");
}

void report_text(FILE *out, const struct results *results, const struct report_options *options)
{
	g_autoptr(GPtrArray) groups = finding_groups(results);
	g_autoptr(GPtrArray) cases = settings_run(results, true);
	const bool has_cases = cases->len;
	const bool has_replay = results_sum(results, 0, NULL, false).samples || !has_cases ||
				results_cover(results, &probes_setting);

	if (has_replay)
		print_scores(out, results);
	if (has_cases) {
		fputs(has_replay ? "\n" : "", out);
		print_cases(out, results, options->verbose);
	}
	print_omissions(out, results);
	report_bugs(out, results, options);
	if (options->verbose) {
		print_findings(out, results, groups, SOURCE_COUNT, options);
		print_findings(out, results, groups, SOURCE_HEADER, options);
		print_findings(out, results, groups, SOURCE_ADVICE, options);
	} else {
		print_stale(out, results, groups, options);
	}
	print_fixed(out, results);
	if (has_replay && options->verbose) {
		print_evidence(out, results);
		print_qemu_sigreturn(out, results);
	}
	if (options->list_gaps)
		print_gaps(out, results, true);
	if (results->unused_gap_entries)
		print_gaps(out, results, false);
	print_conclusion(out, results, groups);
	if (results->since_baseline) {
		fputs("\nSince the baseline:\n", out);
		report_diff(out, results->since_baseline, NULL);
	}
}
