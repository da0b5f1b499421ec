#include "harness/report/test_case.h"

#include <inttypes.h>

#include "harness/base/text.h"

static void test_case_destroy(void *test)
{
	g_ptr_array_unref(((struct test_case *)test)->findings);
	g_free(test);
}

static bool same_cell(const struct cell *a, const struct cell *b)
{
	return a->unwinder == b->unwinder && a->host == b->host && a->arch == b->arch &&
	       a->layout == b->layout && a->setting == b->setting;
}

GPtrArray *test_cases_of(const struct results *results)
{
	GPtrArray *tests = g_ptr_array_new_with_free_func(test_case_destroy);

	for (guint i = 0; i < results->tallies->len; i++) {
		const struct tally *tally = results->tallies->pdata[i];
		struct test_case test = {tally, g_ptr_array_new(),
					 tally_judged(tally) ? CASE_PASSED : CASE_SKIPPED};

		for (guint j = 0; j < results->findings->len; j++) {
			struct finding *finding = results->findings->pdata[j];

			if (!same_cell(&finding->cell, &tally->cell))
				continue;
			g_ptr_array_add(test.findings, finding);
			test.status =
				MAX(test.status, finding->new_count ? CASE_FAILED : CASE_KNOWN);
		}
		if (tally->evidence[EVIDENCE_UNREADABLE])
			test.status = CASE_FAILED;
		g_ptr_array_add(tests, g_memdup2(&test, sizeof(test)));
	}
	return tests;
}

char *test_case_name(const struct test_case *test)
{
	const struct cell *cell = &test->tally->cell;

	if (cell->setting->rule)
		return g_strjoin("/", cell->arch->name, cell->setting->suite->name,
				 cell->setting->name, NULL);
	return g_strjoin("/", cell->arch->name, cell->setting->name, NULL);
}

char *test_case_score(const struct test_case *test)
{
	return g_strdup_printf("%" PRIu64 " of %" PRIu64 " judged samples pass",
			       test->tally->verdicts[VERDICT_PASS], tally_judged(test->tally));
}

char *finding_headline(const struct finding *finding)
{
	const char *reg = finding_register_name(finding);
	const uint64_t count = finding->new_count ? finding->new_count : finding->count;
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s %s%s%s: ", finding_standing(finding),
			verdict_names[finding->verdict], reg ? " " : "", reg ? reg : "");
	if (finding->example.recording)
		g_string_append_printf(text, "%" PRIu64 " sample%s%s", count, count == 1 ? "" : "s",
				       finding->stale ? " no longer affected" : "");
	else
		g_string_append(text, "expected but never seen");
	return g_string_free(text, FALSE);
}

char *finding_remarks(const struct finding *finding)
{
	static const char *const sources[] = {[SOURCE_HEADER] = "elfutils' header",
					      [SOURCE_ADVICE] = "framecheck's recommendation"};
	const struct requirement *rule = rule_broken(finding->cell.setting, finding->verdict);
	GString *text = g_string_new(NULL);

	if (rule)
		g_string_append_printf(text, "Against %s, rule %s: %s\n", sources[rule->source],
				       rule->name, rule->text);
	if (finding->mutation)
		g_string_append_printf(text, "Mutation: %s\n", finding->mutation);
	if (finding->qemu_sigreturn)
		g_string_append_printf(text,
				       "%" PRIu64 " through QEMU's signal trampoline; a real "
				       "kernel's differs\n",
				       finding->qemu_sigreturn);
	const bool empty = !g_strchomp(text->str)[0];

	return g_string_free(text, empty);
}

static void append_lines(GString *text, const char *prefix, const char *lines)
{
	g_auto(GStrv) split = g_strsplit(lines ? lines : "", "\n", -1);

	for (size_t i = 0; split[i]; i++) {
		g_autofree char *line = text_printable(split[i]);

		g_string_append_printf(text, "%s%s\n", prefix, line);
	}
}

char *test_case_text(const struct test_case *test, const struct results *results,
		     const struct report_options *options)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < test->findings->len; i++) {
		const struct finding *finding = test->findings->pdata[i];
		g_autofree char *headline = finding_headline(finding);
		g_autofree char *remarks = finding_remarks(finding);
		g_autofree char *command = finding_command(results, finding, options->program);

		append_lines(text, "", headline);
		append_lines(text, "    ", remarks);
		append_lines(text, "    | ", finding->detail);
		append_lines(text, finding->new_count ? "    see the entry: " : "    ",
			     finding->new_count ? finding->expectation : finding->reason);
		append_lines(text, "    $ ", command);
	}
	return g_string_free(text, FALSE);
}

static struct test_record record_of(const struct test_case *test, const struct results *results,
				    const struct report_options *options)
{
	struct test_record record = {test->tally->cell.unwinder, test_case_name(test), test->status,
				     test->status == CASE_SKIPPED ? g_strdup(CASE_SKIP_REASON)
								  : test_case_score(test),
				     test_case_text(test, results, options)};

	for (guint i = 0; i < test->findings->len && !record.headline; i++) {
		const struct finding *finding = test->findings->pdata[i];

		if (finding->new_count) {
			record.failure_type =
				finding->stale ? "stale" : verdict_names[finding->verdict];
			record.headline = finding_headline(finding);
		}
	}
	if (test->status == CASE_FAILED && !record.headline) {
		record.failure_type = evidence_names[EVIDENCE_UNREADABLE];
		record.headline =
			g_strdup("samples pass through a module that the recorder could not read");
	}
	return record;
}

/* Whether the bug has the test of a failed requirement to stand under. */
static bool has_own_test(const struct bug *bug, const struct requirement_outcomes *outcomes)
{
	features_each (id, &bug->requirements) {
		if (outcomes->of[id].kind == OUTCOME_FAILED &&
		    outcomes->of[id].is_new >= bug->is_new)
			return true;
	}
	return false;
}

static char *bugs_text(const struct results *results, const struct requirement_outcomes *outcomes,
		       int id, const struct report_options *options)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < results->bugs->len; i++) {
		const struct bug *bug = results->bugs->pdata[i];

		if (!bug_lies_in(bug, outcomes->unwinder, outcomes->arch) ||
		    (id < 0 ? has_own_test(bug, outcomes) : !features_has(&bug->requirements, id)))
			continue;
		g_autofree char *command =
			finding_command(results, &bug->example.finding, options->program);

		append_lines(text,
			     bug->is_new  ? "NEW "
			     : bug->entry ? "known "
					  : "noted ",
			     bug->title);
		append_lines(text, "    ", bug->reason);
		append_lines(text, "    $ ", command);
	}
	return g_string_free(text, FALSE);
}

static struct test_record requirement_record(const struct results *results,
					     const struct requirement_outcomes *outcomes, int id,
					     const struct report_options *options)
{
	const struct requirement_outcome *outcome = &outcomes->of[id];
	const bool judged = outcome->kind >= OUTCOME_MET;
	struct test_record record = {
		.suite = results_unwinder(results, outcomes->unwinder)->name,
		.name = g_strjoin("/", outcomes->arch->name, requirements[id].name, NULL),
		.status = !judged			 ? CASE_SKIPPED
			  : outcome->kind == OUTCOME_MET ? CASE_PASSED
			  : outcome->is_new		 ? CASE_FAILED
							 : CASE_KNOWN,
		.summary = judged ? g_strdup_printf("%" PRIu64 " faults in %" PRIu64 " steps",
						    outcome->faults, outcome->steps)
			   : outcome->blocked_by
				   ? g_strconcat("blocked by ", outcome->blocked_by->name, NULL)
				   : g_strdup(outcome_names[outcome->kind]),
		.text = outcome->kind == OUTCOME_FAILED ? bugs_text(results, outcomes, id, options)
							: g_strdup("")};

	if (record.status == CASE_FAILED) {
		record.failure_type = requirements[id].name;
		record.headline = g_strdup(requirements[id].text);
	}
	return record;
}

/* What fails the run and no requirement, so that the tests never pass where the run does not. */
static struct test_record other_record(const struct results *results,
				       const struct requirement_outcomes *outcomes,
				       const struct report_options *options)
{
	struct test_record record = {
		.suite = results_unwinder(results, outcomes->unwinder)->name,
		.name = g_strjoin("/", outcomes->arch->name, "other", NULL),
		.summary = g_strdup(
			"faults of no requirement, stale expectations and unreadable modules")};
	g_autofree char *bugs = bugs_text(results, outcomes, -1, options);
	GString *text = g_string_new(bugs);
	bool fails = results_sum(results, outcomes->unwinder, outcomes->arch, true)
			     .evidence[EVIDENCE_UNREADABLE];

	for (guint i = 0; i < results->bugs->len; i++) {
		const struct bug *bug = results->bugs->pdata[i];

		fails |= bug->is_new && bug_lies_in(bug, outcomes->unwinder, outcomes->arch) &&
			 (!has_own_test(bug, outcomes) || bug->verdicts >> VERDICT_DOUBT & 1);
	}
	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		if (!finding->stale || !finding->new_count ||
		    finding->cell.unwinder != record.suite || finding->cell.arch != outcomes->arch)
			continue;
		g_autofree char *headline = finding_headline(finding);

		append_lines(text, "", headline);
		fails = true;
	}
	record.status = fails ? CASE_FAILED : text->len ? CASE_KNOWN : CASE_PASSED;
	record.failure_type = fails ? "other" : NULL;
	record.headline = fails ? g_strdup(record.summary) : NULL;
	record.text = g_string_free(text, FALSE);
	return record;
}

static GArray *records_of(const struct results *results, const struct report_options *options)
{
	g_autoptr(GPtrArray) tests = test_cases_of(results);
	GArray *records = test_records_create();

	for (guint i = 0; !options->by_requirement && i < tests->len; i++)
		g_array_append_vals(
			records,
			(struct test_record[]){record_of(tests->pdata[i], results, options)}, 1);
	for (guint i = 0; options->by_requirement && i < results->outcomes->len; i++) {
		const struct requirement_outcomes *outcomes = results->outcomes->pdata[i];

		for (int id = 0; id < REQUIREMENT_COUNT; id++) {
			if (outcome_is_listed(outcomes, id))
				g_array_append_vals(records,
						    (struct test_record[]){requirement_record(
							    results, outcomes, id, options)},
						    1);
		}
		g_array_append_vals(
			records, (struct test_record[]){other_record(results, outcomes, options)},
			1);
	}
	return records;
}

void report_tap(FILE *out, const struct results *results, const struct report_options *options)
{
	g_autoptr(GArray) records = records_of(results, options);

	test_records_print_tap(out, records);
}

void report_junit(FILE *out, const struct results *results, const struct report_options *options)
{
	g_autoptr(GArray) records = records_of(results, options);

	test_records_print_junit(out, records);
}
