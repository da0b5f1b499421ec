#include "harness/format/pool.h"

#include "harness/format/mirror.h"

enum {
	/* Up to these, a plain copy takes a few microseconds. */
	SMALL_STACK = 1 << 16,
	SMALL_DEPTH = 512,
};

struct sample_store {
	gatomicrefcount references; /* the pool's, and one sample's */
	uint32_t tid;
	struct mirror stacks[FCR_MAX_SEGMENTS];
	size_t current[FCR_MAX_SEGMENTS]; /* bytes below each top that are up to date */
	struct true_frame *callers;	  /* those that `frames` lists, at its end */
	const struct true_frame **frames;
	size_t frame_capacity;
};

void sample_store_unref(struct sample_store *store)
{
	if (!store || !g_atomic_ref_count_dec(&store->references))
		return;
	for (size_t i = 0; i < FCR_MAX_SEGMENTS; i++)
		mirror_deinit(&store->stacks[i]);
	true_frame_unref(store->callers);
	g_free(store->frames);
	g_free(store);
}

void sample_pool_deinit(struct sample_pool *pool)
{
	for (size_t i = 0; i < POOL_STORES; i++)
		g_clear_pointer(&pool->stores[i], sample_store_unref);
}

void sample_pool_note_change(struct sample_pool *pool, uint32_t tid, size_t segment,
			     size_t unchanged)
{
	for (size_t i = 0; i < POOL_STORES; i++) {
		struct sample_store *store = pool->stores[i];

		if (store && store->tid == tid)
			store->current[segment] = MIN(store->current[segment], unchanged);
	}
}

static struct sample_store *take_store(struct sample_pool *pool, uint32_t tid)
{
	struct sample_store *store = NULL;

	for (size_t i = 0; i < POOL_STORES && !store; i++) {
		struct sample_store *old = pool->stores[i];

		if (old && old->tid == tid && g_atomic_ref_count_compare(&old->references, 1))
			store = old;
	}
	if (!store) {
		struct sample_store **slot = &pool->stores[pool->next_victim++ % POOL_STORES];

		sample_store_unref(*slot);
		store = *slot = g_new0(struct sample_store, 1);
		store->tid = tid;
		g_atomic_ref_count_init(&store->references);
	}
	g_atomic_ref_count_inc(&store->references);
	return store;
}

static void list_frames(struct sample_store *store, struct sample *sample)
{
	size_t listed = true_frame_depth(store->callers);
	size_t depth = true_frame_depth(sample->sampled.caller);

	sample->frame_count = depth + 1;
	if (sample->frame_count > store->frame_capacity) {
		store->frame_capacity = 2 * sample->frame_count;
		store->frames =
			g_renew(const struct true_frame *, store->frames, store->frame_capacity);
		listed = 0;
	}
	const struct true_frame **at = store->frames + store->frame_capacity - sample->frame_count;

	sample->frames = at;
	*at++ = &sample->sampled;
	for (const struct true_frame *frame = sample->sampled.caller;
	     frame && (depth > listed || *at != frame); frame = frame->caller, depth--)
		*at++ = frame;
	true_frame_unref(store->callers);
	store->callers = true_frame_ref(sample->sampled.caller);
}

struct sample *sample_pool_create(struct sample_pool *pool, const struct sample *draft)
{
	size_t stack_size = 0;

	for (size_t i = 0; i < draft->segment_count; i++)
		stack_size += draft->segments[i].size;
	if (stack_size <= SMALL_STACK && true_frame_depth(draft->sampled.caller) <= SMALL_DEPTH)
		return sample_create(draft);
	struct sample *sample = g_memdup2(draft, sizeof(*draft));
	struct sample_store *store = sample->store = take_store(pool, draft->tid);

	space_ref(sample->space);
	true_frame_ref(sample->sampled.caller);
	list_frames(store, sample);
	for (size_t i = 0; i < draft->segment_count; i++) {
		const struct segment *segment = &draft->segments[i];
		const uint64_t top = segment->address + segment->size;

		if (store->stacks[i].top != top)
			store->current[i] = 0;
		uint8_t *bytes = mirror_window(&store->stacks[i], top, segment->size);

		if (segment->size > store->current[i]) {
			memcpy(bytes, segment->bytes, segment->size - store->current[i]);
			store->current[i] = segment->size;
		}
		sample->segments[i].bytes = bytes;
	}
	return sample;
}
