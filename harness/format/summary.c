#include "harness/format/summary.h"

#include <inttypes.h>

struct amended_range {
	uint64_t first, end;
	enum truth truth;
};

struct amended_frame {
	uint64_t id;
	struct regset violated;
};

/* No process has 2^40 frames. */
static uint64_t key_in(uint32_t process, uint64_t number)
{
	return (uint64_t)process << 40 ^ number;
}

bool record_may_be_skipped(uint64_t type, struct fc_error *err)
{
	return type >= RECORD_OPTIONAL ||
	       error_set(err, "it has a record of unknown type %" PRIu64 "; upgrade framecheck",
			 type);
}

bool record_malformed(uint64_t type, struct fc_error *err)
{
	return error_set(err, "a record of type %" PRIu64 " is malformed; record it again", type);
}

bool record_within(uint64_t count, int limit, const char *what, struct fc_error *err)
{
	return count <= (uint64_t)limit ||
	       error_set(err, "it has more than %d %s; record a smaller run", limit, what);
}

int summary_read_reg(const struct summary *summary, struct cursor *c)
{
	uint64_t entry = cursor_uleb(c);

	if (entry > summary->reg_count)
		cursor_fail(c);
	return entry && cursor_ok(c) ? summary->reg_index[entry - 1] : -1;
}

struct regset summary_read_regset(const struct summary *summary, struct cursor *c)
{
	struct regset set = {0};

	for (int index; (index = summary_read_reg(summary, c)) >= 0;)
		regset_add(&set, index);
	return set;
}

static bool read_target(struct summary *summary, struct cursor *c, struct fc_error *err)
{
	const char *name = cursor_string(c);

	summary->arch = arch_by_name(name);
	if (!summary->arch)
		return error_set(err, "unknown architecture '%s'; upgrade framecheck", name);
	summary->signature_mask = cursor_uleb(c);
	uint64_t count = cursor_uleb(c);

	if (count > MAX_REGS)
		return record_malformed(RECORD_TARGET, err);
	for (summary->reg_count = 0; summary->reg_count < count; summary->reg_count++) {
		uint64_t dwarf = cursor_uleb(c);
		int index = arch_reg_by_dwarf(summary->arch, (int64_t)dwarf);

		if (index < 0)
			return error_set(err, "unknown %s register %" PRIu64 "; upgrade framecheck",
					 name, dwarf);
		summary->reg_index[summary->reg_count] = index;
	}
	return true;
}

/* The index of the first of RANGES that ends after SAMPLE. */
static guint first_range_after(const GArray *ranges, uint64_t sample)
{
	guint low = 0;

	for (guint high = ranges->len; low < high;) {
		const guint middle = low + (high - low) / 2;

		if (g_array_index(ranges, struct amended_range, middle).end <= sample)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void overlay_range(GArray *ranges, struct amended_range range)
{
	const guint from = first_range_after(ranges, range.first);
	guint to = from, count = 0;
	struct amended_range parts[3];

	while (to < ranges->len &&
	       g_array_index(ranges, struct amended_range, to).first < range.end)
		to++;
	if (to > from && g_array_index(ranges, struct amended_range, from).first < range.first) {
		parts[count] = g_array_index(ranges, struct amended_range, from);
		parts[count++].end = range.first;
	}
	parts[count++] = range;
	if (to > from && g_array_index(ranges, struct amended_range, to - 1).end > range.end) {
		parts[count] = g_array_index(ranges, struct amended_range, to - 1);
		parts[count++].first = range.end;
	}
	g_array_remove_range(ranges, from, to - from);
	g_array_insert_vals(ranges, from, parts, count);
}

static void read_amended_samples(struct summary *summary, struct cursor *c)
{
	const uint64_t thread = key_in(summary->process, (uint32_t)cursor_uleb(c));
	struct amended_range range = {.first = cursor_uleb(c)};

	range.end = range.first + cursor_uleb(c);
	uint64_t truth = cursor_uleb(c);
	GArray *ranges = g_hash_table_lookup(summary->amended_samples, &thread);

	if (truth >= TRUTH_COUNT || range.end < range.first) {
		cursor_fail(c);
		return;
	}
	range.truth = (enum truth)truth;
	if (!ranges) {
		ranges = g_array_new(FALSE, FALSE, sizeof(range));
		g_hash_table_insert(summary->amended_samples, g_memdup2(&thread, sizeof(thread)),
				    ranges);
	}
	if (range.first < range.end)
		overlay_range(ranges, range);
}

static void read_settled_conjecture(struct summary *summary, struct cursor *c)
{
	const uint64_t conjecture = key_in(summary->process, cursor_uleb(c)),
		       outcome = cursor_uleb(c);

	if (outcome > CONJECTURE_REFUTED)
		cursor_fail(c);
	g_hash_table_insert(summary->conjectures, g_memdup2(&conjecture, sizeof(conjecture)),
			    GUINT_TO_POINTER(outcome));
}

static void read_amended_frame(struct summary *summary, struct cursor *c)
{
	struct amended_frame *frame = g_new(struct amended_frame, 1);

	frame->id = key_in(summary->process, cursor_uleb(c));
	frame->violated = summary_read_regset(summary, c);
	g_hash_table_add(summary->amended_frames, frame);
}

static bool read_record(struct summary *summary, uint64_t type, struct cursor *c,
			struct fc_error *err)
{
	switch (type) {
	case RECORD_TARGET:
		if (!read_target(summary, c, err))
			return false;
		break;
	case RECORD_PROPERTY:
		g_ptr_array_add(summary->properties, g_strdup(cursor_string(c)));
		g_ptr_array_add(summary->properties, g_strdup(cursor_string(c)));
		break;
	case RECORD_AMEND_SAMPLES:
		read_amended_samples(summary, c);
		break;
	case RECORD_AMEND_FRAME:
		read_amended_frame(summary, c);
		break;
	case RECORD_SETTLE_CONJECTURE:
		read_settled_conjecture(summary, c);
		break;
	case RECORD_PROCESS:
		summary->process = (uint32_t)cursor_uleb(c);
		break;
	case RECORD_TOTALS:
		summary->sample_count = cursor_uleb(c);
		summary->instruction_count = cursor_uleb(c);
		break;
	default:
		return record_may_be_skipped(type, err);
	}
	return cursor_ok(c) || record_malformed(type, err);
}

bool summary_init(struct summary *summary, struct cursor records, struct fc_error *err)
{
	*summary = (struct summary){
		.properties = g_ptr_array_new_with_free_func(g_free),
		.amended_samples = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
							 (GDestroyNotify)g_array_unref),
		.amended_frames = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.conjectures = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
	};
	while (records.left) {
		uint64_t type;
		struct cursor record = record_take(&records, &type);

		/* The target comes first and once: register lists depend on it. */
		if (!cursor_ok(&record) || (type == RECORD_TARGET) != !summary->arch)
			return record_malformed(type, err);
		if (!read_record(summary, type, &record, err))
			return false;
	}
	return summary->arch || record_malformed(RECORD_TARGET, err);
}

void summary_deinit(struct summary *summary)
{
	g_clear_pointer(&summary->properties, g_ptr_array_unref);
	g_clear_pointer(&summary->amended_samples, g_hash_table_unref);
	g_clear_pointer(&summary->amended_frames, g_hash_table_unref);
	g_clear_pointer(&summary->conjectures, g_hash_table_unref);
}

bool summary_check_totals(const struct summary *summary, const struct container_in *in,
			  struct fc_error *err)
{
	/* Its type, size, thread and truth, the ends of two register lists, and three counts. */
	enum {
		SMALLEST_SAMPLE = 9
	};

	return container_in_may_hold(in, summary->sample_count, SMALLEST_SAMPLE) ||
	       error_set(err,
			 "it claims %" PRIu64 " samples, more than it can hold; record it again",
			 summary->sample_count);
}

const char *summary_next_property(const struct summary *summary, const char *key, guint *at)
{
	while (*at < summary->properties->len) {
		*at += 2;
		if (strcmp(summary->properties->pdata[*at - 2], key) == 0)
			return summary->properties->pdata[*at - 1];
	}
	return NULL;
}

const char *summary_property(const struct summary *summary, const char *key)
{
	return summary_next_property(summary, key, &(guint){0});
}

enum truth summary_truth(const struct summary *summary, uint32_t process, uint32_t tid,
			 uint64_t sample, enum truth recorded)
{
	GArray *ranges =
		g_hash_table_lookup(summary->amended_samples, &(uint64_t){key_in(process, tid)});

	const guint index = ranges ? first_range_after(ranges, sample) : 0;

	if (!ranges || index == ranges->len)
		return recorded;
	const struct amended_range *range = &g_array_index(ranges, struct amended_range, index);

	return range->first <= sample ? range->truth : recorded;
}

enum conjecture_outcome summary_conjecture(const struct summary *summary, uint32_t process,
					   uint64_t conjecture)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(summary->conjectures,
						    &(uint64_t){key_in(process, conjecture)}));
}

const struct regset *summary_violated(const struct summary *summary, uint32_t process,
				      uint64_t frame_id)
{
	const struct amended_frame *frame = g_hash_table_lookup(
		summary->amended_frames, &(uint64_t){key_in(process, frame_id)});

	return frame ? &frame->violated : NULL;
}
