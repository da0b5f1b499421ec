#include "harness/report/html_finding.h"

#include <inttypes.h>

#include "harness/judge/reglist.h"
#include "harness/report/comparison.h"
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
	const json_t *comparison = comparison_of(options->comparisons, results, finding);
	const char *explanation = json_string_value(json_object_get(comparison, "text"));
	g_autofree char *remarks = finding_remarks(finding);
	g_autofree char *command = report_example_command(results, finding, options);

	print_element(out, "<p class=remarks>", remarks, "</p>\n");
	if (comparison && !explanation)
		print_comparison(out, comparison);
	print_element(out, "<pre>", explanation ? explanation : finding->detail, "</pre>\n");
	print_element(out, "<pre>$ ", command, "</pre>\n");
}

static bool same_group(const struct finding *a, const struct finding *b)
{
	return a->verdict == b->verdict && a->stale == b->stale &&
	       a->expectation == b->expectation && !a->new_count == !b->new_count &&
	       a->cell.test == b->cell.test && a->mutation == b->mutation;
}

static void print_group_summary(FILE *out, const GPtrArray *group)
{
	const struct finding *first = group->pdata[0];
	struct regset regs = {0};
	unsigned layouts = 0;
	uint64_t most = 0;

	for (guint i = 0; i < group->len; i++) {
		const struct finding *finding = group->pdata[i];

		regset_add(&regs, finding->reg);
		layouts |= 1U << finding->cell.layout;
		most = MAX(most, finding->new_count ? finding->new_count : finding->count);
	}
	g_autofree char *reg_names = reglist_text(first->cell.arch, regs, " ");
	g_autofree char *layout_list = layout_set_text(layouts, ", ");

	fprintf(out, "<summary><span class=\"tag %s\">%s</span> <b>%s %s</b> ",
		first->new_count ? "failed" : "known", finding_standing(first),
		verdict_names[first->verdict],
		verdict_names_register(first->verdict) ? reg_names : "");
	if (first->example.recording)
		fprintf(out, "%s%" PRIu64 " sample%s%s", group->len > 1 ? "up to " : "", most,
			most == 1 ? "" : "s", first->stale ? " no longer affected" : "");
	else
		fputs("expected but never seen", out);
	if (finding_rule(first))
		fprintf(out, " <span class=dim>(case %s; %s)</span></summary>\n",
			first->cell.test->name, rule_source_names[finding_rule(first)->source]);
	else
		fprintf(out, " <span class=dim>(%s)</span></summary>\n", layout_list);
}

/* Findings that differ only in layout and register: the first is shown, the rest are folded. */
static void print_group(FILE *out, const GPtrArray *group, const struct results *results,
			const struct report_options *options)
{
	const struct finding *first = group->pdata[0];

	fputs("<details class=finding>", out);
	print_group_summary(out, group);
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
		fprintf(out, " (%s)</summary>\n", layout_names[finding->cell.layout]);
		print_example(out, finding, results, options);
		fputs("</details>\n", out);
	}
	fputs(group->len > 1 ? "</details></details>\n" : "</details>\n", out);
}

static int worst_first(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left,
			     *b = *(struct finding *const *)right;

	return a->stale != b->stale ? a->stale - b->stale : (int)a->verdict - (int)b->verdict;
}

void html_print_findings(FILE *out, const GPtrArray *findings, const struct results *results,
			 const struct report_options *options)
{
	g_autoptr(GPtrArray) left = g_ptr_array_copy((GPtrArray *)findings, NULL, NULL);

	g_ptr_array_sort(left, worst_first);
	while (left->len) {
		g_autoptr(GPtrArray) group = g_ptr_array_new();
		const struct finding *first = left->pdata[0];

		for (guint i = 0; i < left->len;) {
			if (same_group(first, left->pdata[i]))
				g_ptr_array_add(group, g_ptr_array_remove_index(left, i));
			else
				i++;
		}
		print_group(out, group, results, options);
	}
}
