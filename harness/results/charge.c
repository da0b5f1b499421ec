#include "harness/results/charge.h"

enum {
	PAIRS = REQUIREMENT_COUNT * REQUIREMENT_COUNT,
};

enum fault_class fault_class_of(enum verdict verdict)
{
	return verdict_is_fatal(verdict)	? CLASS_FATAL
	       : verdict == VERDICT_UNSUPPORTED ? CLASS_REFUSAL
	       : verdict == VERDICT_DOUBT	? CLASS_DOUBT
						: CLASS_ANSWER;
}

/* The steps that are compared: one unwinder's on one target, for one register or the whole frame.
 */
struct field {
	const char *unwinder;
	const struct arch *arch;
	int reg;
	unsigned layouts;  /* a bit for each; a sample counts once in each */
	GPtrArray *passed; /* struct step_count */
	GPtrArray *open;   /* the struct charge that are not yet made */
};

/* One feature, or two together. A pair is FIRST * REQUIREMENT_COUNT + SECOND, with FIRST <= SECOND.
 */
static struct features candidate_features(unsigned candidate)
{
	return features_or(features_of(candidate / REQUIREMENT_COUNT),
			   features_of(candidate % REQUIREMENT_COUNT));
}

static void count_candidates(uint64_t *counts, const struct features *features, uint64_t count,
			     bool pairs)
{
	features_each (first, features) {
		for (int second = first; second >= 0;
		     second = pairs ? features_next(features, second + 1) : -1)
			counts[first * REQUIREMENT_COUNT + second] += count;
	}
}

/* A feature explains faults if so great a share of the steps that have it fail, and so many. */
struct stage {
	double share;
	unsigned least;
	bool pairs, only_convicted;
};

struct court {
	GPtrArray *fields;
	struct features convicted;
	uint64_t passes_anywhere[REQUIREMENT_COUNT];
	uint64_t passes[PAIRS], faults[PAIRS]; /* of the field at hand */
	uint64_t explained[PAIRS];	       /* over all fields */
};

static bool explains(const struct stage *stage, const struct field *field, uint64_t faults,
		     uint64_t passes)
{
	return faults > (uint64_t)(stage->least - 1) * __builtin_popcount(field->layouts) &&
	       (double)faults >= stage->share * (double)(faults + passes);
}

static void weigh_field(struct court *court, const struct field *field, const struct stage *stage)
{
	const unsigned stride = stage->pairs ? 1 : REQUIREMENT_COUNT + 1;

	for (guint i = 0; i < field->passed->len; i++) {
		const struct step_count *steps = field->passed->pdata[i];

		count_candidates(court->passes, &steps->features, steps->count, stage->pairs);
	}
	for (guint i = 0; i < field->open->len; i++) {
		const struct fault_count *faults = ((struct charge *)field->open->pdata[i])->faults;

		count_candidates(court->faults, &faults->features, faults->finding.count,
				 stage->pairs);
	}
	for (unsigned candidate = 0; candidate < PAIRS; candidate += stride) {
		if (explains(stage, field, court->faults[candidate], court->passes[candidate]))
			court->explained[candidate] += court->faults[candidate];
		court->faults[candidate] = court->passes[candidate] = 0;
	}
}

/* The faults that it explains count for less the more often it is met in other registers and
 * places. */
static double merit_of(const struct court *court, unsigned candidate)
{
	const double explained = (double)court->explained[candidate];
	const uint64_t first = court->passes_anywhere[candidate / REQUIREMENT_COUNT],
		       second = court->passes_anywhere[candidate % REQUIREMENT_COUNT];

	return explained * explained / (explained + (double)(first + second) / 2);
}

/* PAIRS if there is none. */
static unsigned best_candidate(struct court *court, const struct stage *stage)
{
	unsigned best = PAIRS;

	memset(court->explained, 0, sizeof(court->explained));
	for (guint i = 0; i < court->fields->len; i++) {
		if (((struct field *)court->fields->pdata[i])->open->len)
			weigh_field(court, court->fields->pdata[i], stage);
	}
	for (unsigned candidate = 0; candidate < PAIRS; candidate++) {
		if (!court->explained[candidate] ||
		    (stage->only_convicted &&
		     !features_has(&court->convicted, candidate % REQUIREMENT_COUNT)))
			continue;
		if (best == PAIRS || merit_of(court, candidate) > merit_of(court, best))
			best = candidate;
	}
	return best;
}

static void charge_field(struct field *field, const struct stage *stage, struct features to)
{
	uint64_t faults = 0, passes = 0;

	for (guint i = 0; i < field->open->len; i++) {
		const struct fault_count *count = ((struct charge *)field->open->pdata[i])->faults;

		faults += features_within(&to, &count->features) ? count->finding.count : 0;
	}
	for (guint i = 0; faults && i < field->passed->len; i++) {
		const struct step_count *steps = field->passed->pdata[i];

		passes += features_within(&to, &steps->features) ? steps->count : 0;
	}
	for (guint i = field->open->len; explains(stage, field, faults, passes) && i-- > 0;) {
		struct charge *charge = field->open->pdata[i];

		if (features_within(&to, &charge->faults->features)) {
			charge->to = to;
			g_ptr_array_remove_index_fast(field->open, i);
		}
	}
}

static void hold_court(struct court *court)
{
	/* The surest first. The passes that these allow for are values that were right by chance.
	 */
	static const struct stage stages[] = {
		{.share = 0.9, .least = 1},
		/* It has been found to fail in another register, or on another target. */
		{.share = 0.1, .least = 1, .only_convicted = true},
		/* Among the hundreds of pairs of one step's features, one fits any two faults. */
		{.share = 0.9, .least = 3, .pairs = true},
		{.share = 0.5, .least = 2},
		/* A register that is taken from a wrong place is right whenever both hold 0. */
		{.share = 0.1, .least = 50},
		{.share = 0.02, .least = 10, .only_convicted = true},
	};

	for (const struct stage *stage = stages; stage < stages + ARRAY_LEN(stages); stage++) {
		for (unsigned best; (best = best_candidate(court, stage)) != PAIRS;) {
			for (guint i = 0; i < court->fields->len; i++)
				charge_field(court->fields->pdata[i], stage,
					     candidate_features(best));
			court->convicted = features_or(court->convicted, candidate_features(best));
		}
	}
}

static void field_destroy(void *field)
{
	g_ptr_array_unref(((struct field *)field)->passed);
	g_ptr_array_unref(((struct field *)field)->open);
	g_free(field);
}

static struct field *field_of(GPtrArray *fields, const struct results *results,
			      const struct charge *charge)
{
	const struct cell *cell = &charge->faults->finding.cell;
	struct field wanted = {.unwinder = cell->unwinder,
			       .arch = cell->arch,
			       .reg = charge->reg == REG_SP ? REG_PC : charge->reg};

	for (guint i = fields->len; i-- > 0;) {
		struct field *field = fields->pdata[i];

		if (field->reg == wanted.reg && field->arch == wanted.arch &&
		    field->unwinder == wanted.unwinder)
			return field;
	}
	wanted.passed = g_ptr_array_new();
	wanted.open = g_ptr_array_new();
	for (guint i = 0; i < results->steps->len; i++) {
		struct step_count *steps = results->steps->pdata[i];

		if (steps->fate == STEPS_PASSED && steps->unwinder == wanted.unwinder &&
		    steps->arch == wanted.arch && regset_has(steps->regs, wanted.reg))
			g_ptr_array_add(wanted.passed, steps);
	}
	g_ptr_array_add(fields, g_memdup2(&wanted, sizeof(wanted)));
	return fields->pdata[fields->len - 1];
}

static const char *subject_of(const struct results *results, const char *unwinder)
{
	return results_unwinder(results, results_unwinder_index(results, unwinder))->subject;
}

static void charge_subject(GArray *charges, const struct results *results, const char *subject,
			   enum fault_class class)
{
	g_autofree struct court *court = g_new0(struct court, 1);
	g_autoptr(GPtrArray) fields = court->fields = g_ptr_array_new_with_free_func(field_destroy);

	for (guint i = 0; i < charges->len; i++) {
		struct charge *charge = &g_array_index(charges, struct charge, i);
		const struct finding *finding = &charge->faults->finding;

		if (charge->faults->charged || fault_class_of(finding->verdict) != class ||
		    subject_of(results, finding->cell.unwinder) != subject)
			continue;
		struct field *field = field_of(fields, results, charge);

		g_ptr_array_add(field->open, charge);
		field->layouts |= 1U << finding->cell.layout;
	}
	for (guint i = 0; fields->len && i < results->steps->len; i++) {
		const struct step_count *steps = results->steps->pdata[i];

		if (steps->fate != STEPS_PASSED || !regset_has(steps->regs, REG_PC) ||
		    subject_of(results, steps->unwinder) != subject)
			continue;
		features_each (id, &steps->features)
			court->passes_anywhere[id] += steps->count;
	}
	if (fields->len)
		hold_court(court);
}

GArray *charges_of(const struct results *results)
{
	GArray *charges = g_array_new(FALSE, FALSE, sizeof(struct charge));
	g_autoptr(GHashTable) subjects = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < results->faults->len; i++) {
		const struct fault_count *faults = results->faults->pdata[i];

		regset_each (reg, faults->regs)
			g_array_append_vals(
				charges,
				&(struct charge){.faults = faults,
						 .reg = reg,
						 .to = faults->charged ? faults->features
								       : (struct features){{0}}},
				1);
	}
	for (guint i = 0; i < results->unwinders->len; i++) {
		const char *subject = results_unwinder(results, i)->subject;

		if (!g_hash_table_add(subjects, (char *)subject))
			continue;
		for (enum fault_class class = 0; class < FAULT_CLASSES; class ++)
			charge_subject(charges, results, subject, class);
	}
	return charges;
}
