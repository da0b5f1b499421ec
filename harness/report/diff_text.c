/* What changed between two runs, for a terminal. */
#include "harness/base/text.h"
#include "harness/report/report.h"
#include "harness/results/diff.h"

static void print_line(FILE *out, const json_t *line)
{
	const json_int_t count = json_integer_value(json_object_get(line, "count"));
	const char *setting =
		json_member_text(line, *json_member_text(line, "case") ? "case" : "layout");
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%s on %s (%s): %s", json_member_text(line, "unwinder"),
			json_member_text(line, "arch"), setting, json_member_text(line, "change"));
	if (strcmp(setting, probes_setting.name) != 0)
		g_string_append_printf(text, ", %" JSON_INTEGER_FORMAT " sample%s", count,
				       count == 1 ? "" : "s");
	if (json_object_get(line, "recording")) {
		g_string_append_printf(text, ", such as --sample %" JSON_INTEGER_FORMAT,
				       json_integer_value(json_object_get(line, "sample")));
		text_append_word(text, json_member_text(line, "recording"));
	}
	g_autofree char *printable = text_printable(text->str);

	fprintf(out, "  %s\n", printable);
}

static void print_bugs(FILE *out, const json_t *bugs, const char *heading)
{
	for (size_t i = 0; i < json_array_size(bugs); i++) {
		const json_t *bug = json_array_get(bugs, i),
			     *targets = json_object_get(bug, "arches");
		g_autoptr(GString) text = g_string_new(NULL);

		g_string_printf(text, "%s: %s (%s) on", json_member_text(bug, "subject"),
				json_member_text(bug, "title"), json_member_text(bug, "symptoms"));
		for (size_t k = 0; k < json_array_size(targets); k++)
			g_string_append_printf(text, " %s",
					       json_string_value(json_array_get(targets, k)));
		g_autofree char *printable = text_printable(text->str);

		fprintf(out, "%s  %s\n%s", i ? "" : heading, printable,
			i + 1 == json_array_size(bugs) ? "\n" : "");
	}
}

void report_diff(FILE *out, const json_t *diff, const json_t *bugs)
{
	static const char *const headings[EFFECT_COUNT] = {"Broke", "Fixed",
							   "Neither better nor worse"};
	size_t counts[EFFECT_COUNT];

	print_bugs(out, json_object_get(bugs, effect_names[BROKE]), "New bugs:\n");
	print_bugs(out, json_object_get(bugs, effect_names[FIXED]), "Bugs that are gone:\n");
	for (int effect = 0; effect < EFFECT_COUNT; effect++) {
		const json_t *lines = json_object_get(diff, effect_names[effect]);

		counts[effect] = json_array_size(lines);
		if (!counts[effect])
			continue;
		fprintf(out, "%s:\n", headings[effect]);
		for (size_t i = 0; i < counts[effect]; i++)
			print_line(out, json_array_get(lines, i));
		fputc('\n', out);
	}
	fprintf(out, "Regressions: %zu. Fixes: %zu. Other changes: %zu.\n", counts[BROKE],
		counts[FIXED], counts[OTHER]);
}
