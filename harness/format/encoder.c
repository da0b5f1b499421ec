#include "harness/format/encoder.h"

#include "harness/format/mirror.h"

enum {
	OBSERVED_ALIGNMENT = 8,
};

struct thread_state {
	struct regs regs;
	GArray *frame_keys;		/* of the previous sample, outermost first */
	size_t sizes[FCR_MAX_SEGMENTS]; /* of its segments */
	struct mirror mirrors[FCR_MAX_SEGMENTS];
};

struct encoder {
	record_sink *sink;
	void *context;
	GHashTable *threads;
	uint64_t sample_count, frame_count, conjecture_count;
	bool needs_latest_version;
	struct buffer payload, record;
};

static void thread_state_destroy(void *data)
{
	struct thread_state *thread = data;

	for (size_t i = 0; i < FCR_MAX_SEGMENTS; i++)
		mirror_deinit(&thread->mirrors[i]);
	g_array_unref(thread->frame_keys);
	g_free(thread);
}

struct encoder *encoder_create(record_sink *sink, void *context)
{
	struct encoder *encoder = g_new0(struct encoder, 1);

	encoder->sink = sink;
	encoder->context = context;
	encoder->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_state_destroy);
	return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
	if (!encoder)
		return;
	g_hash_table_unref(encoder->threads);
	buffer_deinit(&encoder->payload);
	buffer_deinit(&encoder->record);
	g_free(encoder);
}

uint64_t encoder_sample_count(const struct encoder *encoder)
{
	return encoder->sample_count;
}

uint64_t encoder_new_conjecture(struct encoder *encoder)
{
	return ++encoder->conjecture_count;
}

static void emit(struct encoder *encoder, enum record_type type)
{
	record_put(&encoder->record, type, encoder->payload.bytes, encoder->payload.size);
	encoder->sink(encoder->context, encoder->record.bytes, encoder->record.size);
	encoder->payload.size = encoder->record.size = 0;
}

static void put_regset(struct buffer *out, struct regset set)
{
	regset_each (index, set)
		buffer_put_uleb(out, (uint64_t)index + 1);
	buffer_put_uleb(out, 0);
}

static void put_regs(struct buffer *out, const struct regs *regs, const struct regs *base)
{
	put_regset(out, regset_minus(base->known, regs->known));
	regset_each (index, regs->known) {
		bool had = regset_has(base->known, index);
		uint64_t change = regs->value[index] - (had ? base->value[index] : 0);

		if (change || !had) {
			buffer_put_uleb(out, (uint64_t)index + 1);
			buffer_put_sleb(out, (int64_t)change);
		}
	}
	buffer_put_uleb(out, 0);
}

/* The same for a sample, which changes few of many registers. BASE becomes REGS. */
static void put_sampled_regs(struct buffer *out, const struct regs *regs, struct regs *base)
{
	enum {
		GROUP = 8
	};

	if (!regset_equal(regs->known, base->known)) {
		put_regs(out, regs, base);
		*base = *regs;
		return;
	}
	buffer_put_uleb(out, 0);
	for (int first = 0; first < MAX_REGS; first += GROUP) {
		if (memcmp(regs->value + first, base->value + first, GROUP * sizeof(uint64_t)) == 0)
			continue;
		for (int index = first; index < first + GROUP; index++) {
			const uint64_t change = regs->value[index] - base->value[index];

			if (change && regset_has(regs->known, index)) {
				buffer_put_uleb(out, (uint64_t)index + 1);
				buffer_put_sleb(out, (int64_t)change);
			}
			base->value[index] = regs->value[index];
		}
	}
	buffer_put_uleb(out, 0);
}

/* Equal for two frames only if they read the same, with all the frames outside them. */
static uint64_t frame_key(const struct encoder_frame *frame)
{
	enum {
		ID_BITS = 36 /* more frames than a day of recording gives */
	};

	return frame->conjecture ? frame->id ^ (frame->conjecture_number + 1) << ID_BITS
				 : frame->id;
}

static void put_frame(struct encoder *encoder, struct encoder_frame *frame, const struct regs *base)
{
	struct buffer *out = &encoder->payload;

	/* A frame comes back with its old id when its context is resumed. */
	buffer_put_uleb(out, frame->id);
	if (!frame->id)
		frame->id = ++encoder->frame_count;
	buffer_put_uleb(out, (frame->interrupted ? FRAME_INTERRUPTED : 0) |
				     (frame->conjecture ? FRAME_CONJECTURED : 0));
	if (frame->conjecture) {
		if (!frame->conjecture_number)
			frame->conjecture_number = encoder_new_conjecture(encoder);
		buffer_put_uleb(out, frame->conjecture_number);
	}
	put_regs(out, &frame->regs, base);
}

/* How many frames the thread's previous sample had too. */
static size_t put_frames(struct encoder *encoder, struct thread_state *thread,
			 const struct encoder_sample *sample)
{
	static const struct regs none;
	GArray *keys = thread->frame_keys;
	size_t kept = MIN(keys->len, sample->frame_count);

	while (kept &&
	       frame_key(sample->frames[kept - 1]) != g_array_index(keys, uint64_t, kept - 1))
		kept--;
	buffer_put_uleb(&encoder->payload, keys->len - kept);
	buffer_put_uleb(&encoder->payload, sample->frame_count - kept);
	g_array_set_size(keys, (guint)kept);
	for (size_t i = kept; i < sample->frame_count; i++) {
		put_frame(encoder, sample->frames[i], i ? &sample->frames[i - 1]->regs : &none);
		const uint64_t key = frame_key(sample->frames[i]);

		g_array_append_val(keys, key);
	}
	return kept;
}

static size_t first_difference(const uint8_t *a, const uint8_t *b, size_t at, size_t size)
{
	for (size_t stride = 512; stride >= 8; stride /= 8) {
		while (size - at >= stride && memcmp(a + at, b + at, stride) == 0)
			at += stride;
	}
	while (at < size && a[at] == b[at])
		at++;
	return at;
}

/* SAMPLE's first segment differs from BEFORE in the bytes from START to END. */
static void tell_observer(const struct encoder_sample *sample, const uint8_t *before, size_t start,
			  size_t end)
{
	const struct segment *stack = &sample->segments[0];

	start -= MIN(start, (stack->address + start) % OBSERVED_ALIGNMENT);
	end = MIN(stack->size, end + -(stack->address + end) % OBSERVED_ALIGNMENT);
	sample->observe(
		sample->observer,
		&(struct segment){stack->address + start, end - start, stack->bytes + start},
		before + start);
}

/* How many of the segment's lowest bytes may have changed. RESTING has not run, and may be NULL. */
static size_t bytes_to_compare(const struct thread_state *thread, const struct segment *segment,
			       size_t index, const struct encoder_frame *resting)
{
	const uint64_t top = segment->address + segment->size;
	const uint64_t offset =
		resting ? resting->regs.value[REG_SP] - segment->address : UINT64_MAX;

	if (thread->mirrors[index].top != top || offset > segment->size ||
	    segment->size - offset > thread->sizes[index])
		return segment->size;
	return MIN(segment->size, offset + WATCHED_BYTES);
}

static void put_segment(struct buffer *out, struct thread_state *thread,
			const struct encoder_sample *sample, size_t index, size_t kept)
{
	enum {
		WORTH_A_NEW_RUN = 3
	};
	const struct segment *segment = &sample->segments[index];
	struct mirror *mirror = &thread->mirrors[index];
	const uint64_t top = segment->address + segment->size;
	const uint8_t *now = segment->bytes;
	const size_t size =
		bytes_to_compare(thread, segment, index, kept ? sample->frames[kept - 1] : NULL);

	buffer_put_sleb(out, (int64_t)(top - mirror->top));
	buffer_put_uleb(out, thread->sizes[index] = segment->size);
	uint8_t *before = mirror_window(mirror, top, segment->size);

	for (size_t done = 0, start; (start = first_difference(before, now, done, size)) < size;) {
		size_t end = start + 1;

		for (size_t at = end; at < size && at - end < WORTH_A_NEW_RUN; at++) {
			if (before[at] != now[at])
				end = at + 1;
		}
		if (sample->observe && !index)
			tell_observer(sample, before, start, end);
		/* Through the mirror: another thread of the guest may be writing these bytes. */
		memcpy(before + start, now + start, end - start);
		buffer_put_uleb(out, end - start);
		buffer_put_uleb(out, start - done);
		buffer_put(out, before + start, end - start);
		done = end;
	}
	buffer_put_uleb(out, 0);
}

static void need_latest_version(struct encoder *encoder)
{
	if (!encoder->needs_latest_version)
		emit(encoder, RECORD_NEEDS_VERSION);
	encoder->needs_latest_version = true;
}

void encoder_sample(struct encoder *encoder, const struct encoder_sample *sample)
{
	struct thread_state *thread =
		g_hash_table_lookup(encoder->threads, GUINT_TO_POINTER(sample->tid));
	struct buffer *out = &encoder->payload;

	if (!thread) {
		thread = g_new0(struct thread_state, 1);
		thread->frame_keys = g_array_new(FALSE, FALSE, sizeof(uint64_t));
		g_hash_table_insert(encoder->threads, GUINT_TO_POINTER(sample->tid), thread);
	}
	buffer_put_uleb(out, sample->tid);
	buffer_put_uleb(out, sample->truth);
	put_sampled_regs(out, sample->regs, &thread->regs);
	const size_t kept = put_frames(encoder, thread, sample);

	buffer_put_uleb(out, sample->segment_count);
	for (size_t i = 0; i < sample->segment_count; i++)
		put_segment(out, thread, sample, i, kept);
	for (size_t i = sample->segment_count; i < FCR_MAX_SEGMENTS; i++)
		thread->sizes[i] = 0;
	emit(encoder, RECORD_SAMPLE);
	encoder->sample_count++;
	if (encoder->conjecture_count || sample->truth == TRUTH_PARTIAL)
		need_latest_version(encoder);
}

void encoder_map(struct encoder *encoder, uint64_t start, uint64_t end, uint64_t offset,
		 const char *name, const char *path, const char *debug_path)
{
	buffer_put_string(&encoder->payload, path);
	buffer_put_string(&encoder->payload, debug_path);
	buffer_put_uleb(&encoder->payload, start);
	buffer_put_uleb(&encoder->payload, end);
	buffer_put_uleb(&encoder->payload, offset);
	buffer_put_string(&encoder->payload, name);
	emit(encoder, RECORD_MAP_FILE);
}

void encoder_code(struct encoder *encoder, uint64_t start, const void *bytes, size_t size)
{
	buffer_put_uleb(&encoder->payload, start);
	buffer_put_uleb(&encoder->payload, size);
	buffer_put(&encoder->payload, bytes, size);
	emit(encoder, RECORD_CODE);
}

void encoder_unmap(struct encoder *encoder, uint64_t start, uint64_t end)
{
	buffer_put_uleb(&encoder->payload, start);
	buffer_put_uleb(&encoder->payload, end);
	emit(encoder, RECORD_UNMAP);
}

void encoder_thread_name(struct encoder *encoder, uint32_t tid, const char *name)
{
	buffer_put_uleb(&encoder->payload, tid);
	buffer_put_string(&encoder->payload, name);
	emit(encoder, RECORD_THREAD_NAME);
}

void encoder_thread_end(struct encoder *encoder, uint32_t tid)
{
	g_hash_table_remove(encoder->threads, GUINT_TO_POINTER(tid));
	buffer_put_uleb(&encoder->payload, tid);
	emit(encoder, RECORD_THREAD_END);
}

void encoder_property(struct encoder *encoder, const char *key, const char *value)
{
	buffer_put_string(&encoder->payload, key);
	buffer_put_string(&encoder->payload, value);
	emit(encoder, RECORD_PROPERTY);
}

void encoder_second_half(struct encoder *encoder, const struct second_half *half)
{
	buffer_put_uleb(&encoder->payload, half->tid);
	put_regset(&encoder->payload, regset_of(half->reg));
	buffer_put_uleb(&encoder->payload, half->now);
	buffer_put_uleb(&encoder->payload, half->at_call);
	emit(encoder, RECORD_SECOND_HALF);
}

void encoder_violation(struct encoder *encoder, const struct violation *violation)
{
	buffer_put_uleb(&encoder->payload, violation->tid);
	buffer_put_uleb(&encoder->payload, violation->entry_pc);
	buffer_put_uleb(&encoder->payload, violation->return_pc);
	put_regset(&encoder->payload, violation->regs);
	if (violation->inner_return_pc)
		buffer_put_uleb(&encoder->payload, violation->inner_return_pc);
	emit(encoder, violation->inner_return_pc ? RECORD_PASSED_VIOLATION : RECORD_VIOLATION);
}

void encoder_amend_samples(struct encoder *encoder, uint32_t tid, uint64_t first, enum truth truth)
{
	encoder_amend_range(encoder, tid, first, encoder->sample_count, truth);
}

void encoder_amend_range(struct encoder *encoder, uint32_t tid, uint64_t first, uint64_t end,
			 enum truth truth)
{
	if (first >= end)
		return;
	if (end < encoder->sample_count || truth == TRUTH_PARTIAL)
		need_latest_version(encoder);
	buffer_put_uleb(&encoder->payload, tid);
	buffer_put_uleb(&encoder->payload, first);
	buffer_put_uleb(&encoder->payload, end - first);
	buffer_put_uleb(&encoder->payload, truth);
	emit(encoder, RECORD_AMEND_SAMPLES);
}

void encoder_repeat_frames(struct encoder *encoder, uint32_t tid)
{
	struct thread_state *thread = g_hash_table_lookup(encoder->threads, GUINT_TO_POINTER(tid));

	for (guint i = 0; thread && i < thread->frame_keys->len; i++)
		g_array_index(thread->frame_keys, uint64_t, i) = UINT64_MAX;
}

static void emit_outcome(struct encoder *encoder, uint64_t number, enum conjecture_outcome outcome)
{
	buffer_put_uleb(&encoder->payload, number);
	buffer_put_uleb(&encoder->payload, outcome);
	emit(encoder, RECORD_SETTLE_CONJECTURE);
}

void encoder_discount_frame(struct encoder *encoder, struct encoder_frame *frame)
{
	if (!frame->conjecture_number)
		frame->conjecture_number = encoder_new_conjecture(encoder);
	emit_outcome(encoder, frame->conjecture_number, CONJECTURE_REFUTED);
}

void encoder_settle_conjecture(struct encoder *encoder, struct encoder_frame *frame,
			       enum conjecture_outcome outcome)
{
	if (frame->conjecture_number && outcome != CONJECTURE_OPEN)
		emit_outcome(encoder, frame->conjecture_number, outcome);
	frame->conjecture = SURE;
	frame->conjecture_number = 0;
}

void encoder_amend_frame(struct encoder *encoder, uint64_t frame_id, struct regset violated)
{
	if (!frame_id)
		return;
	buffer_put_uleb(&encoder->payload, frame_id);
	put_regset(&encoder->payload, violated);
	emit(encoder, RECORD_AMEND_FRAME);
}
