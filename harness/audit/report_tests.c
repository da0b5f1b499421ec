/* The audit for CI services. The tests' names do not depend on what was found. */
#include <inttypes.h>

#include "harness/audit/caveats.h"
#include "harness/audit/report.h"
#include "harness/base/text.h"
#include "harness/report/test_report.h"

#define SUITE "audit"

/* Of its selected functions. */
static void count_instructions(const struct code *code, uint64_t *checked, uint64_t *with_row,
			       uint64_t *judged)
{
	const struct instruction *instruction;
	GHashTableIter all;

	for (g_hash_table_iter_init(&all, code->instructions);
	     g_hash_table_iter_next(&all, (void **)&instruction, NULL);) {
		if (!instruction->function->selected)
			continue;
		*checked += instruction->checked;
		*with_row += instruction->judged;
		*judged += instruction->judged && !instruction->excused;
	}
}

static struct test_record module_record(const struct audit *audit, const struct code *code)
{
	uint64_t checked = 0, with_row = 0, judged = 0;

	count_instructions(code, &checked, &with_row, &judged);
	g_autofree char *rest =
		judged < checked
			? g_strdup_printf("; %" PRIu64 " of them were not judged, or not whole",
					  checked - judged)
			: g_strdup("");
	struct test_record record = {
		SUITE, g_strjoin("/", code->arch->name, code->name, NULL),
		with_row ? CASE_PASSED : CASE_SKIPPED,
		g_strdup_printf("%" PRIu64 " instructions were checked%s", checked, rest)};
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

/* Only an audit that has missed something has such a test. It takes the caveats from *NEXT on. */
static struct test_record caveat_record(const struct audit *audit, guint *next)
{
	const char *name = caveat_forms[caveat_at(audit, *next)->kind].name;
	g_autoptr(GString) all = g_string_new(NULL);
	bool fails = false;

	for (; *next < audit->caveats->len; ++*next) {
		const struct caveat *caveat = caveat_at(audit, *next);

		if (strcmp(caveat_forms[caveat->kind].name, name) != 0)
			break;
		g_string_append_printf(all, "%s%s", all->len ? "; " : "", caveat->text);
		fails |= caveat_fails(audit, caveat->kind);
	}
	return (struct test_record){.suite = SUITE,
				    .name = g_strdup(name),
				    .status = fails ? CASE_FAILED : CASE_SKIPPED,
				    .summary = text_printable(all->str),
				    .failure_type = name,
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
	for (guint next = 0; next < audit->caveats->len;) {
		record = caveat_record(audit, &next);
		g_array_append_val(records, record);
	}
	return records;
}
