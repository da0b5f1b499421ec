#include "generators/recorder/truth/memory.h"

enum {
	NEARBY_SIZE = 1024
};

static const struct host_map *find_readable(const GArray *maps, uint64_t address)
{
	const struct host_map *map = maps ? hostmaps_find(maps, address) : NULL;

	return map && map->readable ? map : NULL;
}

struct region {
	uint64_t start, end; /* equal if the address cannot be read */
	bool has_guard_below;
};

static struct region region_at(struct shadow_context *context, uint64_t address)
{
	struct region region = {address, address};

	g_mutex_lock(&context->lock);
	if (!find_readable(context->maps, address)) {
		g_clear_pointer(&context->maps, g_array_unref);
		context->maps = hostmaps_read(&context->host);
	}
	const struct host_map *map = find_readable(context->maps, address);

	if (map) {
		const struct host_map *below = hostmaps_find(context->maps, map->start - 1);

		region = (struct region){map->start, map->end, below && !below->readable};
	}
	g_mutex_unlock(&context->lock);
	return region;
}

bool memory_is_readable(struct shadow_context *context, uint64_t address)
{
	return region_at(context, address).end > address;
}

static bool segment_covers(const struct segment *segment, uint64_t address, size_t size)
{
	return segment->bytes && size <= segment->size &&
	       address - segment->address <= segment->size - size;
}

bool memory_read(void *context, uint64_t address, void *bytes, size_t size)
{
	struct memory *memory = context;
	struct segment *nearby = &memory->nearby;
	struct guest *guest = memory->shadow->guest;

	if (!segment_covers(nearby, address, size)) {
		const struct region region = region_at(memory->shadow->context, address);

		*nearby = (struct segment){address, MIN(region.end - address, NEARBY_SIZE)};
		if (nearby->size < size)
			return false;
		nearby->bytes = guest->view_memory(guest, address, nearby->size);
		if (!nearby->bytes)
			return false;
	}
	memcpy(bytes, nearby->bytes + (address - nearby->address), size);
	return true;
}

uint64_t memory_word(struct shadow *shadow, uint64_t address)
{
	const struct arch *arch = shadow->context->machine->arch;
	uint8_t bytes[sizeof(uint64_t)];

	return memory_read(&(struct memory){shadow}, address, bytes, arch->word_size)
		       ? load_uint(bytes, arch->word_size, arch->big_endian)
		       : 0;
}

struct stack memory_stack_at(struct shadow_context *context, uint64_t sp, uint64_t reach)
{
	const struct region region = region_at(context, sp - 1);

	if (region.start == region.end)
		return (struct stack){.low = sp + 1, .top = sp};
	const uint64_t highest = region.end - context->machine->stack_reach;

	return (struct stack){region.start, MAX(sp, MIN(sp + reach, highest)),
			      !region.has_guard_below};
}

void memory_forget(struct shadow_context *context)
{
	g_mutex_lock(&context->lock);
	g_clear_pointer(&context->maps, g_array_unref);
	g_mutex_unlock(&context->lock);
}
