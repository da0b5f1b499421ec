#include "harness/results/bugs.h"

#include "harness/results/frequency.h"
#include "harness/results/grouping.h"
#include "harness/results/hints.h"
#include "harness/results/reglist.h"

static void bug_destroy(void *data)
{
	struct bug *bug = data;

	g_free(bug->id);
	g_free(bug->title);
	g_free(bug->hints);
	g_ptr_array_unref(bug->records);
	g_ptr_array_unref(bug->settings);
	g_array_unref(bug->places);
	g_free(bug);
}

char *fault_bug_id(const struct fault_count *faults)
{
	static const char *const classes[SYMPTOM_KINDS] = {
		[SYMPTOM_NO_ANSWER] = "fatal", [SYMPTOM_REFUSAL] = "refusal"};
	const enum symptom symptom =
		faults->is_astray ? SYMPTOM_FRAME : symptom_of(faults->finding.verdict);

	if (faults->finding.expectation)
		return g_strdup(faults->finding.expectation);
	if (!faults->charged)
		return g_strconcat("unexplained/", symptom_names[symptom], NULL);
	g_autofree char *names = features_text(&faults->features, "+");

	return g_strjoin("/", classes[symptom] ?: "answer", names, faults->finding.mutation, NULL);
}

/* While bugs are gathered: the samples of one in one cell and register. */
struct sighting {
	struct bug *bug;
	struct cell cell;
	int reg;
	uint64_t samples, frames_lost, stacks_lost;
};

struct gathering {
	struct results *results;
	const struct grouping *grouping;
	GHashTable *bugs, *sightings; /* by texts that tell them apart */
};

static struct bug *bug_of(struct gathering *g, const struct fault_count *faults)
{
	const struct finding *finding = &faults->finding;
	const char *subject =
		results_unwinder(g->results,
				 results_unwinder_index(g->results, finding->cell.unwinder))
			->subject;
	g_autofree char *id = grouping_bug_id(g->grouping, faults);
	g_autofree char *key = g_strdup_printf("%s %s", subject, id);
	struct bug *bug = g_hash_table_lookup(g->bugs, key);

	if (bug)
		return bug;
	bug = g_new(struct bug, 1);
	*bug = (struct bug){.subject = subject,
			    .id = g_steal_pointer(&id),
			    .entry = finding->expectation,
			    .reason = finding->reason,
			    .records = g_ptr_array_new(),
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

static void add_sighting(struct gathering *g, struct bug *bug, const struct fault_count *faults,
			 int reg)
{
	const struct cell *cell = &faults->finding.cell;
	const enum verdict verdict = faults->finding.verdict;
	g_autofree char *key = g_strdup_printf("%p %p %p %p %d", (void *)bug, cell->unwinder,
					       (void *)cell->arch, (void *)cell->setting, reg);
	struct sighting *sighting = g_hash_table_lookup(g->sightings, key);

	if (!sighting) {
		sighting = g_memdup2(&(struct sighting){.bug = bug, .cell = *cell, .reg = reg},
				     sizeof(*sighting));
		g_hash_table_insert(g->sightings, g_steal_pointer(&key), sighting);
	}
	sighting->samples += faults->samples;
	sighting->stacks_lost += faults->stacks_lost;
	sighting->frames_lost += faults->frames_lost;
	if (verdict != VERDICT_WRONG_FRAME && verdict_names_register(verdict))
		regset_add(&place_of(bug, results_unwinder_index(g->results, cell->unwinder),
				     cell->arch)
				    ->regs,
			   reg);
}

/* One that is known to show its fault comes first, and one that is known not to comes last. */
static bool is_better_example(const struct fault_count *a, const struct fault_count *b,
			      const struct results *results)
{
	static const int ranks[REPEAT_KINDS] = {[REPEAT_ALONE] = 0,
						[REPEAT_AFTER_OTHERS] = 1,
						[REPEAT_NEVER] = 2,
						[REPEAT_NOT_ASKED] = 3};
	const int order = ranks[a->finding.example.repeat] - ranks[b->finding.example.repeat];

	return order ? order < 0 : fault_example_is_better(a, b, results);
}

static void add_faults(struct gathering *g, const struct fault_count *faults)
{
	const struct finding *finding = &faults->finding;
	struct bug *bug = bug_of(g, faults);
	const bool is_first = !bug->records->len;
	g_autofree char *own_id = fault_bug_id(faults);

	g_ptr_array_add(bug->records, (void *)faults);
	if (is_first || is_better_example(faults, &bug->example, g->results))
		bug->example = *faults;
	bug->is_new |= finding->new_count > 0;
	bug->is_loose = faults->is_loose && (bug->is_loose || is_first);
	bug->faults += finding->cell.setting == &probes_setting ? 0 : finding->count;
	bug->verdicts |= 1U << finding->verdict;
	/* Records that only joined another's bug say nothing of its requirements. */
	if (faults->charged && strcmp(bug->id, own_id) == 0)
		bug->requirements = features_or(bug->requirements, faults->features);
	if (!g_ptr_array_find(bug->settings, finding->cell.setting, NULL))
		g_ptr_array_add(bug->settings, (void *)finding->cell.setting);
	regset_each (reg, faults->regs)
		add_sighting(g, bug, faults, reg);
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

static void place_sighting(UNUSED void *key, void *value, void *context)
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

	place->frames_lost =
		MAX(place->frames_lost, sighting->frames_lost / cell->setting->suite->rarity);
	place->stacks_lost = MAX(place->stacks_lost, sighting->stacks_lost);
	if (!place->setting || samples > place->samples ||
	    (samples == place->samples &&
	     rank_of(results, cell->setting) < rank_of(results, place->setting))) {
		place->samples = samples;
		place->judged = judged;
		place->setting = cell->setting;
	}
}

static char *title_of(const struct bug *bug)
{
	g_autofree char *names = features_text(&bug->requirements, " + ");
	const struct finding *example = &bug->example.finding;

	if (bug->entry)
		return g_strdup(bug->entry);
	if (*names)
		return g_strdup_printf("%s fails", names);
	if (strcmp(bug->id, IRREGULAR_BUG) != 0)
		return g_strconcat("unexplained ", symptom_names[symptom_of(example->verdict)],
				   NULL);
	return g_strdup(example->example.repeat == REPEAT_AFTER_OTHERS
				? "the answer depends on earlier samples"
				: "faults that do not repeat");
}

static void complete_bug(struct bug *bug, struct results *results)
{
	uint64_t samples = 0, frames = 0, stacks = 0;

	for (guint i = 0; i < bug->places->len; i++) {
		const struct bug_place *place = &g_array_index(bug->places, struct bug_place, i);

		samples = MAX(samples, place->samples);
		stacks = MAX(stacks, place->stacks_lost);
		frames = MAX(frames, place->frames_lost);
		if (i + 1 == bug->places->len || place[1].arch != place->arch) {
			bug->samples += samples;
			bug->frames_lost += frames;
			bug->stacks_lost += stacks;
			samples = frames = stacks = 0;
		}
	}
	/* Nothing says that an unexplained fault is rare. */
	bug->level = features_any(&bug->requirements) ? LEVEL_OPTIONAL : LEVEL_CORE;
	features_each (id, &bug->requirements) {
		bug->level = MIN(bug->level, requirements[id].level);
		bug->frequency = MAX(bug->frequency, requirement_frequency(&requirements[id]));
	}
	g_ptr_array_sort_with_data(bug->settings, compare_settings, results);
	bug->title = title_of(bug);
	if (fault_is_unexplained(&bug->example) && strcmp(bug->id, IRREGULAR_BUG) != 0)
		bug->hints = hints_text(bug->records, results);
}

static int larger_first(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

static int compare_bugs(const void *left, const void *right, void *results)
{
	const struct bug *a = *(void *const *)left, *b = *(void *const *)right;
	int order = 0;

	for (guint i = 0; !order && a->subject != b->subject; i++)
		order = (results_unwinder(results, i)->subject == b->subject) -
			(results_unwinder(results, i)->subject == a->subject);
	order = order ?: b->is_new - a->is_new;
	order = order ?: (int)a->level - (int)b->level;
	order = order ?: larger_first(a->frames_lost, b->frames_lost);
	order = order ?: larger_first(a->frequency, b->frequency);
	order = order ?: larger_first(a->samples, b->samples);
	return order ?: strcmp(a->id, b->id);
}

static struct requirement_outcomes *outcomes_in(struct results *results, const char *unwinder,
						const struct arch *arch)
{
	return results_outcomes(results, results_unwinder_index(results, unwinder), arch);
}

/* The rules of cases have no probes: each case is its own experiment. */
static void note_case(struct requirement_outcomes *outcomes, int id, enum outcome_kind kind)
{
	if (requirements[id].applies == APPLIES_CASES)
		outcomes->of[id].kind = MAX(outcomes->of[id].kind, kind);
}

static void count_steps(struct results *results, const struct step_count *steps)
{
	static const enum outcome_kind kinds[STEP_FATES] = {[STEPS_PASSED] = OUTCOME_MET,
							    [STEPS_OFFERED] = OUTCOME_BLOCKED,
							    [STEPS_UNDECLARED] =
								    OUTCOME_NOT_DECLARED};
	struct requirement_outcomes *outcomes = outcomes_in(results, steps->unwinder, steps->arch);

	/* The frame's record has the features of each register that was right in it. */
	if (!regset_has(steps->regs, REG_PC))
		return;
	features_each (id, &steps->features) {
		note_case(outcomes, id, kinds[steps->fate]);
		outcomes->of[id].steps += steps->fate == STEPS_PASSED ? steps->count : 0;
	}
}

static void count_faults(struct results *results, const struct fault_count *faults)
{
	const struct finding *finding = &faults->finding;
	struct requirement_outcomes *outcomes =
		outcomes_in(results, finding->cell.unwinder, finding->cell.arch);
	const uint64_t count = finding->cell.setting == &probes_setting ? 0 : finding->count;

	if (!faults->charged || finding->verdict == VERDICT_DOUBT)
		return;
	features_each (id, &faults->features) {
		struct requirement_outcome *outcome = &outcomes->of[id];

		note_case(outcomes, id, OUTCOME_FAILED);
		outcome->steps += count;
		outcome->faults += count;
		outcome->is_new |= finding->new_count > 0;
		outcome->is_fatal |= verdict_is_fatal(finding->verdict);
	}
}

static int compare_outcomes(const void *left, const void *right)
{
	const struct requirement_outcomes *a = *(void *const *)left, *b = *(void *const *)right;

	return (int)a->unwinder - (int)b->unwinder ?: strcmp(a->arch->name, b->arch->name);
}

void results_charge(struct results *results)
{
	g_autoptr(GHashTable) bugs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) sightings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	AUTO(grouping) grouping = grouping_create(results);
	struct gathering g = {results, grouping, bugs, sightings};

	results->bugs = g_ptr_array_new_with_free_func(bug_destroy);
	for (guint i = 0; i < results->tallies->len; i++) {
		const struct cell *cell = &((struct tally *)results->tallies->pdata[i])->cell;

		outcomes_in(results, cell->unwinder, cell->arch);
	}
	for (guint i = 0; i < results->steps->len; i++)
		count_steps(results, results->steps->pdata[i]);
	for (guint i = 0; i < results->faults->len; i++) {
		count_faults(results, results->faults->pdata[i]);
		add_faults(&g, results->faults->pdata[i]);
	}
	g_hash_table_foreach(sightings, place_sighting, results);
	for (guint i = 0; i < results->bugs->len; i++)
		complete_bug(results->bugs->pdata[i], results);
	g_ptr_array_sort_with_data(results->bugs, compare_bugs, results);
	g_ptr_array_sort(results->outcomes, compare_outcomes);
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
