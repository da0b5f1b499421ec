#include "harness/run/rewrite.h"

#include "harness/base/inifile.h"
#include "harness/base/outfile.h"
#include "harness/known/reglist.h"
#include "harness/results/groups.h"

static GArray *samples_of(struct pinned_recording *recording, struct pin wanted)
{
	for (guint i = 0; i < recording->pins->len; i++) {
		const struct pin *pin = &g_array_index(recording->pins, struct pin, i);

		if (pin->verdict == wanted.verdict && pin->setting == wanted.setting &&
		    pin->reg == wanted.reg)
			return pin->samples;
	}
	wanted.samples = ranges_create();
	g_array_append_val(recording->pins, wanted);
	return wanted.samples;
}

void rewrite_observe(const struct run_options *options, const struct scoring *scoring)
{
	struct pinned_recording *recording =
		pins_recording(options->seen->pdata[scoring->unwinder], scoring->block->key,
			       scoring->block->recording->arch);

	for (enum verdict verdict = 0; verdict < FAULT_KINDS; verdict++) {
		GArray *samples[MAX_REGS] = {NULL};

		for (size_t i = 0; verdict_fails(verdict, options->strict) && i < scoring->count;
		     i++) {
			regset_each (reg, scoring->trials[i].judgement.faults[verdict]) {
				samples[reg] =
					samples[reg]
						?: samples_of(
							   recording,
							   (struct pin){.setting = scoring->setting,
									.verdict = verdict,
									.reg = reg});
				ranges_add(samples[reg], scoring->trials[i].sample->number);
			}
		}
	}
}

static void replace_pins(GTree *pins, GTree *seen, const struct results *results)
{
	g_autoptr(GHashTable) ran = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < results->tallies->len; i++)
		g_hash_table_add(
			ran, (void *)((struct tally *)results->tallies->pdata[i])->cell.setting);
	for (GTreeNode *node = g_tree_node_first(seen); node; node = g_tree_node_next(node)) {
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

/* Only a run that could have shown an entry's finding may remove it. */
static bool is_obsolete(const struct run_options *options, guint unwinder,
			const struct known_entry *entry, const struct results *results)
{
	const struct awaited awaited =
		expectation_awaited(entry, results, results_unwinder(results, unwinder)->name);
	bool has_loose = false;

	for (guint i = 0; i < options->recordings->len; i++)
		has_loose |= ((struct recording *)options->recordings->pdata[i])->loose;
	return run_is_whole(options, unwinder) && (has_loose || !entry->optional) && !awaited.met &&
	       awaited.stale.cell.unwinder &&
	       !expectation_is_pinned(options->expectations->pdata[unwinder], entry);
}

static bool keep_entries(GString *text, const struct run_options *options, guint unwinder,
			 const struct results *results, struct rewrite_counts *counts,
			 struct fc_error *err)
{
	const struct expectations *expectations = options->expectations->pdata[unwinder];
	g_autofree char *old = inifile_text(expectations->path, err);

	if (!old)
		return false;
	g_auto(GStrv) lines = g_strsplit(g_strchomp(old), "\n", -1);
	unsigned next = 0;

	for (guint i = 0; i < expectations->entries->len; i++) {
		const struct known_entry *entry = expectations->entries->pdata[i];

		if (!is_obsolete(options, unwinder, entry, results)) {
			counts->drafts += g_ascii_strcasecmp(entry->reason, UNWRITTEN_REASON) == 0;
			continue;
		}
		for (; next + 1 < entry->first_line; next++)
			g_string_append_printf(text, "%s\n", lines[next]);
		for (next = entry->last_line; lines[next] && !*lines[next];)
			next++;
		counts->removed++;
	}
	for (; lines[next]; next++)
		g_string_append_printf(text, "%s\n", lines[next]);
	while (g_str_has_suffix(text->str, "\n\n"))
		g_string_truncate(text, text->len - 1);
	return true;
}

static bool is_pinned(const struct expectations *expectations, const struct finding *finding)
{
	for (GTreeNode *node = g_tree_node_first(expectations->pins); node;
	     node = g_tree_node_next(node)) {
		const struct pinned_recording *recording = g_tree_node_value(node);

		for (guint i = 0; recording->arch == finding->cell.arch && i < recording->pins->len;
		     i++) {
			const struct pin *pin = &g_array_index(recording->pins, struct pin, i);

			if (pin->verdict == finding->verdict && pin->reg == finding->reg &&
			    pin->setting == finding->cell.setting)
				return true;
		}
	}
	return false;
}

static void append_draft(GString *text, const struct expectations *expectations,
			 const struct finding_group *group)
{
	const struct finding *first = group->findings->pdata[0];
	g_autofree char *names = reglist_text(first->cell.arch, group->regs, " ");
	g_autofree char *where = settings_text(group->settings, " ", "all");
	const bool named = verdict_names_register(first->verdict);
	bool pinned = false;

	for (guint i = 0; i < group->findings->len; i++)
		pinned |= is_pinned(expectations, group->findings->pdata[i]);
	g_string_append_printf(text, "%s[%s %s%s%s]\narch = %s\n%s = %s\nverdict = %s\n",
			       text->len ? "\n" : "", first->cell.arch->name,
			       verdict_names[first->verdict], named ? " " : "", named ? names : "",
			       first->cell.arch->name,
			       setting_is_case(first->cell.setting) ? "case" : "layout", where,
			       verdict_names[first->verdict]);
	if (named)
		g_string_append_printf(text, "register = %s\n", names);
	g_string_append_printf(text, "%sreason = " UNWRITTEN_REASON "\n",
			       pinned ? "" : "optional = yes\n");
}

bool rewrite_save(const struct run_options *options, guint unwinder, const struct results *results,
		  struct rewrite_counts *counts, struct fc_error *err)
{
	const struct expectations *expectations = options->expectations->pdata[unwinder];
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GPtrArray) groups = finding_groups(results);

	*counts = (struct rewrite_counts){0};
	replace_pins(expectations->pins, options->seen->pdata[unwinder], results);
	if (expectations->exists && !keep_entries(text, options, unwinder, results, counts, err))
		return false;
	for (guint i = 0; i < groups->len; i++) {
		const struct finding *first =
			((struct finding_group *)groups->pdata[i])->findings->pdata[0];

		if (first->cell.unwinder == results_unwinder(results, unwinder)->name &&
		    !first->stale && !first->expectation &&
		    verdict_fails(first->verdict, options->strict)) {
			append_draft(text, expectations, groups->pdata[i]);
			counts->added++;
		}
	}
	counts->drafts += counts->added;
	/* An unwinder without faults needs no files, unless only they make it gate. */
	if (!expectations->exists && !text->len &&
	    !((struct unwinder *)options->unwinders->pdata[unwinder])->is_foreign)
		return true;
	return outfile_save(expectations->path, text->str, text->len, err) &&
	       pins_write(expectations->pins, expectations->pins_path, options->all_settings, err);
}
