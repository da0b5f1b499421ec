#include "harness/modules/space.h"

#include <inttypes.h>

#include "harness/base/text.h"

static struct space *reserve(struct space *space, size_t capacity)
{
	space = g_realloc(space, sizeof(*space) + capacity * sizeof(struct mapping));
	space->by_address = g_renew(uint32_t, space->by_address, capacity);
	space->capacity = capacity;
	return space;
}

struct space *space_create(void)
{
	struct space *space = g_new0(struct space, 1);

	g_atomic_ref_count_init(&space->references);
	return space;
}

struct space *space_ref(struct space *space)
{
	g_atomic_ref_count_inc(&space->references);
	return space;
}

static void mapping_release(struct mapping *mapping)
{
	module_unref(mapping->module);
	g_bytes_unref(mapping->code);
	g_ref_string_release(mapping->name);
}

void space_unref(struct space *space)
{
	if (!space || !g_atomic_ref_count_dec(&space->references))
		return;
	for (size_t i = 0; i < space->count; i++)
		mapping_release(&space->mappings[i]);
	g_free(space->by_address);
	g_free(space);
}

static struct space *copy_of(const struct space *space)
{
	struct space *copy = reserve(space_create(), space->count + 1);

	for (; copy->count < space->count; copy->count++) {
		const struct mapping *mapping = &space->mappings[copy->count];

		copy->mappings[copy->count] = *mapping;
		copy->by_address[copy->count] = space->by_address[copy->count];
		module_ref(mapping->module);
		if (mapping->code)
			g_bytes_ref(mapping->code);
		g_ref_string_acquire(mapping->name);
	}
	return copy;
}

/* The place in `by_address` of the first mapping that ends above ADDRESS. */
static size_t rank_of(const struct space *space, uint64_t address)
{
	size_t low = 0;

	for (size_t high = space->count; low < high;) {
		const size_t middle = (low + high) / 2;

		if (space->mappings[space->by_address[middle]].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void remove_at(struct space *space, size_t rank)
{
	const uint32_t index = space->by_address[rank];

	mapping_release(&space->mappings[index]);
	space->count--;
	memmove(space->mappings + index, space->mappings + index + 1,
		(space->count - index) * sizeof(struct mapping));
	memmove(space->by_address + rank, space->by_address + rank + 1,
		(space->count - rank) * sizeof(uint32_t));
	for (size_t i = 0; index < space->count && i < space->count; i++)
		space->by_address[i] -= space->by_address[i] > index;
}

static struct space *change_own(struct space *space, uint64_t start, uint64_t end,
				const struct mapping *added)
{
	struct mapping copy = added ? *added : (struct mapping){0};
	size_t rank = rank_of(space, start);

	/* First, since ADDED may be one of those that go. */
	module_ref(copy.module);
	if (copy.code)
		g_bytes_ref(copy.code);
	copy.name = added ? g_ref_string_new_intern(added->name) : NULL;
	while (rank < space->count && space->mappings[space->by_address[rank]].start < end)
		remove_at(space, rank);
	if (!added)
		return space;
	if (space->count == space->capacity)
		space = reserve(space, 2 * space->count + 1);
	rank = rank_of(space, copy.start);
	memmove(space->by_address + rank + 1, space->by_address + rank,
		(space->count - rank) * sizeof(uint32_t));
	space->by_address[rank] = (uint32_t)space->count;
	space->mappings[space->count++] = copy;
	return space;
}

struct space *space_change(const struct space *space, uint64_t start, uint64_t end,
			   const struct mapping *added)
{
	return change_own(copy_of(space), start, end, added);
}

void space_update(struct space **space, uint64_t start, uint64_t end, const struct mapping *added)
{
	struct space *old = *space;

	if (g_atomic_ref_count_compare(&old->references, 1)) {
		*space = change_own(old, start, end, added);
		return;
	}
	*space = space_change(old, start, end, added);
	space_unref(old);
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	const size_t rank = rank_of(space, address);
	const struct mapping *next =
		rank < space->count ? &space->mappings[space->by_address[rank]] : NULL;

	return next && next->start <= address ? next : NULL;
}

const char *space_function(const struct space *space, uint64_t address, uint64_t *offset)
{
	const struct mapping *mapping = space_find(space, address);

	if (!mapping || !mapping->module)
		return NULL;
	const struct symbol *symbol = module_find_symbol(mapping->module, address - mapping->bias);

	if (symbol && offset)
		*offset = address - mapping->bias - symbol->address;
	return symbol ? symbol->name : NULL;
}

char *space_describe(const struct space *space, uint64_t pc, uint64_t lookup_pc)
{
	const struct mapping *mapping = space_find(space, lookup_pc);
	uint64_t offset = 0;

	if (!mapping)
		return g_strdup("?");
	const char *name = space_function(space, lookup_pc, &offset);

	if (!name) {
		name = mapping->module ? module_base_name(mapping->module) : mapping->name;
		offset = lookup_pc - (mapping->module ? mapping->bias : mapping->start);
	}
	g_autofree char *printable = text_printable(name);

	return g_strdup_printf("%s+0x%" PRIx64, printable, offset + (pc - lookup_pc));
}
