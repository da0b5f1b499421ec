/* The text report's bugs: each once for its subject, new ones first, and then by harm. */
#include "harness/base/text.h"
#include "harness/report/report.h"

enum {
	MOST_BUGS = 25, /* of one subject, without -v */
};

static void print_line(FILE *out, const char *indent, const char *text)
{
	g_autofree char *printable = text_printable(text);

	fprintf(out, "%s%s\n", indent, printable);
}

void report_detail(FILE *out, const char *indent, const char *detail, unsigned last)
{
	g_auto(GStrv) lines = g_strsplit(detail ?: "", "\n", -1);

	for (guint i = 0, count = g_strv_length(lines); i < count; i++) {
		if (i == 0 || i + last >= count)
			print_line(out, indent, lines[i]);
	}
}

static void print_bug(FILE *out, const struct results *results, const struct bug *bug,
		      unsigned rank, const struct report_options *options)
{
	const struct finding *example = &bug->example.finding;
	g_autofree char *symptoms = bug_symptoms(bug), *targets = bug_arches(bug),
			*extent = bug_extent_text(bug), *only = bug_unwinders_text(bug, results);
	g_autofree char *command = finding_command(results, example, options->program);
	g_autofree char *headline =
		g_strdup_printf("%3u %-5s %s: %s; %s; %s%s%s", rank,
				bug->is_new  ? "NEW"
				: bug->entry ? "known"
					     : "noted",
				bug->title, symptoms, targets, extent, *only ? "; " : "", only);

	print_line(out, "", headline);
	features_each (id, &bug->requirements) {
		if (!bug->entry || options->verbose)
			fprintf(out, "          %s: %s\n", requirements[id].name,
				requirements[id].text);
	}
	if (!bug->entry && example->verdict != VERDICT_SHORT)
		report_detail(out, "          | ", example->detail, 1);
	if (bug->entry && options->verbose)
		print_line(out, "          ", bug->reason);
	if (command)
		fprintf(out, "          $ %s\n", command);
}

static void print_subject(FILE *out, const struct results *results, const char *subject,
			  const struct report_options *options)
{
	g_autoptr(GPtrArray) bugs = g_ptr_array_new();
	const char *title = NULL;
	unsigned fresh = 0;

	for (guint i = 0; i < results->bugs->len; i++) {
		struct bug *bug = results->bugs->pdata[i];

		if (bug->subject != subject)
			continue;
		g_ptr_array_add(bugs, bug);
		fresh += bug->is_new;
	}
	for (guint i = 0; i < results->unwinders->len; i++) {
		if (results_unwinder(results, i)->subject == subject)
			title = title ? subject : results_unwinder(results, i)->name;
	}
	if (bugs->len)
		fprintf(out, "\n%s: %u bug%s, %u new\n", title, bugs->len,
			bugs->len == 1 ? "" : "s", fresh);
	for (guint i = 0; i < bugs->len && (options->verbose || i < MOST_BUGS); i++)
		print_bug(out, results, bugs->pdata[i], i + 1, options);
	if (!options->verbose && bugs->len > MOST_BUGS)
		fprintf(out, "    and %u more, which -v lists\n", bugs->len - MOST_BUGS);
}

void report_bugs(FILE *out, const struct results *results, const struct report_options *options)
{
	g_autoptr(GHashTable) subjects = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < results->unwinders->len; i++) {
		if (g_hash_table_add(subjects, (char *)results_unwinder(results, i)->subject))
			print_subject(out, results, results_unwinder(results, i)->subject, options);
	}
}
