/* The screen that the gate ends with. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "harness/base/text.h"
#include "harness/maintainer/gate.h"
#include "harness/report/table.h"

enum {
	WORST_BUGS = 5
};

static void add_score(struct table *table, const struct tally *tally)
{
	g_autofree char *passed = report_share(tally->verdicts[VERDICT_PASS], tally_judged(tally));
	g_autofree char *whole = report_share(tally->whole_stacks, tally_judged(tally));

	if (tally_in_a_word(tally))
		table_cell(table, "%s", tally_in_a_word(tally));
	else
		table_cell(table, "%s (%s)", passed, whole);
}

static void print_scores(FILE *out, const struct results *results)
{
	AUTO(table) table = table_create();
	bool any = false;

	table_row(table);
	table_cell(table, "target");
	for (guint u = 0; u < results->unwinders->len; u++)
		table_cell(table, "%s", results_unwinder(results, u)->name);
	for (size_t a = 0; a < arch_count; a++) {
		if (!results_sum(results, 0, arches[a], false).samples)
			continue;
		any = true;
		table_row(table);
		table_cell(table, "%s", arches[a]->name);
		for (guint u = 0; u < results->unwinders->len; u++)
			add_score(table,
				  (struct tally[]){results_sum(results, u, arches[a], false)});
	}
	if (!any)
		return;
	table_print_folded(table, out);
	fputs("Samples that pass, and in brackets those whose whole stack is right.\n\n", out);
}

static void print_bug(FILE *out, const struct gate_summary *summary, const struct bug *bug)
{
	g_autofree char *targets = bug_arches(bug), *extent = bug_extent_text(bug);
	g_auto(GStrv) names = g_strsplit(targets, " ", -1);
	g_autofree char *count = g_strdup_printf("%u targets", g_strv_length(names));
	g_autofree char *line = g_strdup_printf("%s: %s; %s; %s", bug->subject, bug->title,
						g_strv_length(names) > 3 ? count : targets, extent);
	g_autofree char *printable = text_printable(line);
	g_autofree char *command =
		finding_command(summary->results, &bug->example.finding, summary->program);

	fprintf(out, "  %-5s %s\n",
		bug->is_new  ? "NEW"
		: bug->entry ? "known"
			     : "noted",
		printable);
	if (bug->is_new && command)
		fprintf(out, "        $ %s\n", command);
}

static void print_bugs(FILE *out, const struct gate_summary *summary)
{
	const GPtrArray *bugs = summary->results->bugs;
	unsigned fresh = 0;

	for (guint i = 0; i < bugs->len; i++)
		fresh += ((struct bug *)bugs->pdata[i])->is_new;
	fprintf(out, "Bugs: %u new, %u known.%s\n", fresh, bugs->len - fresh,
		bugs->len > WORST_BUGS ? " The worst:" : "");
	for (guint i = 0; i < MIN(bugs->len, WORST_BUGS); i++)
		print_bug(out, summary, bugs->pdata[i]);
}

/* Known bugs of which nothing is left, in a build that is held to another's. */
static void print_fixed(FILE *out, const struct results *results)
{
	g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		if (!finding->stale || finding->new_count || finding->example.recording ||
		    !g_hash_table_add(printed, (char *)finding->expectation))
			continue;
		g_autofree char *title = text_printable(finding->expectation);

		fprintf(out, "  fixed %s\n", title);
	}
}

static void print_build(FILE *out, const struct unwinder *unwinder, const char *inherits)
{
	const struct description *description = &unwinder->description;
	const char *loaded = description->loaded->len ? description->loaded->pdata[0] : "?";
	g_autofree char *real = realpath(loaded, NULL);
	g_autofree char *path = text_printable(real ?: loaded);
	char built[32] = "";
	struct stat status;

	if (stat(loaded, &status) == 0)
		strftime(built, sizeof(built), " of %F %T",
			 localtime_r(&status.st_mtime, &(struct tm){0}));
	fprintf(out, "Tested: libdw %s for %s, %s%s", description->version, unwinder_host(unwinder),
		path, built);
	if (inherits)
		fprintf(out, ", held to %s", inherits);
	fputs(".\n", out);
}

static void print_builds(FILE *out, const struct gate_summary *summary)
{
	g_autoptr(GHashTable) printed = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint u = 0; u < summary->run->unwinders->len; u++) {
		const struct unwinder *unwinder = summary->run->unwinders->pdata[u];

		if (unwinder->is_libdw &&
		    g_hash_table_add(printed, strchr(unwinder->argument, '@') ?: ""))
			print_build(out, unwinder, results_unwinder(summary->results, u)->inherits);
	}
}

static void add_omission(GString *text, const char *what, const GString *names)
{
	if (names->len)
		g_string_append_printf(text, "%s%s%s", text->len ? "; " : "", what, names->str);
}

/* Whether a libdw was judged in SETTING, which may be NULL for any; the same for ARCH. */
static bool was_judged(const struct gate_summary *summary, const struct setting *setting,
		       const struct arch *arch)
{
	const struct results *results = summary->results;

	for (guint i = 0; i < results->tallies->len; i++) {
		const struct tally *tally = results->tallies->pdata[i];

		if ((setting && tally->cell.setting != setting) ||
		    (arch && tally->cell.arch != arch) || !tally_judged(tally))
			continue;
		const int index = results_unwinder_index(results, tally->cell.unwinder);

		if (((struct unwinder *)summary->run->unwinders->pdata[index])->is_libdw)
			return true;
	}
	return false;
}

/* A suite by its name if none of it was judged, and else the layouts or cases that were not. */
static void add_settings_left_out(GString *text, const struct gate_summary *summary)
{
	const GPtrArray *all = summary->run->all_settings;

	for (guint first = 0, end = 0; first < all->len; first = end) {
		const struct suite_traits *suite = ((struct setting *)all->pdata[first])->suite;
		g_autoptr(GString) names = g_string_new(NULL);
		unsigned count = 0;

		for (; end < all->len && ((struct setting *)all->pdata[end])->suite == suite;
		     end++) {
			const struct setting *setting = all->pdata[end];

			if (was_judged(summary, setting, NULL))
				continue;
			g_string_append_printf(names, " %s", setting->name);
			count++;
		}
		if (count == end - first)
			g_string_printf(names, " %s", suite->name);
		add_omission(text,
			     count == end - first ? "the suite"
			     : suite->has_cases	  ? "the cases"
						  : "the layouts",
			     names);
	}
}

/* Targets on which a sample entry point gives no frame, so that nothing behind it was asked. */
static void add_unported(GString *text, const struct gate_summary *summary)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t a = 0; a < arch_count; a++) {
		bool is_unported = false;

		for (guint u = 0; u < summary->run->unwinders->len; u++) {
			const struct unwinder *unwinder = summary->run->unwinders->pdata[u];
			const struct tally sum = results_sum(summary->results, u, arches[a], false);

			is_unported |=
				unwinder->is_libdw && tally_judged(&sum) &&
				sum.verdicts[VERDICT_CRASH] + sum.verdicts[VERDICT_UNSUPPORTED] ==
					tally_judged(&sum);
		}
		if (is_unported)
			g_string_append_printf(names, " %s", arches[a]->name);
	}
	add_omission(text, "what lies behind an entry point that refuses or crashes on", names);
}

static void print_left_out(FILE *out, const struct gate_summary *summary)
{
	const struct run_options *run = summary->run;
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GString) targets = g_string_new(NULL);

	for (size_t a = 0; a < arch_count; a++) {
		if (!was_judged(summary, NULL, arches[a]))
			g_string_append_printf(targets, " %s", arches[a]->name);
	}
	add_omission(text, "the targets", targets);
	add_settings_left_out(text, summary);
	if (summary->quick)
		g_string_append_printf(text, "%sthe cases on processes with shared libraries",
				       text->len ? "; " : "");
	if (run->one_sample || selection_limits(&run->selection, run->recordings))
		g_string_append_printf(text, "%sthe samples that were not chosen",
				       text->len ? "; " : "");
	add_unported(text, summary);
	fprintf(out, "Left out: %s.\n", text->len ? text->str : "nothing");
}

void gate_summarise(FILE *out, const struct gate_summary *summary)
{
	print_scores(out, summary->results);
	print_bugs(out, summary);
	print_fixed(out, summary->results);
	if (summary->html)
		fprintf(out, "All of them, with their causes and frames: %s\n", summary->html);
	fputc('\n', out);
	print_builds(out, summary);
	print_left_out(out, summary);
	fprintf(out, "The %sgate %s.\n", summary->quick ? "quick " : "",
		results_fail(summary->results) ? "FAILS; the report above says why" : "passes");
}
