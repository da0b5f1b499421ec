/*
 * The adapter for libunwind's remote interface: `libunwind [STEM]`. The library unwinds only the
 * target that it was built for, so it is in a stage. That interface leaves it to the client to find
 * a module's tables, which is done here.
 */
#include <dwarf.h>

#include "harness/replicas/staging.h"

enum {
	INDEX_ENTRY_SIZE = 8,
	INDEX_ALIGNMENT = 4096,
};

static struct stage stage = {.subject = "libunwind"};
static struct space *held; /* what the stage has the memory of, or NULL */

/* It has other calls for the rest, which most of its targets leave unfinished. */
static struct regset reported_regs(const struct arch *arch)
{
	struct regset regs = regset_minus(arch_frame_regs(arch), regset_of(REG_PC));

	regset_each (index, regs) {
		if (arch->first_float && arch->regs[index].dwarf >= arch->first_float)
			regset_remove(&regs, index);
	}
	return regs;
}

static void put_table(const struct mapping *mapping, enum remote_table kind, uint64_t base,
		      uint64_t address, uint64_t size)
{
	stage_put_range(&stage, ORDER_TABLE, mapping->start, mapping->end - mapping->start);
	stage_put(&stage, kind);
	stage_put(&stage, base);
	stage_put(&stage, address);
	stage_put(&stage, size);
}

/* False unless .eh_frame_hdr has a table in the one encoding that libunwind searches. */
static bool put_header_table(const struct mapping *mapping)
{
	static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					DW_EH_PE_datarel | DW_EH_PE_sdata4};
	const struct image *image = mapping->module->image;
	const struct cfi_section *header = &image->eh_frame_hdr;
	const uint64_t base = mapping->bias + header->address;
	struct cursor c = cursor_over(header->bytes, header->size, image->arch->big_endian);
	const uint8_t *encodings = cursor_bytes(&c, sizeof(usual));

	cursor_u32(&c); /* the address of .eh_frame */
	const uint64_t count = cursor_u32(&c);

	if (!cursor_ok(&c) || memcmp(encodings, usual, sizeof(usual)) != 0)
		return false;
	put_table(mapping, TABLE_OF_FDES, base, base + header->size - c.left,
		  count * INDEX_ENTRY_SIZE);
	return true;
}

/*
 * Without a header, libunwind's local unwinder scans .eh_frame. The remote one cannot, so it gets
 * an index of ours, at *UNUSED_ADDRESS, which then moves on.
 */
static void put_own_table(const struct mapping *mapping, uint64_t *unused_address)
{
	const struct image *image = mapping->module->image;
	const uint64_t base = image->tables[TABLE_EH_FRAME].address;
	const GArray *entries = module_entries(mapping->module, TABLE_EH_FRAME);
	const size_t size = (size_t)entries->len * INDEX_ENTRY_SIZE;
	g_autofree uint8_t *index = g_malloc(size);

	if (!size)
		return;
	for (size_t i = 0; i < entries->len; i++) {
		const struct cfi_entry *entry = &g_array_index(entries, struct cfi_entry, i);
		uint8_t *pair = index + i * INDEX_ENTRY_SIZE;

		store_uint(pair, 4, image->arch->big_endian, entry->start - base);
		store_uint(pair + 4, 4, image->arch->big_endian, entry->offset);
	}
	*unused_address = (*unused_address - size) / INDEX_ALIGNMENT * INDEX_ALIGNMENT;
	stage_put_bytes(&stage, *unused_address, index, size);
	put_table(mapping, TABLE_OF_FDES, mapping->bias + base, *unused_address, size);
}

static void put_segments(const struct mapping *mapping)
{
	const struct image *image = mapping->module->image;
	const struct cfi_section *frames = &image->tables[TABLE_EH_FRAME];

	for (const GElf_Phdr *s = image->segments; s < image->segments + image->segment_count;
	     s++) {
		const struct cursor bytes = image_bytes_at(image, s->p_vaddr);

		if (s->p_type == PT_LOAD)
			stage_put_bytes(&stage, mapping->bias + s->p_vaddr, bytes.at, bytes.left);
	}
	/* A JIT's table is in no segment. */
	if (!image_bytes_at(image, frames->address).left)
		stage_put_bytes(&stage, mapping->bias + frames->address, frames->bytes,
				frames->size);
}

static void put_space(const struct arch *arch, const struct space *space)
{
	/* The kernel's end of the address space. */
	uint64_t unused_address = arch_word_mask(arch) - 0xffffff;

	stage_put(&stage, ORDER_FORGET);
	for (const struct mapping *m = space->mappings; m < space->mappings + space->count; m++) {
		if (m->code)
			stage_put_bytes(&stage, m->start, g_bytes_get_data(m->code, NULL),
					g_bytes_get_size(m->code));
		if (!m->module)
			continue;
		const struct cfi_section *exidx = &m->module->image->tables[TABLE_EXIDX];

		put_segments(m);
		if (!put_header_table(m))
			put_own_table(m, &unused_address);
		if (exidx->size)
			put_table(m, TABLE_OF_EXIDX, 0, m->bias + exidx->address, exidx->size);
	}
}

static bool prepare(const struct arch *arch, struct space *space, struct fc_error *err)
{
	if (!stage_suits(&stage, (struct stage_needs){arch})) {
		g_clear_pointer(&held, space_unref);
		if (!stage_start(&stage, (struct stage_needs){arch}, err))
			return false;
	}
	if (held != space) {
		g_clear_pointer(&held, space_unref);
		held = space_ref(space);
		put_space(arch, space);
	}
	return true;
}

static void put_sample(const struct sample_message *message, const struct arch *arch,
		       const struct regs *regs)
{
	const struct regset given = regset_minus(regs->known, regset_of(REG_PC));
	const size_t stack_size = regset_has(regs->known, REG_SP) ? message->stack_size : 0;

	stage_put_range(&stage, ORDER_STACK, regs->value[REG_SP], stack_size);
	fwrite(message->stack, 1, stack_size, stage.tool.in);
	stage_put(&stage, ORDER_REGISTERS);
	stage_put(&stage, message->signature_mask);
	stage_put(&stage, regset_has(regs->known, REG_PC));
	stage_put(&stage, regs->value[REG_PC]);
	stage_put(&stage, regset_count(given));
	regset_each (index, given) {
		stage_put(&stage, (uint64_t)arch->regs[index].dwarf);
		stage_put(&stage, regs->value[index]);
	}
	stage_put(&stage, ORDER_UNWIND);
	stage_put(&stage, message->frame_limit);
	stage_put(&stage, message->flags & SAMPLE_WANTS_TIME);
	stage_put(&stage, regset_count(reported_regs(arch)));
	stage_put_columns(&stage, arch, reported_regs(arch));
}

static void unwind(const struct sample_message *message, struct kit_reply *reply)
{
	static char detail[64];
	const struct arch *arch = arch_by_name(message->arch);
	uint64_t end[EVENT_WORDS];
	struct fc_error err;

	if (!arch || !stage_exists(&stage, arch)) {
		kit_stop(reply, STOP_REFUSED, "unknown target");
		return;
	}
	AUTO(sample) sample = replica_sample(message, arch);

	if (!prepare(arch, sample->space, &err)) {
		replica_unable(reply, &err);
		return;
	}
	put_sample(message, arch, &sample->sampled.regs);
	stage_report(&stage, reply, end);
	if (fread(detail, 1, MIN(end[2], sizeof(detail)), stage.tool.out) != end[2])
		replica_follow(tool_finish(&stage.tool));
	kit_stop(reply, (enum stop_reason)end[1], end[2] ? detail : NULL);
}

static void describe(struct kit_reply *reply)
{
	stage_describe(&stage, reply);
	if (!stage.stem)
		declare_host(reply);
	/* .debug_frame is a build option, which is off by default but for arm and aarch64. */
	kit_declare(reply, "tables", "eh_frame exidx");
	for (size_t i = 0; i < arch_count; i++) {
		if (stage_exists(&stage, arches[i]))
			declare_arch(reply, arches[i], reported_regs(arches[i]));
	}
}

int main(int argc, char **argv)
{
	stage.stem = argc > 1 ? argv[1] : NULL;
	const int status =
		replica_serve((struct kit_adapter){.describe = describe, .unwind = unwind});

	tool_finish(&stage.tool);
	return status;
}
