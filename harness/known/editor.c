#include "harness/known/editor.h"

#include "harness/base/inifile.h"
#include "harness/base/outfile.h"
#include "harness/results/bugs.h"
#include "harness/results/reglist.h"

struct rewrite {
	const struct edit *edit;
	const struct results *results;
	guint unwinder;
	const struct expectations *expectations;
	GString *text;
	struct edit_counts *counts;
};

/* Only a run that could have shown an entry's fault may remove it, and other versions may need a
 * catalogue's. */
static bool is_obsolete(const struct rewrite *r, const struct known_entry *entry)
{
	const struct awaited awaited = expectation_awaited(
		entry, r->results, results_unwinder(r->results, r->unwinder)->name, false);

	return !r->expectations->is_catalogue &&
	       g_ptr_array_find(r->expectations->entries, entry, NULL) && r->edit->is_whole &&
	       (r->edit->has_loose || !entry->optional) && !awaited.met &&
	       awaited.stale.cell.unwinder &&
	       (expectation_is_by_cause(entry) || !expectation_is_pinned(r->expectations, entry));
}

/* Whether this run saw all the pinned faults that ENTRY covers, so that entries by cause can take
 * its place. */
static bool is_superseded(const struct rewrite *r, const struct known_entry *entry)
{
	bool seen = r->edit->by_cause && !expectation_is_by_cause(entry) &&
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
	return r->edit->expectations->pdata[unwinder];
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

static void add_quoted(GPtrArray *words, const char *name)
{
	g_autofree char *quoted = g_strdup_printf("\"%s\"", name ?: "?");

	if (!g_ptr_array_find_with_equal_func(words, quoted, g_str_equal, NULL))
		g_ptr_array_add(words, g_steal_pointer(&quoted));
}

static int compare_words(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void add_cause(const struct bug *bug, GPtrArray **words)
{
	g_autofree char *names = features_text(&bug->requirements, "+");

	add_words(words[KNOWN_REQUIREMENT], names);
	for (guint i = 0; !*names && i < bug->records->len; i++) {
		const struct fault_count *faults = bug->records->pdata[i];

		add_quoted(words[KNOWN_MODULE], faults->module);
		add_quoted(words[KNOWN_FUNCTION], faults->function);
	}
	g_ptr_array_sort(words[KNOWN_MODULE], compare_words);
	g_ptr_array_sort(words[KNOWN_FUNCTION], compare_words);
	for (int verdict = 0; verdict < FAULT_KINDS; verdict++)
		add_words(words[KNOWN_VERDICT],
			  bug->verdicts >> verdict & 1 ? verdict_names[verdict] : "");
	for (guint i = 0; i < bug->settings->len; i++) {
		const struct setting *setting = bug->settings->pdata[i];

		if (setting != &probes_setting)
			add_words(words[setting->suite->has_cases ? KNOWN_CASE : KNOWN_LAYOUT],
				  setting->name);
	}
	/* A probe chooses its own layout. */
	if (words[KNOWN_LAYOUT]->len == LAYOUT_COUNT ||
	    g_ptr_array_find(bug->settings, &probes_setting, NULL))
		g_ptr_array_set_size(words[KNOWN_LAYOUT], 0);
	add_words(words[KNOWN_OPTIONAL], bug->is_loose ? "yes" : "");
}

/* The entry by symptom that BUG's example had, if that gives way to this draft. */
static const struct known_entry *forerunner(const struct rewrite *r, const struct bug *bug)
{
	const struct finding *example = &bug->example.finding;
	const struct known_entry *entry =
		r->edit->by_cause ? expectations_for_pin(r->expectations, &example->cell,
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

/* Replaces those of PINS that are of the recordings and settings of this run. */
static void replace_pins(struct pins *pins, const struct pins *seen, const struct results *results)
{
	g_autoptr(GHashTable) ran = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < results->tallies->len; i++)
		g_hash_table_add(
			ran, (void *)((struct tally *)results->tallies->pdata[i])->cell.setting);
	for (GTreeNode *node = g_tree_node_first(seen->recordings); node;
	     node = g_tree_node_next(node)) {
		const struct pinned_recording *fresh = g_tree_node_value(node);
		struct pinned_recording *kept =
			pins_recording(pins, g_tree_node_key(node), fresh->arch);

		for (guint i = kept->pins->len; i-- > 0;) {
			if (kept->arch != fresh->arch ||
			    g_hash_table_contains(ran,
						  g_array_index(kept->pins, struct pin, i).setting))
				g_array_remove_index(kept->pins, i);
		}
		kept->arch = fresh->arch;
		for (guint i = 0; i < fresh->pins->len; i++) {
			struct pin pin = g_array_index(fresh->pins, struct pin, i);

			ranges_normalise(g_array_ref(pin.samples));
			g_array_append_val(kept->pins, pin);
		}
	}
}

/*
 * Comments for the pins that name each entry which this version shows; ci/bug_tables.py reads them.
 * An entry keeps its line through a run that could not have shown it.
 */
static char *shown_entries(const struct rewrite *r)
{
	const char *name = results_unwinder(r->results, r->unwinder)->name;
	GString *text = g_string_new(NULL);
	g_autofree char *old = NULL;

	g_file_get_contents(r->expectations->pins_path, &old, NULL, NULL);
	for (guint i = 0; r->expectations->is_catalogue && i < r->expectations->entries->len; i++) {
		const struct known_entry *entry = r->expectations->entries->pdata[i];
		const struct awaited awaited = expectation_awaited(entry, r->results, name, false);
		g_autofree char *line = g_strdup_printf("\n# shows: %s\n", entry->title);

		if (awaited.met || (old && strstr(old, line) && !awaited.stale.count))
			g_string_append(text, line + 1);
	}
	return g_string_free(text, FALSE);
}

bool expectations_edit(const struct edit *edit, guint unwinder, const struct results *results,
		       struct edit_counts *counts, struct fc_error *err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const struct rewrite r = {.edit = edit,
				  .results = results,
				  .unwinder = unwinder,
				  .expectations = edit->expectations->pdata[unwinder],
				  .text = text,
				  .counts = counts};
	const struct unwinder *own = edit->unwinder;
	guint writer = 0;

	*counts = (struct edit_counts){0};
	replace_pins(r.expectations->pins, edit->seen, results);
	/* A catalogue is written once, for all that share it. */
	while (!shares_file(&r, writer))
		writer++;
	if (writer == unwinder && r.expectations->exists && !keep_entries(&r, err))
		return false;
	for (guint i = 0; writer == unwinder && i < results->bugs->len; i++) {
		if (((struct bug *)results->bugs->pdata[i])->is_new)
			append_draft(&r, results->bugs->pdata[i]);
	}
	g_autofree char *shown = shown_entries(&r);

	r.expectations->pins->comments = g_intern_string(shown);
	/* An unwinder without faults needs no entries, unless only their file makes it gate. */
	const bool has_entries =
		writer == unwinder && (r.expectations->exists || text->len || own->is_foreign);

	return (!has_entries || outfile_save(r.expectations->path, text->str, text->len, err)) &&
	       pins_write(r.expectations->pins, &own->description, r.expectations->pins_path,
			  results->settings, err);
}
