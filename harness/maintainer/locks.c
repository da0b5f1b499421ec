#include "harness/maintainer/locks.h"

#include <errno.h>
#include <stdio.h>

#include "harness/base/inifile.h"
#include "harness/base/outfile.h"
#include "harness/scoring/ledger.h"

#define FIXED_FILE "fixed.ini"

/* One known bug that one entry point no longer has on one target. Its strings are interned. */
struct fix {
	const char *title, *entry_point;
	const struct arch *arch;
};

static const char *entry_point_of(const struct unwinder *unwinder)
{
	g_autofree char *name = g_strndup(unwinder->name, strcspn(unwinder->name, "@"));

	return g_intern_string(name);
}

static char *pins_path_of(const char *folder, const struct unwinder *unwinder)
{
	return g_strdup_printf("%s/%s.%s.pins", folder, entry_point_of(unwinder),
			       unwinder_host(unwinder));
}

static int compare_fixes(const void *left, const void *right)
{
	const struct fix *a = left, *b = right;

	return strcmp(a->title, b->title)
		       ?: strcmp(a->entry_point, b->entry_point)
				  ?: strcmp(a->arch->name, b->arch->name);
}

static bool has_fix(const GArray *fixes, struct fix wanted)
{
	for (guint i = 0; i < fixes->len; i++) {
		if (!compare_fixes(&g_array_index(fixes, struct fix, i), &wanted))
			return true;
	}
	return false;
}

static bool read_line(GArray *fixes, const char *title, const struct ini_field *field,
		      struct fc_error *err)
{
	g_auto(GStrv) names = g_strsplit_set(field->value, " \t,", -1);

	if (!g_str_has_prefix(field->key, "elfutils"))
		return error_set(err,
				 "'%s' is no entry point of libdw; write 'elfutils = TARGET...'",
				 field->key);
	for (char **name = names; *name; name++) {
		const struct fix fix = {g_intern_string(title), g_intern_string(field->key),
					arch_by_name(*name)};

		if (**name && !fix.arch)
			return error_set(err, "unknown target '%s'; 'framecheck doctor' lists them",
					 *name);
		if (fix.arch)
			g_array_append_val(fixes, fix);
	}
	return true;
}

/* A file that does not exist holds none. NULL on an error. */
static GArray *read_fixes(const char *path, struct fc_error *err)
{
	g_autoptr(GArray) fixes = g_array_new(FALSE, FALSE, sizeof(struct fix));

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&fixes);
	g_autoptr(GPtrArray) sections = inifile_read(path, err);

	for (guint i = 0; sections && i < sections->len; i++) {
		const struct ini_section *section = sections->pdata[i];

		for (guint k = 0; k < section->fields->len; k++) {
			const struct ini_field *field =
				&g_array_index(section->fields, struct ini_field, k);

			if (!read_line(fixes, section->title, field, err)) {
				error_add_context(err, "%s:%u", path, field->line);
				return NULL;
			}
		}
	}
	return sections ? g_steal_pointer(&fixes) : NULL;
}

static bool write_fixes(const char *path, GArray *fixes, struct fc_error *err)
{
	g_autoptr(GString) text = g_string_new(
		"# Written by 'framecheck gate --lock': the known bugs that this tree has fixed,\n"
		"# with the entry points and targets. The gate fails if one comes back.");
	struct fix last = {0};

	g_array_sort(fixes, compare_fixes);
	for (guint i = 0; i < fixes->len; i++) {
		const struct fix fix = g_array_index(fixes, struct fix, i);

		if (fix.title != last.title)
			g_string_append_printf(text, "\n\n[%s]", fix.title);
		if (fix.title != last.title || fix.entry_point != last.entry_point)
			g_string_append_printf(text, "\n%s =", fix.entry_point);
		g_string_append_printf(text, " %s", fix.arch->name);
		last = fix;
	}
	g_string_append_c(text, '\n');
	return outfile_save(path, text->str, text->len, err);
}

/* Takes the fixed targets out of each entry, and drops one that has none left. */
static void narrow_entries(GPtrArray *entries, const char *entry_point, const GArray *fixes)
{
	for (guint i = entries->len; i-- > 0;) {
		struct known_entry *entry = entries->pdata[i];
		g_autoptr(GPtrArray) left = g_ptr_array_new();
		bool has_fixed = false;

		for (size_t a = 0; a < arch_count; a++) {
			if (has_fix(fixes, (struct fix){entry->title, entry_point, arches[a]}))
				has_fixed = true;
			else if (known_applies_to(entry, arches[a]))
				g_ptr_array_add(left, (char *)arches[a]->name);
		}
		if (!has_fixed)
			continue;
		g_ptr_array_set_size(entry->words[KNOWN_ARCH], 0);
		for (guint k = 0; k < left->len; k++)
			g_ptr_array_add(entry->words[KNOWN_ARCH], g_strdup(left->pdata[k]));
		entry->lines[KNOWN_ARCH] = entry->first_line;
		if (!left->len)
			g_ptr_array_remove_index(entries, i);
	}
}

/* The recordings that FROM lists get its pins in place of their own. */
static void overlay(struct pins *pins, const struct pins *from)
{
	for (GTreeNode *node = g_tree_node_first(from->recordings); node;
	     node = g_tree_node_next(node)) {
		const struct pinned_recording *fresh = g_tree_node_value(node);
		struct pinned_recording *kept =
			pins_recording(pins, g_tree_node_key(node), fresh->arch);

		g_array_set_size(kept->pins, 0);
		for (guint i = 0; i < fresh->pins->len; i++) {
			const struct pin pin = g_array_index(fresh->pins, struct pin, i);

			ranges_normalise(g_array_ref(pin.samples));
			g_array_append_val(kept->pins, pin);
		}
	}
}

/* A bug that the catalogue now has under another title would be excused again in silence. */
static bool check_titles(const char *path, const GArray *fixes, const GPtrArray *catalogue,
			 struct fc_error *err)
{
	for (guint i = 0; i < fixes->len; i++) {
		const char *title = g_array_index(fixes, struct fix, i).title;
		bool is_known = false;

		for (guint k = 0; k < catalogue->len; k++)
			is_known |= ((struct known_entry *)catalogue->pdata[k])->title == title;
		if (!is_known)
			return error_set(err,
					 "%s: no known bug is called '%s'; give it its title in "
					 "elfutils.expect, or delete it",
					 path, title);
	}
	return true;
}

static bool has_own_build(const struct run_options *run)
{
	bool found = false;

	for (guint u = 0; u < run->unwinders->len; u++)
		found |= ((struct unwinder *)run->unwinders->pdata[u])->is_libdw &&
			 !((struct expectations *)run->expectations->pdata[u])->is_listed;
	return found;
}

bool locks_apply(const char *folder, const struct run_options *run, struct fc_error *err)
{
	if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
		return error_set(err, "%s is not a folder; 'framecheck gate --lock' writes one",
				 folder);
	g_autofree char *fixed_path = g_build_filename(folder, FIXED_FILE, NULL);
	g_autoptr(GArray) fixes = read_fixes(fixed_path, err);

	for (guint u = 0; fixes && u < run->unwinders->len; u++) {
		const struct unwinder *unwinder = run->unwinders->pdata[u];
		struct expectations *expectations = run->expectations->pdata[u];

		/* Beside the maintainer's build, a release is only there to be compared with. */
		if (!unwinder->is_libdw || (expectations->is_listed && has_own_build(run)))
			continue;
		g_autofree char *path = pins_path_of(folder, unwinder);
		AUTO(pins) own = pins_read(path, run->all_settings, err);

		if (!own || !check_titles(fixed_path, fixes, expectations->all, err))
			return false;
		narrow_entries(expectations->entries, entry_point_of(unwinder), fixes);
		overlay(expectations->pins, own);
		g_autofree char *release = expectations->inherits;

		expectations->inherits =
			g_strdup_printf("%s and %s", release ?: "its own pins", folder);
	}
	return fixes;
}

static bool is_at(const struct finding *finding, const struct finding *gone)
{
	return !finding->stale && finding->expectation == gone->expectation &&
	       finding->cell.unwinder == gone->cell.unwinder &&
	       finding->cell.arch == gone->cell.arch;
}

static bool still_shows(const struct results *results, const struct finding *gone)
{
	bool shows = false;

	for (guint i = 0; i < results->findings->len; i++)
		shows |= is_at(results->findings->pdata[i], gone);
	for (guint i = 0; i < results->faults->len; i++)
		shows |= is_at(&((struct fault_count *)results->faults->pdata[i])->finding, gone);
	return shows;
}

static void add_fixes(GArray *fixes, const struct run_options *run, const struct results *results)
{
	g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *gone = results->findings->pdata[i];

		if (!gone->stale || !gone->expectation || still_shows(results, gone))
			continue;
		const struct unwinder *unwinder =
			run->unwinders->pdata[results_unwinder_index(results, gone->cell.unwinder)];
		const struct fix fix = {gone->expectation, entry_point_of(unwinder),
					gone->cell.arch};

		if (!unwinder->is_libdw || has_fix(fixes, fix))
			continue;
		g_array_append_val(fixes, fix);
		if (g_hash_table_add(printed, (char *)fix.title))
			printf("Locked in: %s\n", fix.title);
	}
}

static bool write_pins(const char *folder, const struct run_options *gate, struct fc_error *err)
{
	g_autoptr(GPtrArray) seen = g_ptr_array_new_with_free_func((GDestroyNotify)pins_destroy);
	struct run_options run = *gate;

	run.seen = seen;
	run.progress = NULL;
	for (guint u = 0; u < run.unwinders->len; u++)
		g_ptr_array_add(seen, pins_create());
	AUTO(results) results = score_run(&run, err);

	for (guint u = 0; results && u < run.unwinders->len; u++) {
		const struct unwinder *unwinder = run.unwinders->pdata[u];

		if (!unwinder->is_libdw)
			continue;
		g_autofree char *path = pins_path_of(folder, unwinder);
		AUTO(pins) pins = pins_read(path, run.all_settings, err);

		if (!pins)
			return false;
		overlay(pins, seen->pdata[u]);
		if (!pins_write(pins, &unwinder->description, path, run.all_settings, err))
			return false;
	}
	return results;
}

bool locks_write(const char *folder, const struct run_options *run, const struct results *results,
		 struct fc_error *err)
{
	if (g_mkdir_with_parents(folder, 0777) != 0)
		return error_set(err, "cannot create %s: %s", folder, g_strerror(errno));
	g_autofree char *path = g_build_filename(folder, FIXED_FILE, NULL);
	g_autoptr(GArray) fixes = read_fixes(path, err);

	if (!fixes)
		return false;
	add_fixes(fixes, run, results);
	return write_pins(folder, run, err) && write_fixes(path, fixes, err);
}
