#include "harness/adapters/protocol.h"

const char *const stop_reason_names[STOP_REASON_COUNT] = {
	"unstated", "end-of-stack", "stack-cut", "no-cfi",  "register-missing", "loop",
	"bad-cfi",  "frame-limit",  "error",	 "refused", "unable",
};

const char *const frame_method_names[METHOD_COUNT] = {"unstated", "registers", "cfi", "known-code",
						      "guess"};

size_t message_begin(struct buffer *out, enum message_type type)
{
	buffer_put_uint(out, 4, type);
	buffer_put_uint(out, 4, 0);
	return out->size;
}

void message_end(struct buffer *out, size_t start)
{
	store_uint(out->bytes + start - 4, 4, false, out->size - start);
}

void message_put_map(struct buffer *out, const struct map_message *map)
{
	size_t start = message_begin(out, MESSAGE_MAP);

	buffer_put_uint(out, 4, map->pid);
	buffer_put_uint(out, 8, map->start);
	buffer_put_uint(out, 8, map->end);
	buffer_put_uint(out, 8, map->offset);
	buffer_put_string(out, map->name);
	buffer_put_string(out, map->path);
	buffer_put_string(out, map->debug_path);
	if (map->code_size) {
		buffer_put_uint(out, 4, map->code_size);
		buffer_put(out, map->code, map->code_size);
	}
	message_end(out, start);
}

struct map_message message_read_map(struct cursor *c)
{
	struct map_message map = {.pid = cursor_u32(c)};

	map.start = cursor_u64(c);
	map.end = cursor_u64(c);
	map.offset = cursor_u64(c);
	map.name = cursor_string(c);
	map.path = cursor_string(c);
	map.debug_path = cursor_string(c);
	map.code_size = c->left ? cursor_u32(c) : 0;
	map.code = map.code_size ? cursor_bytes(c, map.code_size) : NULL;
	return map;
}

void message_put_unmap(struct buffer *out, uint32_t pid, uint64_t start, uint64_t end)
{
	size_t message = message_begin(out, MESSAGE_UNMAP);

	buffer_put_uint(out, 4, pid);
	buffer_put_uint(out, 8, start);
	buffer_put_uint(out, 8, end);
	message_end(out, message);
}

void message_put_exit(struct buffer *out, uint32_t pid)
{
	size_t start = message_begin(out, MESSAGE_EXIT);

	buffer_put_uint(out, 4, pid);
	message_end(out, start);
}

void message_put_sample(struct buffer *out, const struct sample_message *sample)
{
	size_t start = message_begin(out, MESSAGE_SAMPLE);

	buffer_put_uint(out, 4, sample->id);
	buffer_put_uint(out, 4, sample->pid);
	buffer_put_uint(out, 4, sample->tid);
	buffer_put_uint(out, 4, sample->frame_limit);
	buffer_put_uint(out, 4, (uint32_t)sample->pc_number);
	buffer_put_uint(out, 4, sample->perf_abi);
	buffer_put_uint(out, 8, sample->perf_mask);
	buffer_put_uint(out, 8, sample->signature_mask);
	buffer_put_uint(out, 8, sample->module_address);
	buffer_put_uint(out, 4, sample->stack_misalignment);
	buffer_put_uint(out, 4, sample->n_regs);
	buffer_put_uint(out, 4, sample->n_regs_mapping);
	buffer_put_uint(out, 4, sample->stack_size);
	buffer_put_string(out, sample->arch);
	const size_t n_regs = sample->n_regs, n_mapped = sample->n_regs_mapping;
	const uint64_t *values = sample->regs;
	const int *numbers = sample->regs_mapping;
	uint8_t *at = buffer_extend(out, 8 * n_regs + 4 * n_mapped);

	for (size_t i = 0; i < n_regs; i++, at += 8)
		store_uint(at, 8, false, values[i]);
	for (size_t i = 0; i < n_mapped; i++, at += 4)
		store_uint(at, 4, false, (uint32_t)numbers[i]);
	buffer_put(out, sample->stack, sample->stack_size);
	if (sample->flags || sample->red_zone_size)
		buffer_put_uint(out, 4, sample->flags);
	if (sample->red_zone_size) {
		buffer_put_uint(out, 4, sample->red_zone_size);
		buffer_put(out, sample->red_zone, sample->red_zone_size);
	}
	message_end(out, start);
}

struct sample_message message_read_sample_head(struct cursor *c)
{
	struct sample_message sample = {.id = cursor_u32(c)};

	sample.pid = cursor_u32(c);
	sample.tid = cursor_u32(c);
	sample.frame_limit = cursor_u32(c);
	sample.pc_number = (int32_t)cursor_u32(c);
	sample.perf_abi = cursor_u32(c);
	sample.perf_mask = cursor_u64(c);
	sample.signature_mask = cursor_u64(c);
	sample.module_address = cursor_u64(c);
	sample.stack_misalignment = cursor_u32(c);
	sample.n_regs = cursor_u32(c);
	sample.n_regs_mapping = cursor_u32(c);
	sample.stack_size = cursor_u32(c);
	sample.arch = cursor_string(c);
	const uint64_t arrays = 8 * (uint64_t)sample.n_regs + 4 * (uint64_t)sample.n_regs_mapping +
				sample.stack_size;

	struct cursor rest = *c;

	cursor_bytes(&rest, arrays);
	if (rest.left >= 4)
		sample.flags = cursor_u32(&rest);
	if (rest.left >= 4) {
		sample.red_zone_size = cursor_u32(&rest);
		sample.red_zone = cursor_bytes(&rest, sample.red_zone_size);
	}
	if (sample.stack_misalignment > 7 || !cursor_ok(&rest))
		cursor_fail(c);
	return sample;
}
