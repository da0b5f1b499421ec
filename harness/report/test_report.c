#include "harness/report/test_report.h"

#include "harness/base/text.h"

static void record_deinit(void *data)
{
	struct test_record *record = data;

	g_free(record->name);
	g_free(record->summary);
	g_free(record->text);
	g_free(record->headline);
}

GArray *test_records_create(void)
{
	GArray *records = g_array_new(FALSE, FALSE, sizeof(struct test_record));

	g_array_set_clear_func(records, record_deinit);
	return records;
}

static const struct test_record *record_at(const GArray *records, guint index)
{
	return &g_array_index(records, struct test_record, index);
}

/* An unescaped # would begin a directive: an unwinder named "x # TODO" could excuse itself. */
static void print_description(FILE *out, const struct test_record *record)
{
	g_autofree char *whole = g_strjoin("/", record->suite, record->name, NULL);
	g_autofree char *printable = text_printable(whole);

	for (const char *at = printable; *at; at++)
		fprintf(out, "%s%c", *at == '#' || *at == '\\' ? "\\" : "", *at);
}

void test_records_print_tap(FILE *out, const GArray *records)
{
	static const char *const before_summary[] = {
		[CASE_SKIPPED] = " # SKIP ",
		[CASE_PASSED] = "\n# ",
		[CASE_KNOWN] = " # TODO known or noted findings\n# ",
		[CASE_FAILED] = "\n# ",
	};

	fprintf(out, "TAP version 13\n1..%u\n", records->len);
	for (guint i = 0; i < records->len; i++) {
		const struct test_record *record = record_at(records, i);
		g_auto(GStrv) lines = g_strsplit(record->text ? record->text : "", "\n", -1);

		fprintf(out, "%sok %u - ", record->status >= CASE_KNOWN ? "not " : "", i + 1);
		print_description(out, record);
		fprintf(out, "%s%s\n", before_summary[record->status], record->summary);
		for (size_t j = 0; lines[j]; j++) {
			if (*lines[j])
				fprintf(out, "# %s\n", lines[j]);
		}
	}
}

void markup_print(FILE *out, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);

	for (size_t i = 0; lines[i]; i++) {
		g_autofree char *printable = text_printable(lines[i]);
		g_autoptr(GString) line = g_string_new(printable);

		/* Valid UTF-8, but XML has no such characters. */
		g_string_replace(line, "\uFFFE", "\uFFFD", 0);
		g_string_replace(line, "\uFFFF", "\uFFFD", 0);
		g_autofree char *escaped = g_markup_escape_text(line->str, -1);

		fprintf(out, "%s%s", i ? "\n" : "", escaped);
	}
}

static void print_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	markup_print(out, value);
	fputc('"', out);
}

static void print_case(FILE *out, const struct test_record *record)
{
	fputs("    <testcase", out);
	print_attribute(out, "classname", record->suite);
	print_attribute(out, "name", record->name);
	fputs(">\n", out);
	if (record->status == CASE_SKIPPED) {
		fputs("      <skipped", out);
		print_attribute(out, "message", record->summary);
		fputs("/>\n", out);
	} else if (record->status == CASE_FAILED) {
		fputs("      <failure", out);
		print_attribute(out, "type", record->failure_type);
		print_attribute(out, "message", record->headline);
		fputc('>', out);
		markup_print(out, record->text);
		fputs("</failure>\n", out);
	}
	fputs("      <system-out>", out);
	markup_print(out, record->summary);
	fputc('\n', out);
	markup_print(out, record->status == CASE_KNOWN ? record->text : NULL);
	fputs("</system-out>\n    </testcase>\n", out);
}

static void print_counts(FILE *out, const GArray *records, guint first, guint end)
{
	unsigned counts[CASE_FAILED + 1] = {0};

	for (guint i = first; i < end; i++)
		counts[record_at(records, i)->status]++;
	fprintf(out, " tests=\"%u\" failures=\"%u\" errors=\"0\" skipped=\"%u\">\n", end - first,
		counts[CASE_FAILED], counts[CASE_SKIPPED]);
}

void test_records_print_junit(FILE *out, const GArray *records)
{
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"framecheck\"", out);
	print_counts(out, records, 0, records->len);
	for (guint first = 0, end = 0; first < records->len; first = end) {
		const char *suite = record_at(records, first)->suite;

		while (end < records->len && strcmp(record_at(records, end)->suite, suite) == 0)
			end++;
		fputs("  <testsuite", out);
		print_attribute(out, "name", suite);
		print_counts(out, records, first, end);
		for (guint i = first; i < end; i++)
			print_case(out, record_at(records, i));
		fputs("  </testsuite>\n", out);
	}
	fputs("</testsuites>\n", out);
}
