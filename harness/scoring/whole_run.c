/* A run from its probes to its end, and what only the whole shows of the expectations. */
#include "harness/scoring/ledger.h"

static bool meets_causes(const struct known_entry *entry,
			 const struct requirement_outcomes *outcomes)
{
	for (guint i = 0; i < entry->causes->len; i++) {
		features_each (id, &g_array_index(entry->causes, struct features, i)) {
			if (requirements[id].applies == APPLIES_CASES)
				continue;
			if (!outcomes || outcomes->of[id].kind == OUTCOME_BLOCKED ||
			    outcomes->of[id].kind == OUTCOME_FAILED ||
			    outcomes->of[id].kind == OUTCOME_NOT_DECLARED)
				return false;
		}
	}
	return true;
}

static bool is_its_case(const struct known_entry *entry, const struct setting *setting)
{
	const struct features rule = features_of(requirement_named(setting->rule));

	return entry->lines[KNOWN_CASE]
		       ? g_ptr_array_find(entry->settings, setting, NULL)
		       : entry->causes->len && expectation_charge(entry, &rule, NULL);
}

/* A bug is called fixed only if all its cases ran, and its probes pass on all the targets that it
 * names. */
static bool was_all_asked(const struct known_entry *entry, const struct results *results,
			  const struct run_options *options, guint unwinder)
{
	for (guint i = 0; i < options->all_settings->len; i++) {
		const struct setting *setting = options->all_settings->pdata[i];

		if (setting->rule && is_its_case(entry, setting) &&
		    !g_ptr_array_find(options->settings, setting, NULL))
			return false;
	}
	for (size_t a = 0; a < arch_count; a++) {
		bool has_run = false;

		for (guint i = 0; i < options->recordings->len; i++)
			has_run |= ((struct recording *)options->recordings->pdata[i])->arch ==
				   arches[a];
		if (known_applies_to(entry, arches[a]) &&
		    (has_run ? !meets_causes(entry, results_probed(results, unwinder, arches[a]))
			     : entry->lines[KNOWN_ARCH] != 0))
			return false;
	}
	return true;
}

/* Notes the entries that are awaited. */
static void await_entries(struct results *results, const struct run_options *options)
{
	for (guint i = 0; options->expectations && i < options->expectations->len; i++) {
		const struct expectations *expectations = options->expectations->pdata[i];

		/* A pinned entry is checked sample by sample. One without pins must at least occur.
		 */
		for (guint j = 0; run_is_whole(options, i) && j < expectations->entries->len; j++) {
			const struct known_entry *entry = expectations->entries->pdata[j];
			const bool is_pinned = expectation_is_pinned(expectations, entry);
			struct awaited awaited = expectation_awaited(
				entry, results, results_unwinder(results, i)->name, is_pinned);

			/* Another version's bug that is gone is news, and no failure. */
			awaited.stale.new_count =
				!expectations->inherits && !results_unwinder(results, i)->ungated;
			if (!awaited.stale.new_count && !was_all_asked(entry, results, options, i))
				awaited.stale = (struct finding){0};
			if (expectations->inherits ? is_pinned || !entry->optional
						   : !entry->optional && !is_pinned)
				results_add_awaited(results, results->awaited->len, &awaited);
		}
	}
}

struct results *score_run(const struct run_options *options, struct fc_error *err)
{
	AUTO(results) results = run_results_create(options);

	if ((options->probe && !options->probe(results, options, err)) ||
	    !run_blocks(results, options, err) ||
	    (options->review && !options->review(results, options, err)))
		return NULL;
	await_entries(results, options);
	if (!options->is_shard)
		results_settle(results);
	return g_steal_pointer(&results);
}
