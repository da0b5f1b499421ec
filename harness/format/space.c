#include "harness/format/space.h"

#include <inttypes.h>

#include "harness/base/text.h"

static struct space *space_allocate(size_t capacity)
{
	return g_atomic_rc_box_alloc0(sizeof(struct space) + capacity * sizeof(struct mapping));
}

struct space *space_create(void)
{
	return space_allocate(0);
}

struct space *space_ref(struct space *space)
{
	return g_atomic_rc_box_acquire(space);
}

static void space_clear(void *data)
{
	struct space *space = data;

	for (size_t i = 0; i < space->count; i++) {
		module_unref(space->mappings[i].module);
		g_bytes_unref(space->mappings[i].code);
		g_ref_string_release(space->mappings[i].name);
	}
}

void space_unref(struct space *space)
{
	if (space)
		g_atomic_rc_box_release_full(space, space_clear);
}

static void append(struct space *space, const struct mapping *mapping)
{
	struct mapping *copy = &space->mappings[space->count++];

	*copy = *mapping;
	module_ref(copy->module);
	if (copy->code)
		g_bytes_ref(copy->code);
	copy->name = g_ref_string_new_intern(mapping->name);
}

struct space *space_change(const struct space *space, uint64_t start, uint64_t end,
			   const struct mapping *added)
{
	struct space *changed = space_allocate(space->count + 1);

	for (size_t i = 0; i < space->count; i++) {
		if (space->mappings[i].end <= start || space->mappings[i].start >= end)
			append(changed, &space->mappings[i]);
	}
	if (added)
		append(changed, added);
	return changed;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	for (size_t i = 0; i < space->count; i++) {
		if (address >= space->mappings[i].start && address < space->mappings[i].end)
			return &space->mappings[i];
	}
	return NULL;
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
