/* The text report's bugs: each once for its subject, new ones first, then by level and frames lost.
 */
#include "harness/base/text.h"
#include "harness/report/report.h"
#include "harness/report/sample_view.h"
#include "harness/report/table.h"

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

/* On the target where they are most. */
static void print_blocked(FILE *out, const struct results *results, const struct bug *bug)
{
	unsigned most = 0;

	for (guint i = 0; i < bug->places->len; i++) {
		const struct bug_place *place = &g_array_index(bug->places, struct bug_place, i);
		const struct requirement_outcomes *outcomes =
			results_probed(results, place->unwinder, place->arch);
		unsigned count = 0;

		for (int id = 0; outcomes && id < REQUIREMENT_COUNT; id++)
			count += outcomes->of[id].blocked_by &&
				 features_has(&bug->requirements,
					      (int)(outcomes->of[id].blocked_by - requirements));
		most = MAX(most, count);
	}
	if (most)
		fprintf(out, "          It blocks the probes of %u more requirement%s.\n", most,
			most == 1 ? "" : "s");
}

static void print_bug(FILE *out, const struct results *results, const struct bug *bug,
		      unsigned rank, const struct report_options *options)
{
	const struct finding *example = &bug->example.finding;
	g_autofree char *symptoms = bug_symptoms(bug), *targets = bug_arches(bug),
			*extent = bug_extent_text(bug), *only = bug_unwinders_text(bug, results);
	g_autofree char *command = finding_command(results, example, options->program);
	g_autofree char *headline = g_strdup_printf("%3u %-5s %-8s %s: %s; %s; %s%s%s", rank,
						    bug->is_new	 ? "NEW"
						    : bug->entry ? "known"
								 : "noted",
						    level_names[bug->level], bug->title, symptoms,
						    targets, extent, *only ? "; " : "", only);

	print_line(out, "", headline);
	features_each (id, &bug->requirements) {
		if (!bug->entry || options->verbose)
			fprintf(out, "          %s: %s\n", requirements[id].name,
				requirements[id].text);
	}
	if (!bug->entry || options->verbose)
		print_blocked(out, results, bug);
	if (bug->hints)
		print_line(out, "          Hints, not causes: ", bug->hints);
	if (!bug->entry && example->verdict != VERDICT_SHORT)
		report_detail(out, "          | ", example->detail, 1);
	if (bug->entry && options->verbose)
		print_line(out, "          ", bug->reason);
	if (command)
		fprintf(out, "          $ %s\n", command);
	else if (example->example.repeat == REPEAT_NEVER)
		fputs("          No command shows it: asked again, alone and after the samples "
		      "before it, the example passed.\n",
		      out);
}

/* The run was not asked to look for these, so a few words will do. */
static void print_only_probed(FILE *out, const GPtrArray *bugs)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
	struct features failed = {0};

	for (guint i = 0; i < bugs->len; i++)
		failed = features_or(failed, ((struct bug *)bugs->pdata[i])->requirements);
	features_each (id, &failed)
		g_ptr_array_add(words, g_strdup(requirements[id].name));
	if (!bugs->len)
		return;
	fprintf(out, "    and %u that only probes show, and -v lists:\n", bugs->len);
	print_wrapped(out, "      ", words);
}

static void print_subject(FILE *out, const struct results *results, const char *subject,
			  const struct report_options *options)
{
	g_autoptr(GPtrArray) bugs = g_ptr_array_new();
	g_autoptr(GPtrArray) aside = g_ptr_array_new();
	const bool shows_probes = options->verbose || results_cover(results, &probes_setting);
	const char *title = NULL;
	unsigned fresh = 0;

	for (guint i = 0; i < results->bugs->len; i++) {
		struct bug *bug = results->bugs->pdata[i];

		if (bug->subject != subject)
			continue;
		g_ptr_array_add(!shows_probes && bug_is_only_probed(bug) &&
						features_any(&bug->requirements)
					? aside
					: bugs,
				bug);
		fresh += bug->is_new;
	}
	for (guint i = 0; i < results->unwinders->len; i++) {
		if (results_unwinder(results, i)->subject == subject)
			title = title ? subject : results_unwinder(results, i)->name;
	}
	const guint count = bugs->len + aside->len;

	if (count)
		fprintf(out, "\n%s: %u bug%s, %u new\n", title, count, count == 1 ? "" : "s",
			fresh);
	for (guint i = 0; i < bugs->len && (options->verbose || i < MOST_BUGS); i++)
		print_bug(out, results, bugs->pdata[i], i + 1, options);
	if (!options->verbose && bugs->len > MOST_BUGS)
		fprintf(out, "    and %u more, which -v lists\n", bugs->len - MOST_BUGS);
	print_only_probed(out, aside);
}

void report_bugs(FILE *out, const struct results *results, const struct report_options *options)
{
	g_autoptr(GHashTable) subjects = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < results->unwinders->len; i++) {
		if (g_hash_table_add(subjects, (char *)results_unwinder(results, i)->subject))
			print_subject(out, results, results_unwinder(results, i)->subject, options);
	}
}
