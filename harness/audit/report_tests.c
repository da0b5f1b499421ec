/* The audit for CI services. The tests' names do not depend on what was found. */
#include <inttypes.h>

#include "harness/audit/report.h"
#include "harness/base/text.h"
#include "harness/report/test_report.h"

#define SUITE "audit"

static struct test_record module_record(const struct audit *audit, const struct code *code)
{
	struct test_record record = {SUITE, g_strjoin("/", code->arch->name, code->name, NULL),
				     code->checked_instructions ? CASE_PASSED : CASE_SKIPPED,
				     g_strdup_printf("%" PRIu64 " instructions were checked",
						     code->checked_instructions)};
	size_t size;
	FILE *text = open_memstream(&record.text, &size);

	if (!text)
		g_error("out of memory");
	for (guint i = 0; i < audit->findings->len; i++) {
		const struct audit_finding *finding =
			&g_array_index(audit->findings, struct audit_finding, i);

		if (finding->function->code != code || !(finding->fails || finding->suppression))
			continue;
		record.status = MAX(record.status, finding->fails ? CASE_FAILED : CASE_KNOWN);
		if (finding->fails && !record.headline) {
			record.failure_type = fault_names[finding->fault.kind];
			record.headline = g_strconcat(record.failure_type, " in ",
						      finding->function->name, NULL);
		}
		fputs(finding->fails ? "" : "suppressed: ", text);
		audit_print_finding(text, audit, finding);
	}
	fclose(text);
	if (code->unreadable) {
		g_free(record.summary);
		record.summary = g_strconcat("it could not be read: ", code->unreadable, NULL);
	}
	return record;
}

/* A function that ran only in part fails its module's test. */
static struct test_record requirement_record(const struct audit *audit, const char *pattern)
{
	const bool missing =
		g_ptr_array_find_with_equal_func(audit->missing, pattern, g_str_equal, NULL);
	const char *summary =
		missing ? "no selected module that ran has it" : "a module that ran has it";

	return (struct test_record){SUITE,
				    g_strconcat("required/", pattern, NULL),
				    missing ? CASE_FAILED : CASE_PASSED,
				    g_strdup(summary),
				    .failure_type = fault_names[FAULT_NOT_RUN],
				    .headline = g_strdup(summary)};
}

/* Only an audit that has missed something has this test. */
static struct test_record unrecorded_record(const struct audit *audit)
{
	g_autoptr(GString) all = g_string_new(NULL);

	for (guint i = 0; i < audit->recordings->len; i++) {
		const char *unrecorded =
			g_array_index(audit->recordings, struct audited_recording, i).unrecorded;

		if (unrecorded && !strstr(all->str, unrecorded))
			g_string_append_printf(all, "%s%s", all->len ? "; " : "", unrecorded);
	}
	return (struct test_record){.suite = SUITE,
				    .name = g_strdup("unrecorded"),
				    .status = audit->options->require_judged ? CASE_FAILED
									     : CASE_SKIPPED,
				    .summary = text_printable(all->str),
				    .failure_type = "unrecorded",
				    .headline = text_printable(all->str)};
}

GArray *audit_test_records(const struct audit *audit)
{
	const GPtrArray *required = audit->options->scope.required;
	GArray *records = test_records_create();
	struct test_record record;

	for (guint i = 0; i < audit->codes->len; i++) {
		const struct code *code = audit->codes->pdata[i];

		if (!code->selected)
			continue;
		record = module_record(audit, code);
		g_array_append_val(records, record);
	}
	for (guint i = 0; i < required->len; i++) {
		record = requirement_record(audit, required->pdata[i]);
		g_array_append_val(records, record);
	}
	if (audit_has_unrecorded(audit)) {
		record = unrecorded_record(audit);
		g_array_append_val(records, record);
	}
	return records;
}
