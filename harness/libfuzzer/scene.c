#include "harness/libfuzzer/scene.h"

enum {
	MAPPING_SIZE = 3 * 8
};

struct parts {
	struct cursor mapping, sample, module, cfi;
};

static struct parts split(const uint8_t *data, size_t size)
{
	struct cursor c = cursor_over(data, size, false);
	const uint32_t cfi_offset = cursor_u32(&c), cfi_size = cursor_u32(&c);
	struct parts parts = {.mapping = cursor_take(&c, MAPPING_SIZE)};

	parts.sample = cursor_take(&c, cursor_u32(&c));
	parts.module = c;
	cursor_bytes(&c, cfi_offset);
	parts.cfi = cursor_take(&c, cfi_size);
	return parts;
}

/* Never NULL, which the entry points under test need not accept even for an empty buffer. */
static void *allocate(size_t size)
{
	void *memory = malloc(size); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */

	REQUIRE(memory);
	return memory;
}

bool scene_init(struct scene *scene, const uint8_t *data, size_t size)
{
	struct parts parts = split(data, size);
	struct sample_message *sample = &scene->sample;

	*scene = (struct scene){.sample = message_read_sample_head(&parts.sample),
				.module = parts.module};
	scene->arch = arch_by_name(sample->arch);
	if (!cursor_ok(&parts.sample) || !scene->arch)
		return false;
	scene->map.start = cursor_u64(&parts.mapping);
	scene->map.end = cursor_u64(&parts.mapping);
	scene->map.offset = cursor_u64(&parts.mapping);
	uint64_t *regs = allocate(sample->n_regs * sizeof(*regs));
	int *mapping = allocate(sample->n_regs_mapping * sizeof(*mapping));

	for (size_t i = 0; i < sample->n_regs; i++)
		regs[i] = cursor_u64(&parts.sample);
	for (size_t i = 0; i < sample->n_regs_mapping; i++)
		mapping[i] = (int32_t)cursor_u32(&parts.sample);
	sample->regs = regs;
	sample->regs_mapping = mapping;
	sample->stack = memcpy(allocate(sample->stack_size), parts.sample.at, sample->stack_size);
	return true;
}

void scene_deinit(struct scene *scene)
{
	free((void *)scene->sample.regs);
	free((void *)scene->sample.regs_mapping);
	free((void *)scene->sample.stack);
}

void scene_put(struct buffer *out, const struct mapping *mapping,
	       const struct sample_message *sample)
{
	const struct image *image = mapping->module->image;
	const struct cfi_section *cfi =
		image->tables[TABLE_EH_FRAME].size > image->tables[TABLE_DEBUG_FRAME].size
			? &image->tables[TABLE_EH_FRAME]
			: &image->tables[TABLE_DEBUG_FRAME];
	const uint8_t *found =
		cfi->bytes ? memmem(image->bytes, image->size, cfi->bytes, cfi->size) : NULL;
	struct buffer message = {0};

	buffer_put_uint(out, 4, found ? (size_t)(found - image->bytes) : 0);
	buffer_put_uint(out, 4, found ? cfi->size : image->size);
	buffer_put_uint(out, 8, mapping->start);
	buffer_put_uint(out, 8, mapping->end);
	buffer_put_uint(out, 8, mapping->offset);
	message_put_sample(&message, sample);
	buffer_put(out, message.bytes + 4, message.size - 4); /* all but its type */
	buffer_put(out, image->bytes, image->size);
	buffer_deinit(&message);
}

static void mutate_in_place(struct cursor part)
{
	if (part.left)
		LLVMFuzzerMutate((uint8_t *)part.at, part.left, part.left);
}

/* A mutation may move all that follows it, so it is kept to a short window. */
static struct cursor window_of(struct cursor part, unsigned seed)
{
	enum {
		WINDOW = 16
	};

	cursor_bytes(&part, part.left ? seed % part.left : 0);
	return cursor_take(&part, MIN(part.left, WINDOW));
}

size_t scene_mutate_sample(uint8_t *data, size_t size, unsigned seed)
{
	mutate_in_place(window_of(split(data, size).sample, seed));
	return size;
}

size_t scene_mutate(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	const struct parts parts = split(data, size);
	const unsigned choice = seed % 8, place = seed / 8;

	if (choice == 0 || !cursor_ok(&parts.cfi))
		return LLVMFuzzerMutate(data, size, max_size);
	if (choice == 1)
		return scene_mutate_sample(data, size, place);
	mutate_in_place(window_of(choice <= 3 ? parts.module : parts.cfi, place));
	return size;
}
