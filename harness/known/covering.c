/* What an entry of an expectation file covers. */
#include "harness/base/text.h"
#include "harness/known/expectations.h"

bool expectation_holds_in(const struct known_entry *entry, const struct arch *arch,
			  const struct setting *setting, enum layout layout)
{
	const bool by_cause = expectation_is_by_cause(entry), is_case = setting->suite->has_cases;
	bool named = by_cause &&
		     !entry->lines[is_case && layout == LAYOUT_COUNT ? KNOWN_CASE : KNOWN_LAYOUT];

	for (guint i = 0; i < entry->settings->len; i++) {
		const struct setting *own = entry->settings->pdata[i];

		named |= own == setting || (by_cause && layout < LAYOUT_COUNT &&
					    strcmp(own->name, layout_names[layout]) == 0);
	}
	return named && known_applies_to(entry, arch);
}

struct regset expectation_regs(const struct known_entry *entry, const struct arch *arch,
			       enum verdict verdict)
{
	/* By cause, a frame that is not found is one fault, whichever of pc and sp shows it. */
	const bool is_named = entry->lines[KNOWN_REGISTER] && verdict_names_register(verdict) &&
			      (verdict != VERDICT_WRONG_FRAME || !expectation_is_by_cause(entry));

	return !(entry->kinds >> verdict & 1) ? (struct regset){0}
	       : is_named		      ? known_regs(entry, arch)
					      : REGSET_ALL;
}

bool expectation_charge(const struct known_entry *entry, const struct features *features,
			struct features *to)
{
	for (guint i = 0; i < entry->causes->len; i++) {
		const struct features *cause = &g_array_index(entry->causes, struct features, i);

		if (!features_within(cause, features))
			continue;
		if (to)
			*to = *cause;
		return true;
	}
	return !entry->causes->len;
}

/* As far as the symptom shows. */
static bool may_cover(const struct known_entry *entry, const struct cell *cell,
		      enum verdict verdict, struct regset regs)
{
	const bool is_case = cell->setting->rule;

	return regset_any(regset_and(regs, expectation_regs(entry, cell->arch, verdict))) &&
	       expectation_holds_in(entry, cell->arch, cell->setting, LAYOUT_COUNT) &&
	       (!is_case || expectation_charge(entry,
					       (struct features[]){features_of(
						       (int)(rule_broken(cell->setting, verdict) -
							     requirements))},
					       NULL));
}

const struct known_entry *expectations_for_pin(const struct expectations *expectations,
					       const struct cell *cell, enum verdict verdict,
					       int reg)
{
	const struct known_entry *found = NULL;

	for (guint i = 0; i < expectations->entries->len; i++) {
		const struct known_entry *entry = expectations->entries->pdata[i];

		if (!may_cover(entry, cell, verdict, regset_of(reg)))
			continue;
		if (found || !expectation_is_by_cause(entry))
			return found ? NULL : entry;
		found = entry;
	}
	return found;
}

bool expectation_is_pinned(const struct expectations *expectations, const struct known_entry *entry)
{
	for (GTreeNode *node = g_tree_node_first(expectations->pins->recordings); node;
	     node = g_tree_node_next(node)) {
		const struct pinned_recording *recording = g_tree_node_value(node);

		for (guint i = 0; i < recording->pins->len; i++) {
			const struct pin *pin = &g_array_index(recording->pins, struct pin, i);

			if (may_cover(entry,
				      &(struct cell){.arch = recording->arch,
						     .setting = pin->setting},
				      pin->verdict, pin->regs))
				return true;
		}
	}
	return false;
}

/* Whether STALE's cell had steps that the entry says fail. Without those, its absence shows
 * nothing. */
static bool is_contradicted(const struct known_entry *entry, const struct results *results,
			    const struct finding *stale)
{
	const struct regset regs =
		stale->verdict == VERDICT_WRONG_REGISTER || stale->verdict == VERDICT_LOST_REGISTER
			? expectation_regs(entry, stale->cell.arch, stale->verdict)
			: regset_of(REG_PC);

	for (guint i = 0; entry->causes->len && i < results->steps->len; i++) {
		const struct step_count *steps = results->steps->pdata[i];

		if (steps->fate == STEPS_PASSED && steps->unwinder == stale->cell.unwinder &&
		    steps->arch == stale->cell.arch &&
		    (stale->cell.setting->rule || regset_any(regset_and(steps->regs, regs))) &&
		    expectation_charge(entry, &steps->features, NULL))
			return true;
	}
	return !entry->causes->len;
}

static bool has_finding(const struct known_entry *entry, const GPtrArray *findings,
			const char *unwinder, const struct arch *arch, bool stale)
{
	for (guint i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];

		if (finding->cell.unwinder == unwinder && finding->stale == stale &&
		    (!arch || finding->cell.arch == arch) &&
		    may_cover(entry, &finding->cell, finding->verdict, regset_of(finding->reg)))
			return true;
	}
	return false;
}

struct awaited expectation_awaited(const struct known_entry *entry, const struct results *results,
				   const char *unwinder, bool by_pins)
{
	struct awaited awaited = {
		.met = !expectation_is_by_cause(entry) &&
		       has_finding(entry, results->findings, unwinder, NULL, false)};

	/* Without its pins an entry excuses nothing, but it is met. */
	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		awaited.met |= finding->cell.unwinder == unwinder && !finding->stale &&
			       finding->expectation == entry->title;
	}
	for (guint i = 0; i < results->faults->len; i++) {
		const struct finding *finding =
			&((struct fault_count *)results->faults->pdata[i])->finding;

		awaited.met |=
			finding->cell.unwinder == unwinder && finding->expectation == entry->title;
	}
	for (guint i = 0; !awaited.met && !awaited.stale.count && i < results->tallies->len; i++) {
		const struct tally *tally = results->tallies->pdata[i];
		const struct finding stale = {
			.cell = tally->cell,
			.verdict = __builtin_ctz(entry->kinds),
			.reg = MAX(regset_next(known_regs(entry, tally->cell.arch), 0), REG_PC),
			.stale = true,
			.count = 1,
			.new_count = 1,
			.expectation = entry->title,
			.reason = entry->reason};

		if (tally->cell.unwinder == unwinder && tally_judged(tally) &&
		    (!entry->lines[KNOWN_CASE] ||
		     g_ptr_array_find(entry->settings, tally->cell.setting, NULL)) &&
		    may_cover(entry, &stale.cell, stale.verdict, REGSET_ALL) &&
		    is_contradicted(entry, results, &stale) &&
		    (!by_pins ||
		     has_finding(entry, results->findings, unwinder, tally->cell.arch, true)))
			awaited.stale = stale;
	}
	return awaited;
}
