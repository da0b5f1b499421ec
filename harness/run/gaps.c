#include "harness/run/gaps.h"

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
	       a->reg == b->reg;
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
		collector->arch,
		evidence,
		!mapping	  ? "?"
		: mapping->module ? module_base_name(mapping->module)
				  : mapping->name,
		space_function(sample->space, frame_own_pc(sample->frames[step->frame]), NULL),
		reg,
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

void gap_collector_observe(void *collector, const struct stepper *stepper, const struct step *step)
{
	const struct sample *sample = stepper->sample;
	const struct row_faults faults = row_faults_of(stepper, step, REGSET_ALL);
	const struct regset missing = regset_or(faults.undefined, faults.borrowed);

	if (faults.judged && step->status != ROW_FOUND)
		count_gap(collector, sample, step,
			  step->status == ROW_ABSENT ? EVIDENCE_NO_CFI : EVIDENCE_BAD_CFI, -1);
	regset_each (reg, faults.wrong)
		count_gap(collector, sample, step, EVIDENCE_BAD_CFI, reg);
	regset_each (reg, missing)
		count_gap(collector, sample, step, EVIDENCE_NO_CFI, reg);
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
		results_add_gap(results, &gap);
	}
}
