#include "generators/recorder/truth/abandoned.h"

#include "generators/recorder/truth/resampling.h"

struct sample_range {
	uint32_t tid;
	uint64_t entered, settled, end; /* the function's entry; its latest call or return */
};

struct switcher {
	uint64_t entry_pc; /* the key */
	bool from_entry;
	GArray *abandoned; /* struct sample_range; NULL once the function has switched */
};

static void switcher_destroy(void *data)
{
	g_clear_pointer(&((struct switcher *)data)->abandoned, g_array_unref);
	g_free(data);
}

GHashTable *abandoned_table_create(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, switcher_destroy, NULL);
}

/* For the function that returns to FRAME. The caller holds the lock. */
static struct switcher *switcher_of(struct shadow_context *context,
				    const struct shadow_frame *frame)
{
	while (frame->caller && frame->jump && frame->recorded.conjecture == UNLIKELY)
		frame = frame->caller;
	struct switcher *switcher = g_hash_table_lookup(context->switchers, &frame->callee_pc);

	if (!switcher) {
		switcher = g_new0(struct switcher, 1);
		switcher->entry_pc = frame->callee_pc;
		switcher->abandoned = g_array_new(FALSE, FALSE, sizeof(struct sample_range));
		g_hash_table_add(context->switchers, switcher);
	}
	return switcher;
}

static void amend(struct shadow_context *context, const struct switcher *switcher,
		  const struct sample_range *range)
{
	const uint64_t first =
		switcher->from_entry ? MIN(range->entered, range->settled) : range->settled;

	if (first >= range->end)
		return;
	encoder_amend_range(context->encoder, range->tid, first, range->end, TRUTH_SWITCHING);
	resampling_note_voided(context, range->tid, first, range->end, NULL);
}

void abandoned_note_switch(struct shadow *shadow, bool from_entry)
{
	struct shadow_context *context = shadow->context;

	if (!shadow->strand.depth)
		return;
	g_mutex_lock(&context->lock);
	struct switcher *switcher = switcher_of(context, strand_innermost(&shadow->strand));

	switcher->from_entry |= from_entry;
	for (guint i = 0; switcher->abandoned && i < switcher->abandoned->len; i++)
		amend(context, switcher,
		      &g_array_index(switcher->abandoned, struct sample_range, i));
	g_clear_pointer(&switcher->abandoned, g_array_unref);
	g_mutex_unlock(&context->lock);
}

static void note_abandoned(struct shadow *shadow, const struct shadow_frame *frame,
			   uint64_t settled)
{
	struct shadow_context *context = shadow->context;
	const struct sample_range range = {.tid = shadow->tid,
					   .entered = frame->entered_at,
					   .settled = settled,
					   .end = shadow->next_sample};

	if (MIN(range.entered, range.settled) >= range.end)
		return;
	g_mutex_lock(&context->lock);
	struct switcher *switcher = switcher_of(context, frame);

	if (switcher->abandoned)
		g_array_append_val(switcher->abandoned, range);
	else
		amend(context, switcher, &range);
	g_mutex_unlock(&context->lock);
}

void abandoned_note_dropped(struct shadow *shadow, size_t depth)
{
	for (const struct shadow_frame *frame = frame_boundary(strand_innermost(&shadow->strand));
	     frame && frame->index >= depth; frame = frame->boundary) {
		if (!frame->recorded.interrupted || !frame->caller)
			continue;
		note_abandoned(shadow, frame->caller, frame->interruption.settled);
		/* The signal may have come in a helper that the switching function had called. */
		for (const struct shadow_frame *outer = frame->caller->caller;
		     outer && outer->index >= depth && !outer->recorded.interrupted;
		     outer = outer->caller)
			note_abandoned(shadow, outer, shadow->next_sample);
	}
}
