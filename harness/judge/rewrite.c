#include "harness/judge/rewrite.h"

#include "harness/base/inifile.h"
#include "harness/base/outfile.h"
#include "harness/judge/account.h"
#include "harness/judge/reglist.h"

struct rewrite {
	const struct run_options *options;
	GPtrArray *
		seen; /* for each unwinder, a tree of pins with one register and one setting each */
};

struct rewrite *rewrite_create(const struct run_options *options)
{
	struct rewrite *rewrite = g_new(struct rewrite, 1);

	*rewrite = (struct rewrite){options,
				    g_ptr_array_new_with_free_func((GDestroyNotify)g_tree_unref)};
	for (guint i = 0; i < options->unwinders->len; i++)
		g_ptr_array_add(rewrite->seen, pins_create());
	return rewrite;
}

void rewrite_destroy(struct rewrite *rewrite)
{
	if (rewrite)
		g_ptr_array_unref(rewrite->seen);
	g_free(rewrite);
}

static GArray *samples_of(struct pinned_recording *recording, enum verdict verdict, int reg,
			  uint64_t setting)
{
	struct pin wanted = {verdict, regset_of(reg), setting, NULL};

	for (guint i = 0; i < recording->pins->len; i++) {
		const struct pin *pin = &g_array_index(recording->pins, struct pin, i);

		if (pin->verdict == verdict && pin->settings == setting &&
		    regset_equal(pin->regs, wanted.regs))
			return pin->samples;
	}
	wanted.samples = ranges_create();
	g_array_append_val(recording->pins, wanted);
	return wanted.samples;
}

void rewrite_observe(struct rewrite *rewrite, const struct block_outcome *outcome)
{
	const struct sample_block *block = outcome->block;

	if (block->recording->loose)
		return;
	struct pinned_recording *recording = pins_recording(rewrite->seen->pdata[outcome->unwinder],
							    block->key, outcome->cell.arch);

	for (enum verdict verdict = 0; verdict < FAULT_KINDS; verdict++) {
		GArray *samples[MAX_REGS] = {NULL};

		for (guint i = 0;
		     verdict_fails(verdict, rewrite->options->strict) && i < block->samples->len;
		     i++) {
			regset_each (reg, outcome->judgements[i].faults[verdict]) {
				if (!samples[reg])
					samples[reg] = samples_of(recording, verdict, reg,
								  cell_setting(&outcome->cell));
				ranges_add(samples[reg],
					   ((struct sample *)block->samples->pdata[i])->number);
			}
		}
	}
}

static void replace_pins(GTree *pins, GTree *seen, uint64_t settings)
{
	for (GTreeNode *node = g_tree_node_first(seen); node; node = g_tree_node_next(node)) {
		const struct pinned_recording *fresh = g_tree_node_value(node);
		struct pinned_recording *kept =
			pins_recording(pins, g_tree_node_key(node), fresh->arch);

		if (kept->arch != fresh->arch)
			g_array_set_size(kept->pins, 0);
		kept->arch = fresh->arch;
		for (guint i = 0; i < kept->pins->len; i++)
			g_array_index(kept->pins, struct pin, i).settings &= ~settings;
		for (guint i = 0; i < fresh->pins->len; i++) {
			struct pin pin = g_array_index(fresh->pins, struct pin, i);

			ranges_normalise(g_array_ref(pin.samples));
			g_array_append_val(kept->pins, pin);
		}
	}
}

/* Only a run that could have shown an entry's finding may remove it. */
static bool is_obsolete(const struct rewrite *rewrite, const struct expectations *expectations,
			const struct expectation *entry, const struct results *results,
			const char *unwinder)
{
	bool has_loose = false;

	for (guint i = 0; i < rewrite->options->recordings->len; i++)
		has_loose |= ((struct recording *)rewrite->options->recordings->pdata[i])->loose;
	return !run_is_partial(rewrite->options) && !results_unwinder(results, unwinder)->thinned &&
	       (has_loose || !entry->optional) && expectation_unmet_in(entry, results, unwinder) &&
	       !expectation_is_pinned(expectations, entry);
}

static bool keep_entries(GString *text, const struct rewrite *rewrite,
			 const struct expectations *expectations, const struct results *results,
			 const char *unwinder, struct rewrite_counts *counts, struct fc_error *err)
{
	g_autofree char *old = inifile_text(expectations->path, err);

	if (!old)
		return false;
	g_auto(GStrv) lines = g_strsplit(g_strchomp(old), "\n", -1);
	unsigned next = 0;

	for (guint i = 0; i < expectations->entries->len; i++) {
		const struct expectation *entry = expectations->entries->pdata[i];

		if (!is_obsolete(rewrite, expectations, entry, results, unwinder)) {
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

static void append_draft(GString *text, const struct expectations *expectations,
			 const struct arch *arch, enum verdict verdict, struct regset regs,
			 uint64_t settings)
{
	g_autofree char *names = reglist_text(arch, regs, " ");
	const uint64_t cases = cases_of_settings(settings);
	g_autofree char *where =
		cases ? case_set_text(cases, " ") : layout_set_text((unsigned)settings, " ");
	g_auto(GStrv) registers = g_strsplit(names, " ", -1);
	g_autoptr(GPtrArray) one_arch = g_ptr_array_new();
	const bool named = verdict_names_register(verdict);

	g_ptr_array_add(one_arch, (void *)arch);
	g_string_append_printf(text, "%s[%s %s%s%s]\narch = %s\n%s = %s\nverdict = %s\n",
			       text->len ? "\n" : "", arch->name, verdict_names[verdict],
			       named ? " " : "", named ? names : "", arch->name,
			       cases ? "case" : "layout", settings == ALL_LAYOUTS ? "all" : where,
			       verdict_names[verdict]);
	if (named)
		g_string_append_printf(text, "register = %s\n", names);
	if (!expectation_is_pinned(expectations,
				   &(struct expectation){.arches = one_arch,
							 .settings = settings,
							 .verdict = verdict,
							 .registers = named ? registers : NULL}))
		g_string_append(text, "optional = yes\n");
	g_string_append(text, "reason = " UNWRITTEN_REASON "\n");
}

/* One draft for the registers that fail in the same settings. */
static unsigned append_drafts(GString *text, const struct expectations *expectations,
			      const struct results *results, const struct finding *kind)
{
	uint64_t settings[MAX_REGS] = {0};
	unsigned count = 0;

	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		if (finding->cell.unwinder == kind->cell.unwinder &&
		    finding->cell.arch == kind->cell.arch && finding->verdict == kind->verdict &&
		    !finding->stale && !finding->expectation)
			settings[finding->reg] |= cell_setting(&finding->cell);
	}
	for (int first = 0; first < MAX_REGS; first++) {
		const uint64_t set = settings[first];
		struct regset regs = {0};

		for (int reg = first; set && reg < MAX_REGS; reg++) {
			if (settings[reg] == set) {
				regset_add(&regs, reg);
				settings[reg] = 0;
			}
		}
		if (regset_any(regs)) {
			append_draft(text, expectations, kind->cell.arch, kind->verdict, regs, set);
			count++;
		}
	}
	return count;
}

static uint64_t settings_run(const struct results *results)
{
	uint64_t settings = 0;

	for (guint i = 0; i < results->tallies->len; i++)
		settings |= cell_setting(&((struct tally *)results->tallies->pdata[i])->cell);
	return settings;
}

bool rewrite_save(struct rewrite *rewrite, guint unwinder, const struct results *results,
		  struct rewrite_counts *counts, struct fc_error *err)
{
	const struct run_options *options = rewrite->options;
	const struct expectations *expectations = options->expectations->pdata[unwinder];
	const char *name = g_array_index(results->unwinders, struct result_unwinder, unwinder).name;
	g_autoptr(GString) text = g_string_new(NULL);

	*counts = (struct rewrite_counts){0};
	replace_pins(expectations->pins, rewrite->seen->pdata[unwinder], settings_run(results));
	if (expectations->exists &&
	    !keep_entries(text, rewrite, expectations, results, name, counts, err))
		return false;
	for (size_t i = 0; i < arch_count; i++) {
		for (enum verdict verdict = 0; verdict < FAULT_KINDS; verdict++) {
			const struct finding kind = {.cell = {.unwinder = name, .arch = arches[i]},
						     .verdict = verdict};

			if (verdict_fails(verdict, options->strict))
				counts->added += append_drafts(text, expectations, results, &kind);
		}
	}
	counts->drafts += counts->added;
	/* An unwinder without faults needs no files, unless only they make it gate. */
	if (!expectations->exists && !text->len &&
	    !((struct unwinder *)options->unwinders->pdata[unwinder])->is_foreign)
		return true;
	return outfile_save(expectations->path, text->str, text->len, err) &&
	       pins_write(expectations->pins, expectations->pins_path, err);
}
