#include "generators/recorder/truth/memory.h"

#include <sys/uio.h>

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

static struct region region_under_lock(struct shadow_context *context, uint64_t address)
{
	struct region region = {address, address};

	if (!find_readable(context->maps, address)) {
		g_clear_pointer(&context->maps, g_array_unref);
		context->maps = hostmaps_read(&context->host);
	}
	const struct host_map *map = find_readable(context->maps, address);

	if (map) {
		const struct host_map *below = hostmaps_find(context->maps, map->start - 1);

		region = (struct region){map->start, map->end, below && !below->readable};
	}
	return region;
}

static struct region region_at(struct shadow_context *context, uint64_t address)
{
	g_mutex_lock(&context->lock);
	const struct region region = region_under_lock(context, address);

	g_mutex_unlock(&context->lock);
	return region;
}

bool memory_is_readable(struct shadow_context *context, uint64_t address)
{
	return region_at(context, address).end > address;
}

uint64_t memory_end_under_lock(struct shadow_context *context, uint64_t address)
{
	return region_under_lock(context, address).end;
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

uint64_t memory_frame_word(struct shadow *shadow, uint64_t address)
{
	const struct arch *arch = shadow->context->machine->arch;
	const struct stack *own = &shadow->strand.stack;

	if (!stack_holds(own, address) || !stack_holds(own, address + arch->word_size))
		return memory_word(shadow, address);
	const uint8_t *word = shadow->guest->view_memory(shadow->guest, address, arch->word_size);

	return word ? load_uint(word, arch->word_size, arch->big_endian) : 0;
}

struct stack memory_stack_under_lock(struct shadow_context *context, uint64_t sp, uint64_t reach)
{
	const struct region region = region_under_lock(context, sp - 1);

	if (region.start == region.end)
		return (struct stack){.low = sp + 1, .top = sp};
	const uint64_t highest = region.end - context->machine->stack_reach;

	return (struct stack){region.start, MAX(sp, MIN(sp + reach, highest)),
			      !region.has_guard_below};
}

struct stack memory_stack_at(struct shadow_context *context, uint64_t sp, uint64_t reach)
{
	g_mutex_lock(&context->lock);
	const struct stack stack = memory_stack_under_lock(context, sp, reach);

	g_mutex_unlock(&context->lock);
	return stack;
}

static int compare_starts(const void *left, const void *right, UNUSED void *data)
{
	const uint64_t a = ((const struct region *)left)->start,
		       b = ((const struct region *)right)->start;

	return (a > b) - (a < b);
}

GTree *memory_table_create(void)
{
	return g_tree_new_full(compare_starts, NULL, g_free, NULL);
}

/* The last of the guest's own mappings that starts below END, or NULL. */
static const struct region *mmap_below(GTree *mmaps, uint64_t end)
{
	GTreeNode *above = g_tree_lower_bound(mmaps, &(struct region){.start = end});
	GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(mmaps);

	return node ? g_tree_node_key(node) : NULL;
}

void memory_note_mapping(struct shadow_context *context, uint64_t start, uint64_t end,
			 bool is_mapped)
{
	const struct region added = {.start = start, .end = end};

	g_mutex_lock(&context->lock);
	for (const struct region *old; (old = mmap_below(context->mmaps, end)) && old->end > start;)
		g_tree_remove(context->mmaps, old);
	if (is_mapped && start < end)
		g_tree_replace(context->mmaps, g_memdup2(&added, sizeof(added)), NULL);
	g_mutex_unlock(&context->lock);
}

static bool probe(const struct host_view *host, uint64_t address)
{
	uint8_t byte;
	const struct iovec ours = {.iov_base = &byte, .iov_len = 1};
	const struct iovec theirs = {.iov_base = (void *)(uintptr_t)(host->guest_base + address),
				     .iov_len = 1};

	return process_vm_readv(host->pid, &ours, 1, &theirs, 1, 0) == 1;
}

/*
 * The host's list of mappings has two lines for each thread. So a stack of the usual shape, one
 * mapping that starts with guard pages, is measured without it.
 */
struct stack memory_first_stack(struct shadow_context *context, uint64_t sp, uint64_t reach)
{
	const uint64_t end = sp + reach + context->machine->stack_reach;

	g_mutex_lock(&context->lock);
	const struct region *found = mmap_below(context->mmaps, sp);
	const struct region mapping = found ? *found : (struct region){0};

	g_clear_pointer(&context->maps, g_array_unref);
	g_mutex_unlock(&context->lock);
	if (end > mapping.end || !probe(&context->host, end - 1) ||
	    probe(&context->host, mapping.start))
		return memory_stack_at(context, sp, reach);
	uint64_t guard = mapping.start / GUEST_PAGE_SIZE, usable = (end - 1) / GUEST_PAGE_SIZE;

	while (usable - guard > 1) {
		const uint64_t middle = guard + (usable - guard) / 2;

		*(probe(&context->host, middle * GUEST_PAGE_SIZE) ? &usable : &guard) = middle;
	}
	return (struct stack){.low = usable * GUEST_PAGE_SIZE, .top = sp + reach};
}

void memory_forget(struct shadow_context *context)
{
	g_mutex_lock(&context->lock);
	g_clear_pointer(&context->maps, g_array_unref);
	g_mutex_unlock(&context->lock);
}
