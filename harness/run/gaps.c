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
	GPtrArray *notes; /* each a GPtrArray of the gaps of one step */
	GPtrArray *note;  /* of the step at hand; NULL while it has no gap */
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
		.notes = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
		.gaps = g_hash_table_new_full(gap_hash, gap_equal, g_free, NULL)};
	return collector;
}

void gap_collector_destroy(struct gap_collector *collector)
{
	if (!collector)
		return;
	g_hash_table_unref(collector->gaps);
	g_ptr_array_unref(collector->notes);
	g_free(collector);
}

static void count_once(struct counted_gap *counted, const struct sample *sample)
{
	counted->gap.count += counted->last_sample != sample->number;
	counted->last_sample = sample->number;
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
	count_once(counted, sample);
	if (!collector->note)
		g_ptr_array_add(collector->notes, collector->note = g_ptr_array_new());
	g_ptr_array_add(collector->note, counted);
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
static bool see(void *context, const struct stepper *stepper, const struct step *step,
		const void **note)
{
	struct gap_collector *collector = context;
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
	*note = g_steal_pointer(&collector->note);
	return !has_other;
}

static void see_again(const void *note, const struct sample *sample)
{
	const GPtrArray *gaps = note;

	for (guint i = 0; i < gaps->len; i++)
		count_once(gaps->pdata[i], sample);
}

struct step_observer gap_collector_observer(struct gap_collector *collector)
{
	return (struct step_observer){.context = collector, .see = see, .see_again = see_again};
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
