#include "generators/recorder/truth/resampling.h"

enum {
	/* Repeats that nothing speaks for: this many, and one for each so many samples. */
	FREE_REPEATS = 32,
	SAMPLES_FOR_A_REPEAT = 1000,
	/* Of one instruction: at once, since the function that switched can also return; in all. */
	PROMPT_REPEATS = 4,
	MAX_REPEATS = 16,
	/* How far inside a routine that switches its helpers may run. */
	HELPER_DEPTH = 8,
};

struct first_sample {
	uint64_t number;
	uint32_t tid;
	struct site *site;  /* NULL once the sample is voided */
	struct site *entry; /* of the running function, or NULL */
};

struct resampling {
	GArray *firsts;	     /* struct first_sample, by their number */
	GHashTable *waiting; /* a GPtrArray of sites for each function's entry */
	uint64_t repeats;
};

struct resampling *resampling_create(void)
{
	struct resampling *resampling = g_new0(struct resampling, 1);

	resampling->firsts = g_array_new(FALSE, FALSE, sizeof(struct first_sample));
	resampling->waiting =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	return resampling;
}

void resampling_destroy(struct resampling *resampling)
{
	g_array_unref(resampling->firsts);
	g_hash_table_unref(resampling->waiting);
	g_free(resampling);
}

void resampling_note_first(struct shadow *shadow, struct site *site)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);
	const struct first_sample first = {.number = shadow->next_sample - 1,
					   .tid = shadow->tid,
					   .site = site,
					   .entry = frame ? frame->callee : NULL};

	g_array_append_val(shadow->context->resampling->firsts, first);
}

static void sample_again(struct shadow_context *context, struct site *site)
{
	site->sampled = false;
	site->repeats++;
	context->generation++;
}

static void wait_for_return(struct resampling *resampling, const struct first_sample *first)
{
	GPtrArray *sites = g_hash_table_lookup(resampling->waiting, first->entry);

	if (!sites)
		g_hash_table_insert(resampling->waiting, first->entry, sites = g_ptr_array_new());
	g_ptr_array_add(sites, first->site);
	first->entry->has_voided_code = true;
}

static guint index_of(const GArray *firsts, uint64_t number)
{
	guint low = 0;

	for (guint high = firsts->len; low < high;) {
		const guint middle = low + (high - low) / 2;

		if (g_array_index(firsts, struct first_sample, middle).number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void resampling_note_voided(struct shadow_context *context, uint32_t tid, uint64_t first,
			    uint64_t end, struct site *cause)
{
	struct resampling *resampling = context->resampling;
	const guint from = index_of(resampling->firsts, first);
	const guint to = index_of(resampling->firsts, end);
	const bool is_cheap =
		resampling->repeats + (to - from) <=
		FREE_REPEATS + encoder_sample_count(context->encoder) / SAMPLES_FOR_A_REPEAT;

	if (cause)
		cause->has_switched = true;
	for (guint i = from; i < to; i++) {
		struct first_sample *voided =
			&g_array_index(resampling->firsts, struct first_sample, i);

		if (voided->tid != tid || !voided->site || voided->site->repeats >= MAX_REPEATS)
			continue;
		if (cause && cause->has_returned && voided->site->repeats < PROMPT_REPEATS) {
			sample_again(context, voided->site);
		} else if (is_cheap) {
			resampling->repeats++;
			sample_again(context, voided->site);
		} else if (voided->entry) {
			wait_for_return(resampling, voided);
		}
		voided->site = NULL;
	}
}

static bool is_inside_a_switch(const struct shadow_frame *frame)
{
	for (int i = 0; frame && i < HELPER_DEPTH; i++, frame = frame->caller) {
		if (frame->callee && frame->callee->has_switched && !frame->callee->has_returned)
			return true;
	}
	return false;
}

void resampling_note_return(struct shadow_context *context, const struct shadow_frame *frame)
{
	struct site *entry = frame->callee;

	entry->has_returned = true;
	if (!entry->has_voided_code || is_inside_a_switch(frame->caller))
		return;
	g_mutex_lock(&context->lock);
	const GPtrArray *sites = g_hash_table_lookup(context->resampling->waiting, entry);

	for (guint i = 0; sites && i < sites->len; i++)
		sample_again(context, sites->pdata[i]);
	g_hash_table_remove(context->resampling->waiting, entry);
	entry->has_voided_code = false;
	g_mutex_unlock(&context->lock);
}
