#include "harness/run/rewrite.h"

#include "harness/base/inifile.h"
#include "harness/base/outfile.h"
#include "harness/results/bugs.h"
#include "harness/results/reglist.h"
#include "harness/run/pinning.h"

struct rewrite {
	const struct run_options *options;
	const struct results *results;
	guint unwinder;
	const struct expectations *expectations;
	GString *text;
	struct rewrite_counts *counts;
};

/* Only a run that could have shown an entry's fault may remove it, and other versions may need a
 * catalogue's. */
static bool is_obsolete(const struct rewrite *r, const struct known_entry *entry)
{
	const struct awaited awaited = expectation_awaited(
		entry, r->results, results_unwinder(r->results, r->unwinder)->name, false);
	bool has_loose = false;

	for (guint i = 0; i < r->options->recordings->len; i++)
		has_loose |= ((struct recording *)r->options->recordings->pdata[i])->loose;
	return !r->expectations->is_catalogue &&
	       g_ptr_array_find(r->expectations->entries, entry, NULL) &&
	       run_is_whole(r->options, r->unwinder) && (has_loose || !entry->optional) &&
	       !awaited.met && awaited.stale.cell.unwinder &&
	       (expectation_is_by_cause(entry) || !expectation_is_pinned(r->expectations, entry));
}

/* Whether this run saw all the pinned faults that ENTRY covers, so that entries by cause can take
 * its place. */
static bool is_superseded(const struct rewrite *r, const struct known_entry *entry)
{
	bool seen = r->options->by_cause && !expectation_is_by_cause(entry) &&
		    expectation_awaited(entry, r->results,
					results_unwinder(r->results, r->unwinder)->name, false)
			    .met;

	for (size_t a = 0; seen && a < arch_count; a++)
		seen = !known_applies_to(entry, arches[a]) ||
		       results_sum(r->results, r->unwinder, arches[a], true).samples;
	return seen;
}

static bool keep_entries(const struct rewrite *r, struct fc_error *err)
{
	g_autofree char *old = inifile_text(r->expectations->path, err);

	if (!old)
		return false;
	g_auto(GStrv) lines = g_strsplit(g_strchomp(old), "\n", -1);
	unsigned next = 0;

	for (guint i = 0; i < r->expectations->all->len; i++) {
		const struct known_entry *entry = r->expectations->all->pdata[i];

		if (!is_obsolete(r, entry) && !is_superseded(r, entry)) {
			r->counts->drafts +=
				g_ascii_strcasecmp(entry->reason, UNWRITTEN_REASON) == 0;
			continue;
		}
		for (; next + 1 < entry->first_line; next++)
			g_string_append_printf(r->text, "%s\n", lines[next]);
		for (next = entry->last_line; lines[next] && !*lines[next];)
			next++;
		r->counts->removed++;
	}
	for (; lines[next]; next++)
		g_string_append_printf(r->text, "%s\n", lines[next]);
	while (g_str_has_suffix(r->text->str, "\n\n"))
		g_string_truncate(r->text, r->text->len - 1);
	return true;
}

static const struct expectations *expectations_of(const struct rewrite *r, guint unwinder)
{
	return r->options->expectations->pdata[unwinder];
}

static bool shares_file(const struct rewrite *r, guint unwinder)
{
	return strcmp(expectations_of(r, unwinder)->path, r->expectations->path) == 0;
}

/* The words of one key, each once. */
static void add_words(GPtrArray *words, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, " ", -1);

	for (char **part = parts; *part; part++) {
		if (!g_ptr_array_find_with_equal_func(words, *part, g_str_equal, NULL))
			g_ptr_array_add(words, g_strdup(*part));
	}
}

/* Where the bug shows, among the unwinders of this file. */
static void add_places(const struct rewrite *r, const struct bug *bug, GPtrArray **words)
{
	for (guint i = 0; i < bug->places->len; i++) {
		const struct bug_place *place = &g_array_index(bug->places, struct bug_place, i);
		g_auto(GStrv) name =
			g_strsplit(results_unwinder(r->results, place->unwinder)->name, "@", 2);
		g_autofree char *regs = reglist_text(place->arch, place->regs, " ");

		if (!shares_file(r, place->unwinder))
			continue;
		add_words(words[KNOWN_ARCH], place->arch->name);
		add_words(words[KNOWN_REGISTER], regs);
		add_words(words[KNOWN_UNWINDER], r->expectations->is_catalogue ? name[0] : "");
		add_words(words[KNOWN_VERSION],
			  r->expectations->is_catalogue && name[1] ? name[1] : "");
	}
}

static void add_cause(const struct bug *bug, GPtrArray **words)
{
	g_autofree char *names = features_text(&bug->requirements, "+");

	add_words(words[KNOWN_REQUIREMENT], names);
	if (bug->module)
		g_ptr_array_add(words[KNOWN_MODULE], g_strdup_printf("\"%s\"", bug->module));
	if (bug->module)
		g_ptr_array_add(words[KNOWN_FUNCTION],
				g_strdup_printf("\"%s\"", bug->function ?: "?"));
	for (int verdict = 0; verdict < FAULT_KINDS; verdict++)
		add_words(words[KNOWN_VERDICT],
			  bug->verdicts >> verdict & 1 ? verdict_names[verdict] : "");
	for (guint i = 0; i < bug->settings->len; i++) {
		const struct setting *setting = bug->settings->pdata[i];

		add_words(words[setting_is_case(setting) ? KNOWN_CASE : KNOWN_LAYOUT],
			  setting->name);
	}
	if (words[KNOWN_LAYOUT]->len == LAYOUT_COUNT)
		g_ptr_array_set_size(words[KNOWN_LAYOUT], 0);
	add_words(words[KNOWN_OPTIONAL], bug->is_loose ? "yes" : "");
}

/* The entry by symptom that BUG's example had, if that gives way to this draft. */
static const struct known_entry *forerunner(const struct rewrite *r, const struct bug *bug)
{
	const struct finding *example = &bug->example.finding;
	const struct known_entry *entry =
		r->options->by_cause ? expectations_for_pin(r->expectations, &example->cell,
							    example->verdict, example->reg)
				     : NULL;

	return entry && !expectation_is_by_cause(entry) ? entry : NULL;
}

static void append_draft(const struct rewrite *r, const struct bug *bug)
{
	const struct known_entry *old = forerunner(r, bug);
	g_autofree char *symptoms = bug_symptoms(bug);
	GPtrArray *words[KNOWN_KEYS];

	for (int key = 0; key < KNOWN_KEYS; key++)
		words[key] = g_ptr_array_new_with_free_func(g_free);
	add_places(r, bug, words);
	add_cause(bug, words);
	const bool is_here = words[KNOWN_ARCH]->len;

	if (is_here)
		g_string_append_printf(r->text, "%s[%s%s%s: %s]\n", r->text->len ? "\n" : "",
				       old ? old->title : "", old ? "; " : "", bug->title,
				       symptoms);
	for (int key = 0; key < KNOWN_KEYS; key++) {
		g_ptr_array_add(words[key], NULL);
		g_autofree char *value = g_strjoinv(" ", (char **)words[key]->pdata);

		if (is_here && *value)
			g_string_append_printf(r->text, "%s = %s\n", known_key_names[key], value);
		g_ptr_array_unref(words[key]);
	}
	if (is_here)
		g_string_append_printf(r->text, "reason = %s\n",
				       old ? old->reason : UNWRITTEN_REASON);
	r->counts->added += is_here;
	r->counts->drafts += is_here && !old;
}

bool rewrite_save(const struct run_options *options, guint unwinder, const struct results *results,
		  struct rewrite_counts *counts, struct fc_error *err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const struct rewrite r = {.options = options,
				  .results = results,
				  .unwinder = unwinder,
				  .expectations = options->expectations->pdata[unwinder],
				  .text = text,
				  .counts = counts};
	const struct unwinder *own = options->unwinders->pdata[unwinder];
	guint writer = 0;

	*counts = (struct rewrite_counts){0};
	pinning_replace(r.expectations->pins, options->seen->pdata[unwinder], results);
	/* A catalogue is written once, for all that share it. */
	while (!shares_file(&r, writer))
		writer++;
	if (writer == unwinder && r.expectations->exists && !keep_entries(&r, err))
		return false;
	for (guint i = 0; writer == unwinder && i < results->bugs->len; i++) {
		if (((struct bug *)results->bugs->pdata[i])->is_new)
			append_draft(&r, results->bugs->pdata[i]);
	}
	/* An unwinder without faults needs no entries, unless only their file makes it gate. */
	const bool has_entries =
		writer == unwinder && (r.expectations->exists || text->len || own->is_foreign);

	return (!has_entries || outfile_save(r.expectations->path, text->str, text->len, err)) &&
	       pins_write(r.expectations->pins, &own->description, r.expectations->pins_path,
			  options->all_settings, err);
}
