#include "harness/report/html_finding.h"

#include <inttypes.h>

#include "harness/report/test_case.h"

/* Nothing if there is no TEXT. */
static void print_element(FILE *out, const char *open, const char *text, const char *close)
{
	if (!text)
		return;
	fputs(open, out);
	markup_print(out, text);
	fputs(close, out);
}

/* A comparison may come from a shard's file, so none of its parts is taken for granted. */
static const char *text_at(const json_t *object, const char *list, size_t index)
{
	const char *text = json_string_value(json_array_get(json_object_get(object, list), index));

	return text ? text : "-";
}

static void print_frame(FILE *out, const json_t *frame, size_t columns)
{
	const bool focus = json_is_true(json_object_get(frame, "focus"));

	fprintf(out, "<tr><td>#%" JSON_INTEGER_FORMAT "%s<td>",
		json_integer_value(json_object_get(frame, "number")), focus ? " ◀" : "");
	markup_print(out, json_string_value(json_object_get(frame, "place")));
	for (size_t i = 0; i < columns; i++)
		print_element(out, "<td>", text_at(frame, "true", i), "");
	for (size_t i = 0; i < columns; i++) {
		const char *value = text_at(frame, "reported", i);
		const bool marked = focus && strcmp(value, text_at(frame, "true", i)) != 0;

		print_element(out, marked ? "<td><mark>≠ " : "<td>", value,
			      marked ? "</mark>" : "");
	}
	print_element(out, "<td>", json_string_value(json_object_get(frame, "method")), "");
	fputc('\n', out);
}

static void print_comparison(FILE *out, const json_t *comparison)
{
	const size_t columns = json_array_size(json_object_get(comparison, "columns"));
	const json_t *frames = json_object_get(comparison, "frames");
	uint64_t next = 0;

	fputs("<div class=wide><table class=frames><tr><th>Frame<th>Place", out);
	for (size_t i = 0; i < columns; i++)
		print_element(out, "<th>True ", text_at(comparison, "columns", i), "");
	for (size_t i = 0; i < columns; i++)
		print_element(out, "<th>Reported ", text_at(comparison, "columns", i), "");
	fputs("<th>Found by\n", out);
	for (size_t i = 0; i < json_array_size(frames); i++) {
		const json_t *frame = json_array_get(frames, i);
		const uint64_t number = json_integer_value(json_object_get(frame, "number"));

		if (number > next)
			fprintf(out, "<tr><td colspan=%zu>… %" PRIu64 " more\n", 2 * columns + 3,
				number - next);
		print_frame(out, frame, columns);
		next = number + 1;
	}
	fputs("</table></div>\n", out);
	print_element(out, "<p class=blame>",
		      json_string_value(json_object_get(comparison, "blame")), "</p>\n");
	print_element(out, "<p class=dim>The unwinder's reason to stop: ",
		      json_string_value(json_object_get(comparison, "stop")), "</p>\n");
}

static void print_example(FILE *out, const struct finding *finding, const struct results *results,
			  const struct report_options *options)
{
	g_autofree char *key = finding_key(results, finding);
	const json_t *comparison = key ? json_object_get(results->comparisons, key) : NULL;
	const char *explanation = json_string_value(json_object_get(comparison, "text"));
	g_autofree char *remarks = finding_remarks(finding);
	g_autofree char *command = finding_command(results, finding, options->program);

	print_element(out, "<p class=remarks>", remarks, "</p>\n");
	if (comparison && !explanation)
		print_comparison(out, comparison);
	print_element(out, "<pre>", explanation ? explanation : finding->detail, "</pre>\n");
	print_element(out, "<pre>$ ", command, "</pre>\n");
}

/* The first finding is shown, and the rest are folded. */
void html_print_group(FILE *out, const struct finding_group *whole, const struct results *results,
		      const struct report_options *options)
{
	const GPtrArray *group = whole->findings;
	const struct finding *first = group->pdata[0];
	g_autofree char *fault = group_fault_text(whole);
	g_autofree char *extent = group_extent_text(whole);

	fprintf(out,
		"<details class=finding><summary><span class=\"tag %s\">%s</span> <b>%s</b> "
		"%s</summary>\n",
		first->new_count ? "failed" : "known", finding_standing(first), fault, extent);
	print_element(out, first->new_count ? "<p>See the entry <b>" : "<p><b>", first->expectation,
		      ".</b> ");
	print_element(out, "", first->reason, "</p>\n");
	print_example(out, first, results, options);
	if (group->len > 1)
		fprintf(out, "<details><summary>%u more, by layout and register</summary>\n",
			group->len - 1);
	for (guint i = 1; i < group->len; i++) {
		const struct finding *finding = group->pdata[i];
		g_autofree char *headline = finding_headline(finding);

		print_element(out, "<details><summary>", headline, "");
		fprintf(out, " (%s)</summary>\n", finding->cell.setting->name);
		print_example(out, finding, results, options);
		fputs("</details>\n", out);
	}
	fputs(group->len > 1 ? "</details></details>\n" : "</details>\n", out);
}
