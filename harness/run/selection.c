#include "harness/run/selection.h"

static uint64_t count_samples(const GPtrArray *recordings)
{
	uint64_t total = 0;

	for (guint i = 0; i < recordings->len; i++)
		total += ((struct recording *)recordings->pdata[i])->sample_count;
	return total;
}

bool selection_limits(const struct selection *selection, const GPtrArray *recordings)
{
	return selection->limit && selection->limit < count_samples(recordings);
}

bool slice_has(const struct slice *slice, uint64_t number)
{
	const uint64_t offset = number - slice->first;

	return slice->chosen[offset / 8] >> offset % 8 & 1;
}

/* SplitMix64's output for one position of its sequence. */
static uint64_t random_at(uint64_t seed, uint64_t position)
{
	uint64_t value = seed + (position + 1) * 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

bool selection_thins_to(const struct selection *selection, const struct recording *recording,
			uint64_t number)
{
	/* The count makes recordings differ, and holds in every shard. */
	return random_at(selection->seed + recording->sample_count, number) % THINNING == 0;
}

/* The run is cut into `limit` equal stretches and one sample is drawn from each, so that every
 * target and recording gets its share. */
static uint64_t draw(const struct selection *selection, uint64_t total, uint64_t stretch)
{
	const uint64_t limit = selection->limit, length = total / limit, rest = total % limit;
	const uint64_t start = stretch * length + stretch * rest / limit;
	const uint64_t end = (stretch + 1) * length + (stretch + 1) * rest / limit;

	return start + random_at(selection->seed, stretch) % (end - start);
}

static void choose(GArray *slices, const struct recording *recording, uint64_t number)
{
	const uint64_t offset = number % SLICE_SAMPLES;
	struct slice *slice =
		slices->len ? &g_array_index(slices, struct slice, slices->len - 1) : NULL;

	if (!slice || slice->recording != recording || slice->first != number - offset) {
		g_array_append_vals(slices, &(struct slice){recording, number - offset}, 1);
		slice = &g_array_index(slices, struct slice, slices->len - 1);
	}
	slice->chosen[offset / 8] |= 1U << offset % 8;
	slice->count++;
}

static int larger_first(const void *left, const void *right)
{
	return (int)(*(struct slice *const *)right)->count -
	       (int)(*(struct slice *const *)left)->count;
}

/* Each slice, largest first, goes to the shard that has the fewest samples so far. */
static void deal(GArray *slices, unsigned shard_count)
{
	g_autoptr(GPtrArray) order = g_ptr_array_new();
	g_autofree uint64_t *loads = g_new0(uint64_t, shard_count);

	for (guint i = 0; i < slices->len; i++)
		g_ptr_array_add(order, &g_array_index(slices, struct slice, i));
	g_ptr_array_sort(order, larger_first); /* stable */
	for (guint i = 0; i < order->len; i++) {
		struct slice *slice = order->pdata[i];
		unsigned lightest = 0;

		for (unsigned shard = 1; shard < shard_count; shard++) {
			if (loads[shard] < loads[lightest])
				lightest = shard;
		}
		loads[lightest] += slice->count;
		slice->shard = lightest + 1;
	}
}

static void keep_shard(GArray *slices, unsigned shard)
{
	guint kept = 0;

	for (guint i = 0; i < slices->len; i++) {
		const struct slice slice = g_array_index(slices, struct slice, i);

		if (slice.shard == shard)
			g_array_index(slices, struct slice, kept++) = slice;
	}
	g_array_set_size(slices, kept);
}

GArray *selection_slices(const struct selection *selection, const GPtrArray *recordings)
{
	GArray *slices = g_array_new(FALSE, FALSE, sizeof(struct slice));
	const bool limited = selection_limits(selection, recordings);
	const uint64_t total = count_samples(recordings);
	uint64_t before = 0;
	guint index = 0;

	for (uint64_t i = 0; i < (limited ? selection->limit : total); i++) {
		const uint64_t position = limited ? draw(selection, total, i) : i;
		const struct recording *recording = recordings->pdata[index];

		while (position - before >= recording->sample_count) {
			before += recording->sample_count;
			recording = recordings->pdata[++index];
		}
		choose(slices, recording, position - before);
	}
	if (selection->shard_count) {
		deal(slices, selection->shard_count);
		keep_shard(slices, selection->shard);
	}
	return slices;
}
