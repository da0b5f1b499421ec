#include "harness/results/hints.h"

enum {
	MOST_HINTS = 3, /* of each kind */
	ENRICHMENT = 4, /* a feature is named if it is so many times more usual in faults than in
			   passes */
};

struct hint {
	const char *name;
	double weight;
};

static int heavier_first(const void *left, const void *right)
{
	const struct hint *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight) ?: strcmp(a->name, b->name);
}

static void append_hints(GString *text, const char *lead, GArray *hints)
{
	g_array_sort(hints, heavier_first);
	for (guint i = 0; i < MIN(hints->len, MOST_HINTS); i++)
		g_string_append_printf(text, "%s%s", i ? ", " : lead,
				       g_array_index(hints, struct hint, i).name);
	if (hints->len > MOST_HINTS)
		g_string_append_printf(text, " and %u more", hints->len - MOST_HINTS);
}

static void append_places(GString *text, const GPtrArray *records)
{
	g_autoptr(GArray) hints = g_array_new(FALSE, FALSE, sizeof(struct hint));
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* to its index plus 1 */

	for (guint i = 0; i < records->len; i++) {
		const struct fault_count *faults = records->pdata[i];
		const char *name = faults->function ?: faults->module ?: "?";

		if (!g_hash_table_contains(places, name)) {
			g_array_append_vals(hints, &(struct hint){.name = name}, 1);
			g_hash_table_insert(places, (char *)name, GUINT_TO_POINTER(hints->len));
		}
		g_array_index(hints, struct hint,
			      GPOINTER_TO_UINT(g_hash_table_lookup(places, name)) - 1)
			.weight += (double)faults->finding.count;
	}
	append_hints(text, "in ", hints);
}

/* The last of COUNTS is of all steps. */
static void count_features(double *counts, const struct features *features, uint64_t count)
{
	features_each (id, features)
		counts[id] += (double)count;
	counts[REQUIREMENT_COUNT] += (double)count;
}

static bool has_place(const GPtrArray *records, const struct step_count *steps)
{
	for (guint i = 0; i < records->len; i++) {
		const struct cell *cell = &((struct fault_count *)records->pdata[i])->finding.cell;

		if (cell->unwinder == steps->unwinder && cell->arch == steps->arch)
			return true;
	}
	return false;
}

static void append_features(GString *text, const GPtrArray *records, const GPtrArray *all_steps)
{
	g_autoptr(GArray) hints = g_array_new(FALSE, FALSE, sizeof(struct hint));
	double faults[REQUIREMENT_COUNT + 1] = {0}, passes[REQUIREMENT_COUNT + 1] = {0};

	for (guint i = 0; i < records->len; i++) {
		const struct fault_count *record = records->pdata[i];

		count_features(faults, &record->features, record->finding.count);
	}
	for (guint i = 0; i < all_steps->len; i++) {
		const struct step_count *steps = all_steps->pdata[i];

		if (steps->fate == STEPS_PASSED && regset_has(steps->regs, REG_PC) &&
		    has_place(records, steps))
			count_features(passes, &steps->features, steps->count);
	}
	for (int id = 0; passes[REQUIREMENT_COUNT] && id < REQUIREMENT_COUNT; id++) {
		const double in_faults = faults[id] / faults[REQUIREMENT_COUNT],
			     in_passes = passes[id] / passes[REQUIREMENT_COUNT];

		if (in_faults >= 0.5 && in_faults >= ENRICHMENT * in_passes)
			g_array_append_vals(
				hints, &(struct hint){requirements[id].name, in_faults - in_passes},
				1);
	}
	append_hints(text, "; mostly in steps with ", hints);
}

char *hints_text(const GPtrArray *records, const struct results *results)
{
	GString *text = g_string_new(NULL);

	append_places(text, records);
	append_features(text, records, results->steps);
	return g_string_free(text, FALSE);
}
