/*
 * Stands in for the adapter kit, to time a bare loop over exactly the calls that an adapter makes.
 * Standard input is a file of captured requests. They are decoded outside the timed part, and
 * replies go nowhere. It prints the CPU seconds of the loop, and the samples and frames that it
 * saw.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "harness/adapters/kit.h"

enum {
	BATCH = 128 /* small enough to stay in the cache, as a profiler's fresh samples are */
};

struct kit_reply {
	uint64_t samples, frames, frame_limit;
};

struct slot {
	uint32_t type;
	struct buffer payload, regs, mapping, stack;
	struct sample_message sample;
};

void kit_declare(UNUSED struct kit_reply *reply, UNUSED const char *key, UNUSED const char *value)
{
}

void kit_declare_more(UNUSED struct kit_reply *reply, UNUSED const char *format, ...)
{
}

bool kit_frame(struct kit_reply *reply, UNUSED uint64_t pc, UNUSED enum frame_method method)
{
	return ++reply->frames < reply->frame_limit;
}

void kit_interrupted(UNUSED struct kit_reply *reply)
{
}

void kit_register(UNUSED struct kit_reply *reply, UNUSED int dwarf, UNUSED uint64_t value)
{
}

void kit_stop(UNUSED struct kit_reply *reply, UNUSED enum stop_reason reason,
	      UNUSED const char *detail)
{
}

void kit_time_start(UNUSED struct kit_reply *reply)
{
}

void kit_time_stop(UNUSED struct kit_reply *reply)
{
}

static void *resize(struct buffer *buffer, size_t size)
{
	buffer->size = 0;
	return buffer_extend(buffer, size);
}

static struct cursor payload_of(const struct slot *slot)
{
	return cursor_over(slot->payload.bytes, slot->payload.size, false);
}

static bool decode_sample(struct slot *slot)
{
	struct cursor c = payload_of(slot);
	struct sample_message *sample = &slot->sample;

	*sample = message_read_sample_head(&c);
	if (!cursor_ok(&c))
		return false;
	uint64_t *regs = resize(&slot->regs, sample->n_regs * sizeof(*regs));
	int *mapping = resize(&slot->mapping, sample->n_regs_mapping * sizeof(*mapping));

	for (size_t i = 0; i < sample->n_regs; i++)
		regs[i] = cursor_u64(&c);
	for (size_t i = 0; i < sample->n_regs_mapping; i++)
		mapping[i] = (int32_t)cursor_u32(&c);
	sample->regs = regs;
	sample->regs_mapping = mapping;
	sample->stack = memcpy(resize(&slot->stack, sample->stack_size), c.at, sample->stack_size);
	return true;
}

static bool read_request(struct slot *slot)
{
	uint8_t header[MESSAGE_HEADER_SIZE];

	if (fread(header, sizeof(header), 1, stdin) != 1)
		return false;
	const size_t size = load_uint(header + 4, 4, false);

	slot->type = (uint32_t)load_uint(header, 4, false);
	return size <= MESSAGE_MAX_SIZE &&
	       fread(resize(&slot->payload, size), 1, size, stdin) == size &&
	       (slot->type != MESSAGE_SAMPLE || decode_sample(slot));
}

static void handle(const struct kit_adapter *adapter, const struct slot *slot,
		   struct kit_reply *reply)
{
	struct cursor c = payload_of(slot);

	if (slot->type == MESSAGE_SAMPLE) {
		reply->samples++;
		reply->frame_limit = reply->frames + slot->sample.frame_limit;
		adapter->unwind(&slot->sample, reply);
	} else if (slot->type == MESSAGE_MAP) {
		const struct map_message map = message_read_map(&c);

		adapter->map(&map);
	} else if (slot->type == MESSAGE_UNMAP) {
		const uint32_t pid = cursor_u32(&c);
		const uint64_t start = cursor_u64(&c), end = cursor_u64(&c);

		adapter->unmap(pid, start, end);
	} else if (slot->type == MESSAGE_EXIT) {
		adapter->exit(cursor_u32(&c));
	}
}

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int kit_serve(const struct kit_adapter *adapter)
{
	static struct slot slots[BATCH];
	struct kit_reply reply = {0};
	double seconds = 0;

	for (size_t count = BATCH; count == BATCH;) {
		for (count = 0; count < BATCH && read_request(&slots[count]);)
			count++;
		const double start = cpu_seconds();

		for (size_t i = 0; i < count; i++)
			handle(adapter, &slots[i], &reply);
		seconds += cpu_seconds() - start;
	}
	printf("%f %" PRIu64 " %" PRIu64 "\n", seconds, reply.samples, reply.frames);
	return feof(stdin) ? 0 : 2;
}
