#include "harness/results/bugs.h"

#include "harness/results/reglist.h"

const char *const outcome_names[OUTCOME_KINDS] = {"not exercised", "not declared", "blocked", "met",
						  "failed"};

static void bug_destroy(void *data)
{
	struct bug *bug = data;

	g_free(bug->id);
	g_free(bug->title);
	g_ptr_array_unref(bug->settings);
	g_array_unref(bug->places);
	g_free(bug);
}

static char *id_of(const struct charge *charge)
{
	static const char *const classes[FAULT_CLASSES] = {"fatal", "refusal", "answer", "doubt"};
	const struct fault_count *faults = charge->faults;
	const char *class = classes[fault_class_of(faults->finding.verdict)];
	g_autofree char *names = features_text(&charge->to, "+");

	if (faults->finding.expectation)
		return g_strdup(faults->finding.expectation);
	return *names ? g_strjoin("/", class, names, faults->finding.mutation, NULL)
		      : g_strjoin("/", class, faults->module ?: "?", faults->function, NULL);
}

/* While bugs are gathered: the samples of one in one cell and register. */
struct sighting {
	struct bug *bug;
	struct cell cell;
	int reg;
	uint64_t samples;
};

struct gathering {
	struct results *results;
	GHashTable *bugs, *sightings; /* by texts that tell them apart */
};

static struct bug *bug_of(struct gathering *g, const struct charge *charge)
{
	const struct fault_count *faults = charge->faults;
	const struct finding *finding = &faults->finding;
	const char *subject =
		results_unwinder(g->results,
				 results_unwinder_index(g->results, finding->cell.unwinder))
			->subject;
	g_autofree char *id = id_of(charge);
	g_autofree char *key = g_strdup_printf("%s %d %s", subject, finding->new_count > 0, id);
	struct bug *bug = g_hash_table_lookup(g->bugs, key);

	if (bug)
		return bug;
	bug = g_new(struct bug, 1);
	*bug = (struct bug){.subject = subject,
			    .id = g_steal_pointer(&id),
			    .entry = finding->expectation,
			    .reason = finding->reason,
			    .is_new = finding->new_count,
			    .settings = g_ptr_array_new(),
			    .places = g_array_new(FALSE, FALSE, sizeof(struct bug_place))};
	g_hash_table_insert(g->bugs, g_steal_pointer(&key), bug);
	g_ptr_array_add(g->results->bugs, bug);
	return bug;
}

static struct bug_place *place_of(struct bug *bug, guint unwinder, const struct arch *arch)
{
	guint at = 0;
	int order = 1;

	for (; at < bug->places->len; at++) {
		const struct bug_place *place = &g_array_index(bug->places, struct bug_place, at);

		order = strcmp(arch->name, place->arch->name)
				?: (int)unwinder - (int)place->unwinder;
		if (order <= 0)
			break;
	}
	if (order)
		g_array_insert_vals(bug->places, at,
				    &(struct bug_place){.unwinder = unwinder, .arch = arch}, 1);
	return &g_array_index(bug->places, struct bug_place, at);
}

static void add_charge(struct gathering *g, struct bug *bug, const struct charge *charge)
{
	struct fault_count faults = *charge->faults;
	const struct cell *cell = &faults.finding.cell;
	g_autofree char *key =
		g_strdup_printf("%p %p %p %p %d", (void *)bug, cell->unwinder, (void *)cell->arch,
				(void *)cell->setting, charge->reg);
	struct sighting *sighting = g_hash_table_lookup(g->sightings, key);

	if (!sighting) {
		sighting =
			g_memdup2(&(struct sighting){.bug = bug, .cell = *cell, .reg = charge->reg},
				  sizeof(*sighting));
		g_hash_table_insert(g->sightings, g_steal_pointer(&key), sighting);
	}
	sighting->samples += faults.samples;
	faults.finding.reg = charge->reg;
	if (!bug->faults || fault_example_is_better(&faults, &bug->example, g->results))
		bug->example = faults;
	bug->is_loose = faults.is_loose && (bug->is_loose || !bug->faults);
	bug->faults += faults.finding.count;
	bug->requirements = features_or(bug->requirements, charge->to);
	bug->verdicts |= 1U << faults.finding.verdict;
	if (!g_ptr_array_find(bug->settings, cell->setting, NULL))
		g_ptr_array_add(bug->settings, (void *)cell->setting);
	if (faults.finding.verdict != VERDICT_WRONG_FRAME &&
	    verdict_names_register(faults.finding.verdict))
		regset_add(&place_of(bug, results_unwinder_index(g->results, cell->unwinder),
				     cell->arch)
				    ->regs,
			   charge->reg);
}

static int rank_of(const struct results *results, const void *setting)
{
	guint rank = 0;

	g_ptr_array_find((GPtrArray *)results->settings, setting, &rank);
	return (int)rank;
}

static int compare_settings(const void *left, const void *right, void *results)
{
	return rank_of(results, *(void *const *)left) - rank_of(results, *(void *const *)right);
}

static void add_sighting(UNUSED void *key, void *value, void *context)
{
	const struct sighting *sighting = value;
	const struct results *results = context;
	const struct cell *cell = &sighting->cell;
	struct bug_place *place = place_of(
		sighting->bug, results_unwinder_index(results, cell->unwinder), cell->arch);
	uint64_t judged = 0;

	for (guint i = 0; i < results->tallies->len; i++) {
		const struct tally *tally = results->tallies->pdata[i];

		if (tally->cell.unwinder == cell->unwinder && tally->cell.arch == cell->arch &&
		    tally->cell.setting == cell->setting)
			judged += tally_judged(tally) ?: tally->samples;
	}
	const uint64_t samples = MIN(sighting->samples, judged);

	if (!place->setting || samples > place->samples ||
	    (samples == place->samples &&
	     rank_of(results, cell->setting) < rank_of(results, place->setting))) {
		place->samples = samples;
		place->judged = judged;
		place->setting = cell->setting;
	}
}

/* A profile suffers most from no stack or a false one, and less from a register. */
static double weight_of(const struct bug *bug)
{
	const enum verdict worst = __builtin_ctz(bug->verdicts);

	return worst <= VERDICT_EXTRA_FRAME || worst == VERDICT_UNSUPPORTED ? 4
	       : worst <= VERDICT_WRONG_REGISTER			    ? 2
									    : 1;
}

static void complete_bug(struct bug *bug, struct results *results)
{
	g_autofree char *names = features_text(&bug->requirements, " + ");
	uint64_t most = 0;
	double share = 0;

	for (guint i = 0; i < bug->places->len; i++) {
		const struct bug_place *place = &g_array_index(bug->places, struct bug_place, i);

		most = MAX(most, place->samples);
		share = MAX(share, (double)place->samples / (double)MAX(place->judged, 1) /
					   place->setting->suite->rarity);
		if (i + 1 == bug->places->len || place[1].arch != place->arch) {
			bug->samples += most;
			bug->harm += weight_of(bug) * share;
			share = most = 0;
		}
	}
	g_ptr_array_sort_with_data(bug->settings, compare_settings, results);
	bug->module = *names ? NULL : bug->example.module;
	bug->function = *names ? NULL : bug->example.function;
	bug->title = bug->entry ? g_strdup(bug->entry)
		     : *names	? g_strdup_printf("%s fails", names)
				: g_strdup_printf("cause not isolated, in %s of %s",
						  bug->function ?: "?", bug->module ?: "?");
}

static int compare_bugs(const void *left, const void *right, void *results)
{
	const struct bug *a = *(void *const *)left, *b = *(void *const *)right;
	int order = 0;

	for (guint i = 0; !order && a->subject != b->subject; i++)
		order = (results_unwinder(results, i)->subject == b->subject) -
			(results_unwinder(results, i)->subject == a->subject);
	return order ?: b->is_new - a->is_new ?: (a->harm < b->harm) - (a->harm > b->harm) ?: strcmp(a->id, b->id);
}

static struct requirement_outcomes *outcomes_in(const struct results *results, const char *unwinder,
						const struct arch *arch)
{
	const guint index = results_unwinder_index(results, unwinder);

	for (guint i = 0; i < results->outcomes->len; i++) {
		struct requirement_outcomes *outcomes = results->outcomes->pdata[i];

		if (outcomes->unwinder == index && outcomes->arch == arch)
			return outcomes;
	}
	struct requirement_outcomes *outcomes = g_new0(struct requirement_outcomes, 1);

	outcomes->unwinder = index;
	outcomes->arch = arch;
	g_ptr_array_add(results->outcomes, outcomes);
	return outcomes;
}

static void count_steps(const struct results *results, const struct step_count *steps)
{
	static const enum outcome_kind kinds[STEP_FATES] = {[STEPS_PASSED] = OUTCOME_MET,
							    [STEPS_OFFERED] = OUTCOME_BLOCKED,
							    [STEPS_UNDECLARED] =
								    OUTCOME_NOT_DECLARED};
	struct requirement_outcomes *outcomes = outcomes_in(results, steps->unwinder, steps->arch);

	/* The frame's record has the features of each register that was right in it. */
	if (steps->fate == STEPS_PASSED && !regset_has(steps->regs, REG_PC))
		return;
	features_each (id, &steps->features) {
		outcomes->of[id].kind = MAX(outcomes->of[id].kind, kinds[steps->fate]);
		outcomes->of[id].steps += steps->fate == STEPS_PASSED ? steps->count : 0;
	}
}

static void count_faults(const struct results *results, const struct finding *finding,
			 const struct features *to)
{
	struct requirement_outcomes *outcomes =
		outcomes_in(results, finding->cell.unwinder, finding->cell.arch);

	features_each (id, to) {
		struct requirement_outcome *outcome = &outcomes->of[id];

		outcome->kind = OUTCOME_FAILED;
		outcome->steps += finding->count;
		outcome->faults += finding->count;
		outcome->is_new |= finding->new_count > 0;
		outcome->is_fatal |= verdict_is_fatal(finding->verdict);
	}
}

void results_charge(struct results *results)
{
	g_autoptr(GArray) charges = charges_of(results);
	g_autoptr(GHashTable) bugs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) sightings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct gathering g = {.results = results, .bugs = bugs, .sightings = sightings};
	struct bug *bug = NULL;

	results->bugs = g_ptr_array_new_with_free_func(bug_destroy);
	results->outcomes = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < results->tallies->len; i++)
		outcomes_in(results, ((struct tally *)results->tallies->pdata[i])->cell.unwinder,
			    ((struct tally *)results->tallies->pdata[i])->cell.arch);
	for (guint i = 0; i < results->steps->len; i++)
		count_steps(results, results->steps->pdata[i]);
	for (guint i = 0; i < charges->len; i++) {
		const struct charge *charge = &g_array_index(charges, struct charge, i);

		/* A step that fails in several registers for one cause fails once. */
		if (!bug || charge->faults != charge[-1].faults ||
		    memcmp(&charge->to, &charge[-1].to, sizeof(charge->to)) != 0) {
			bug = bug_of(&g, charge);
			if (charge->faults->finding.verdict != VERDICT_DOUBT)
				count_faults(results, &charge->faults->finding, &charge->to);
		}
		add_charge(&g, bug, charge);
	}
	g_hash_table_foreach(sightings, add_sighting, results);
	for (guint i = 0; i < results->bugs->len; i++)
		complete_bug(results->bugs->pdata[i], results);
	g_ptr_array_sort_with_data(results->bugs, compare_bugs, results);
}

bool outcome_is_listed(const struct requirement_outcomes *outcomes, enum requirement_id id)
{
	return outcomes->of[id].kind != OUTCOME_NOT_EXERCISED ||
	       requirement_applies(&requirements[id], outcomes->arch);
}

char *bug_symptoms(const struct bug *bug)
{
	const struct bug_place *first = &g_array_index(bug->places, struct bug_place, 0);
	GString *text = g_string_new(NULL);
	struct regset regs = {0};
	bool one_target = true;

	for (int verdict = 0; verdict < FAULT_KINDS; verdict++) {
		if (bug->verdicts >> verdict & 1)
			g_string_append_printf(text, "%s%s", text->len ? ", " : "",
					       verdict_names[verdict]);
	}
	for (const struct bug_place *place = first; place < first + bug->places->len; place++) {
		regs = regset_or(regs, place->regs);
		one_target &= place->arch == first->arch;
	}
	g_autofree char *names =
		one_target && regset_any(regs) ? reglist_text(first->arch, regs, " ") : NULL;

	if (names)
		g_string_append_printf(text, " %s", names);
	return g_string_free(text, FALSE);
}

char *bug_arches(const struct bug *bug)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < bug->places->len; i++) {
		const struct bug_place *place = &g_array_index(bug->places, struct bug_place, i);

		if (!i || place->arch != place[-1].arch)
			g_string_append_printf(text, "%s%s", i ? " " : "", place->arch->name);
	}
	return g_string_free(text, FALSE);
}

bool bug_lies_in(const struct bug *bug, guint unwinder, const struct arch *arch)
{
	for (guint i = 0; i < bug->places->len; i++) {
		const struct bug_place *place = &g_array_index(bug->places, struct bug_place, i);

		if (place->unwinder == unwinder && (!arch || place->arch == arch))
			return true;
	}
	return false;
}
