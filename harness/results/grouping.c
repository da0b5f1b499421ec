#include "harness/results/grouping.h"

struct grouping {
	const struct results *results;
	GHashTable *irregular; /* a set of group_of() */
	GHashTable *roots;     /* by root_key(), the id of the bug that such cases fail by */
};

static bool is_irregular(const struct example *example)
{
	return example->repeat >= REPEAT_AFTER_OTHERS;
}

static char *group_of(const struct fault_count *faults)
{
	const struct cell *cell = &faults->finding.cell;

	return g_strdup_printf("%s %s %d", cell->unwinder, cell->arch->name,
			       symptom_of(faults->finding.verdict));
}

/* Only a few unexplained faults of each kind were asked again. The rest go with those. */
static GHashTable *irregular_groups(const struct results *results)
{
	GHashTable *groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (int pass = 0; pass < 2; pass++) {
		for (guint i = 0; i < results->faults->len; i++) {
			const struct fault_count *faults = results->faults->pdata[i];
			const struct example *example = &faults->finding.example;
			g_autofree char *group = fault_is_unexplained(faults) && example->repeat
							 ? group_of(faults)
							 : NULL;

			if (group && !pass && is_irregular(example))
				g_hash_table_add(groups, g_steal_pointer(&group));
			else if (group && pass && !is_irregular(example))
				g_hash_table_remove(groups, group);
		}
	}
	return groups;
}

static bool is_of_irregular(const struct grouping *g, const struct fault_count *faults)
{
	g_autofree char *group = group_of(faults);

	return fault_is_unexplained(faults) && (is_irregular(&faults->finding.example) ||
						g_hash_table_contains(g->irregular, group));
}

/* NULL for a fault that is known, or that neither leaks nor makes an answer differ. */
static char *root_key(const struct finding *finding)
{
	const enum symptom symptom = symptom_of(finding->verdict);
	const bool differs = (symptom >= SYMPTOM_FRAME && symptom <= SYMPTOM_LOST_REGISTER) ||
			     finding->verdict == VERDICT_CHANGED_ANSWER ||
			     finding->verdict == VERDICT_REGRESSED;

	return finding->expectation || !(differs || finding->verdict == VERDICT_LEAK)
		       ? NULL
		       : g_strdup_printf("%s %s %d", finding->cell.unwinder,
					 finding->cell.arch->name, differs);
}

/*
 * Cases and pins compare one answer with another, so all fail where answers do not repeat. And what
 * leaks on a whole sample leaks in every case that counts the heap.
 */
static void find_roots(struct grouping *g)
{
	for (guint i = 0; i < g->results->faults->len; i++) {
		const struct fault_count *faults = g->results->faults->pdata[i];
		const bool leaks = strcmp(faults->finding.cell.setting->name, "leak-whole") == 0 &&
				   faults->finding.verdict == VERDICT_LEAK;
		char *key = leaks || is_of_irregular(g, faults) ? root_key(&faults->finding) : NULL;

		if (key)
			g_hash_table_insert(g->roots, key,
					    leaks ? fault_bug_id(faults) : g_strdup(IRREGULAR_BUG));
	}
}

struct grouping *grouping_create(const struct results *results)
{
	struct grouping *g = g_new(struct grouping, 1);

	*g = (struct grouping){results, irregular_groups(results),
			       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
	find_roots(g);
	return g;
}

void grouping_destroy(struct grouping *g)
{
	if (!g)
		return;
	g_hash_table_unref(g->irregular);
	g_hash_table_unref(g->roots);
	g_free(g);
}

/* A new bug that loses frames takes extras with it, also in samples that it does not fail. */
static const struct fault_count *cause_of_extras(const struct results *results,
						 const struct fault_count *extras)
{
	for (guint i = 0; i < results->faults->len; i++) {
		const struct fault_count *faults = results->faults->pdata[i];
		const struct finding *finding = &faults->finding;

		if (finding->cell.unwinder == extras->finding.cell.unwinder &&
		    finding->cell.setting == extras->finding.cell.setting &&
		    finding->cell.arch == extras->finding.cell.arch && finding->new_count &&
		    faults->charged && symptom_of(finding->verdict) == SYMPTOM_FRAME)
			return faults;
	}
	return extras;
}

char *grouping_bug_id(const struct grouping *g, const struct fault_count *faults)
{
	const struct finding *finding = &faults->finding;
	g_autofree char *key = finding->cell.setting->rule || finding->verdict == VERDICT_REGRESSED
				       ? root_key(finding)
				       : NULL;

	if (is_of_irregular(g, faults))
		return g_strdup(IRREGULAR_BUG);
	if (finding->verdict == VERDICT_REGRESSED)
		faults = cause_of_extras(g->results, faults);
	return g_strdup(key ? g_hash_table_lookup(g->roots, key) : NULL) ?: fault_bug_id(faults);
}
