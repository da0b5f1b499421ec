#include "harness/scoring/gaps.h"

#include "harness/checker/faults.h"

struct counted_gap {
	struct cfi_gap gap;
	uint64_t last_sample;
};

struct gap_collector {
	const struct arch *arch;
	const char *recording;
	GHashTable *gaps; /* a set of struct counted_gap, whose names are not yet interned */
};

static guint gap_hash(const void *data)
{
	const struct cfi_gap *gap = data;

	return g_direct_hash(gap->function) + (guint)gap->reg;
}

static gboolean gap_equal(const void *left, const void *right)
{
	const struct cfi_gap *a = left, *b = right;

	return a->module == b->module && a->function == b->function && a->evidence == b->evidence &&
	       a->reg == b->reg && a->table == b->table;
}

struct gap_collector *gap_collector_create(const struct arch *arch, const char *recording)
{
	struct gap_collector *collector = g_new(struct gap_collector, 1);

	*collector = (struct gap_collector){
		.arch = arch,
		.recording = recording,
		.gaps = g_hash_table_new_full(gap_hash, gap_equal, g_free, NULL)};
	return collector;
}

void gap_collector_destroy(struct gap_collector *collector)
{
	if (collector)
		g_hash_table_unref(collector->gaps);
	g_free(collector);
}

static void count_gap(struct gap_collector *collector, const struct sample *sample,
		      const struct step *step, enum evidence_kind evidence, int reg)
{
	const struct mapping *mapping = step->mapping;
	const struct cfi_gap gap = {
		.arch = collector->arch,
		.evidence = evidence,
		.table = step->table,
		.module = !mapping	    ? "?"
			  : mapping->module ? module_base_name(mapping->module)
					    : mapping->name,
		.function = space_function(sample->space, frame_own_pc(sample->frames[step->frame]),
					   NULL),
		.reg = reg,
		.example = {collector->recording, sample->number},
	};
	struct counted_gap *counted = g_hash_table_lookup(collector->gaps, &gap);

	if (!counted) {
		counted = g_memdup2(&(struct counted_gap){gap, UINT64_MAX}, sizeof(*counted));
		g_hash_table_add(collector->gaps, counted);
	}
	counted->gap.count += counted->last_sample != sample->number;
	counted->last_sample = sample->number;
}

static void count_gaps(struct gap_collector *collector, const struct stepper *stepper,
		       const struct step *step)
{
	const struct sample *sample = stepper->sample;
	const struct row_faults faults = row_faults_of(stepper, step, REGSET_ALL);
	const struct regset missing = regset_or(faults.undefined, faults.borrowed);

	if (faults.judged && step->status != ROW_FOUND)
		count_gap(collector, sample, step,
			  step->status == ROW_DAMAGED ? EVIDENCE_BAD_CFI
			  : step->unreadable	      ? EVIDENCE_UNREADABLE
						      : EVIDENCE_NO_CFI,
			  -1);
	regset_each (reg, faults.wrong)
		count_gap(collector, sample, step, EVIDENCE_BAD_CFI, reg);
	regset_each (reg, missing)
		count_gap(collector, sample, step, EVIDENCE_NO_CFI, reg);
}

/* Every table counts, whichever of them the unwinder at hand reads. */
void gap_collector_observe(void *collector, const struct stepper *stepper, const struct step *step)
{
	struct step aside;
	bool has_other = false;

	tables_each (kind, ALL_TABLES) {
		if (stepper_aside(stepper, kind, &aside)) {
			count_gaps(collector, stepper, &aside);
			has_other = true;
		}
	}
	if (step->table || !has_other)
		count_gaps(collector, stepper, step);
}

void gap_collector_report(const struct gap_collector *collector, struct results *results)
{
	GHashTableIter iter;
	struct counted_gap *counted;

	for (g_hash_table_iter_init(&iter, collector->gaps);
	     g_hash_table_iter_next(&iter, (void **)&counted, NULL);) {
		struct cfi_gap gap = counted->gap;

		gap.module = g_intern_string(gap.module);
		gap.function = g_intern_string(gap.function);
		gap.table = g_intern_string(gap.table);
		results_add_gap(results, &gap);
	}
}
