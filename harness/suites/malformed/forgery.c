#include "harness/suites/malformed/forgery.h"

#include <dwarf.h>

bool section_file_offset(const struct cfi_section *section, size_t *offset)
{
	if (!section->bytes)
		return false;
	*offset = (uintptr_t)section->bytes - (uintptr_t)section->image->bytes;
	return *offset < section->image->size && section->size <= section->image->size - *offset;
}

static void put_mapping(struct space **space, const struct mapping *mapping)
{
	space_update(space, mapping->start, mapping->end, mapping);
}

struct space *space_with_copy(const struct space *space, const struct module *module,
			      const uint8_t *bytes)
{
	struct module *copy =
		module_of_bytes(module->name, bytes, module->image->size, module->debug_fd);

	if (!copy)
		return NULL;
	struct space *changed = space_create();

	for (size_t i = 0; i < space->count; i++) {
		struct mapping mapping = space->mappings[i];

		if (mapping.module == module)
			mapping.module = copy;
		put_mapping(&changed, &mapping);
	}
	module_unref(copy);
	return changed;
}

/* File offsets in the forged library, whose one segment is the whole file. */
enum {
	NAMES_AT = 0x180,
	SECTIONS_AT = 0x200,
	CODE_AT = 0x400,
	STACK_BASE = 0x7000000,
	FUNCTION_BYTES = 16,
};

static void put_section(struct fields *f, uint32_t name, uint32_t type, uint64_t offset,
			uint64_t size)
{
	const bool loaded = type == SHT_PROGBITS;

	fields_put_section_header(f, &(GElf_Shdr){.sh_name = name,
						  .sh_type = type,
						  .sh_flags = loaded ? SHF_ALLOC : 0,
						  .sh_addr = loaded ? PROGRAM_BASE + offset : 0,
						  .sh_offset = offset,
						  .sh_size = size,
						  .sh_addralign = type != SHT_NULL});
}

static void put_fde(struct fields *f, size_t cie_at, uint64_t code_at, uint64_t code_size)
{
	fields_put(f, 4, 4 + 2 * (uint64_t)f->arch->word_size);
	fields_put(f, 4, f->buffer.size - cie_at);
	fields_put_word(f, PROGRAM_BASE + code_at);
	fields_put_word(f, code_size);
}

/* In every frame. 0.196 mixes up those of a signal frame on s390, which a probe shows. */
static uint64_t forged_value(const struct arch *arch, int reg)
{
	return (uint64_t)(arch->first_float && arch->regs[reg].dwarf >= arch->first_float
				  ? arch->first_float
				  : reg);
}

/* 31-bit s390 keeps the addressing mode above an address of code. */
static uint64_t stored_pc(const struct arch *arch, const struct form *form, uint64_t pc)
{
	return form->traits & FORM_NARROW && arch->elf_machine == EM_S390 ? pc | 1U << 31 : pc;
}

/*
 * What s390's kernel puts on the stack for a handler without SA_SIGINFO: room for a callee, the old
 * mask, a pointer to the registers, and those. The frame that it interrupted is the next of STACK.
 */
static void put_signal_frame(struct fields *stack, const struct arch *arch, const struct form *form)
{
	enum {
		GPRS = 16,
		FPRS = 16,
		ACCESS_AND_CONTROL_BYTES = 16 * 4 + 8
	};
	const size_t word = form_word_size(form, arch);

	fields_pad_to(stack, PROGRAM_TRAMPOLINE * FRAME_BYTES + GPRS * word + 32 + 8);
	fields_put(stack, word, STACK_BASE + stack->buffer.size + 8);
	fields_put_zeros(stack, 8); /* up to the PSW's address, past its mask */
	fields_put(stack, word, stored_pc(arch, form, forged_pc(PROGRAM_TRAMPOLINE + 1)));
	for (int dwarf = 0; dwarf < GPRS + FPRS; dwarf++) {
		const int reg = arch_reg_by_dwarf(arch, dwarf);

		fields_put_zeros(stack, dwarf == GPRS ? ACCESS_AND_CONTROL_BYTES : 0);
		fields_put(stack, dwarf < GPRS ? word : 8,
			   reg == REG_SP ? STACK_BASE + (PROGRAM_TRAMPOLINE + 1) * FRAME_BYTES
					 : forged_value(arch, reg));
	}
	fields_put_zeros(stack, 4 + GPRS * 4); /* the signal, and a 31-bit process's high halves */
}

/* PCS has one for each frame. */
static struct sample *sample_with(const struct arch *arch, const struct form *form,
				  struct space *space, const uint64_t *pcs, size_t frames)
{
	AUTO_FIELDS stack = {.arch = arch};

	fields_put_zeros(&stack, frames * FRAME_BYTES);
	for (size_t frame = 1; frame < frames; frame++)
		fields_set(&stack, (frame - 1) * FRAME_BYTES, form_word_size(form, arch),
			   stored_pc(arch, form, pcs[frame]));
	if (form->traits & FORM_TRAMPOLINE)
		put_signal_frame(&stack, arch, form);
	struct sample draft = {.tid = 1,
			       .truth = TRUTH_LOST,
			       .space = space,
			       .segments = {{STACK_BASE, stack.buffer.size, stack.buffer.bytes}},
			       .segment_count = 1};

	for (int reg = 0; reg < arch->reg_count; reg++)
		regs_set(&draft.sampled.regs, reg, forged_value(arch, reg));
	regs_set(&draft.sampled.regs, REG_PC, pcs[0]);
	regs_set(&draft.sampled.regs, REG_SP, STACK_BASE);
	return sample_create(&draft);
}

static void put_module(struct space **space, struct module *module, uint64_t bias, uint64_t size)
{
	put_mapping(space, &(struct mapping){PROGRAM_BASE + bias, PROGRAM_BASE + bias + size,
					     .bias = bias, .module = module, .name = module->name});
}

/* MODULE, COUNT times, each STRIDE bytes after the one before. Takes the caller's reference. */
static struct space *space_of(struct module *module, unsigned count, uint64_t stride)
{
	struct space *space = space_create();

	for (uint64_t bias = 0; bias < count * stride; bias += stride)
		put_module(&space, module, bias, stride);
	module_unref(module);
	return space;
}

/*
 * libdw is told of the newest first. So the program comes at the start of a gap between two others,
 * and further ones then touch it, and them, from each side.
 */
static struct space *space_among_others(const struct arch *arch, struct module *module)
{
	static const int places[] = {5, 4, -2, 2, 1, 0, 3, -1};
	static const struct form without_tables = {.debug_frame = PLACE_NOWHERE};
	struct module *other = program_forge(arch, &without_tables);
	struct space *space = space_create();

	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		if (other || !places[i])
			put_module(&space, places[i] ? other : module,
				   (uint64_t)places[i] * PROGRAM_SIZE, PROGRAM_SIZE);
	}
	module_unref(other);
	module_unref(module);
	return space;
}

struct sample *forge_sample(const struct arch *arch, const struct form *form)
{
	const uint64_t pcs[] = {forged_pc(0), forged_pc(1), forged_pc(2)};
	struct module *module = program_forge(arch, form);

	if (!module)
		return NULL;
	struct space *space = form->traits & FORM_NEIGHBOURS ? space_among_others(arch, module)
							     : space_of(module, 1, PROGRAM_SIZE);
	struct sample *sample = sample_with(arch, form, space, pcs, ARRAY_LEN(pcs));

	space_unref(space);
	return sample;
}

/* Nothing runs, so the functions lie over the tables, which are larger. */
static struct module *forge_library(const struct arch *arch, unsigned functions)
{
	static const char names[] = "\0.shstrtab\0.eh_frame\0.eh_frame_hdr";
	const size_t cie_size = 24, fde_size = 8 + 2 * (size_t)arch->word_size;
	const size_t index_size = 12 + 8 * (size_t)functions, frames_at = CODE_AT + index_size + 4,
		     frames_size = cie_size + functions * fde_size + 4;
	const size_t size = (frames_at + frames_size + PROGRAM_SIZE - 1) & -(size_t)PROGRAM_SIZE;
	const GElf_Phdr segment = code_segment(0, PROGRAM_BASE, size, size);
	AUTO_FIELDS f = {.arch = arch};

	fields_put_elf_header(&f, &(GElf_Ehdr){.e_type = ET_DYN,
					       .e_shoff = SECTIONS_AT,
					       .e_phnum = 2,
					       .e_shnum = 4,
					       .e_shstrndx = 1});
	fields_put_segment_header(&f, &segment);
	fields_put_segment_header(&f, &(GElf_Phdr){.p_type = PT_GNU_EH_FRAME,
						   .p_flags = PF_R,
						   .p_offset = CODE_AT,
						   .p_vaddr = PROGRAM_BASE + CODE_AT,
						   .p_filesz = index_size,
						   .p_memsz = index_size});
	fields_pad_to(&f, NAMES_AT);
	buffer_put(&f.buffer, names, sizeof(names));
	fields_pad_to(&f, SECTIONS_AT);
	put_section(&f, 0, SHT_NULL, 0, 0);
	put_section(&f, 1, SHT_STRTAB, NAMES_AT, sizeof(names));
	put_section(&f, sizeof("\0.shstrtab\0.eh_frame"), SHT_PROGBITS, CODE_AT, index_size);
	put_section(&f, sizeof("\0.shstrtab"), SHT_PROGBITS, frames_at, frames_size);
	fields_pad_to(&f, CODE_AT);
	buffer_put(&f.buffer,
		   (uint8_t[]){1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
			       DW_EH_PE_datarel | DW_EH_PE_sdata4},
		   4);
	fields_put(&f, 4, frames_at - f.buffer.size);
	fields_put(&f, 4, functions);
	for (size_t i = 0; i < functions; i++) {
		fields_put(&f, 4, i * FUNCTION_BYTES);
		fields_put(&f, 4, frames_at + cie_size + i * fde_size - CODE_AT);
	}
	fields_pad_to(&f, frames_at);
	program_put_cie(&f);
	for (size_t i = 0; i < functions; i++)
		put_fde(&f, frames_at, CODE_AT + i * FUNCTION_BYTES, FUNCTION_BYTES);
	fields_pad_to(&f, size);
	return module_of_bytes("forged", f.buffer.bytes, f.buffer.size, -1);
}

GPtrArray *forge_large_process(const struct arch *arch, const struct forged_size *size,
			       unsigned count)
{
	enum {
		PRIME = 40503,
		/* Each module in use has caches of its own, which would crowd the processor's. */
		USED_MODULES = 16
	};
	struct module *module = forge_library(arch, size->functions);

	if (!module)
		return NULL;
	const uint64_t stride = module->image->size, used = MIN(size->modules, USED_MODULES);
	struct space *space = space_of(module, size->modules, stride);
	GPtrArray *samples = g_ptr_array_new_with_free_func((GDestroyNotify)sample_destroy);
	g_autofree uint64_t *pcs = g_new(uint64_t, size->frames);

	for (uint64_t turn = 0; samples->len < count;) {
		for (size_t i = 0; i < size->frames; i++, turn++)
			pcs[i] = PROGRAM_BASE + turn % used * (size->modules / used) * stride +
				 CODE_AT + turn * PRIME % size->functions * FUNCTION_BYTES + 4;
		g_ptr_array_add(samples, sample_with(arch, forms, space, pcs, size->frames));
	}
	space_unref(space);
	return samples;
}
