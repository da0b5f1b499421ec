#include "harness/suites/malformed/forgery.h"

#include <dwarf.h>
#include <sys/mman.h>

#include "harness/base/io.h"

bool section_file_offset(const struct cfi_section *section, size_t *offset)
{
	if (!section->bytes)
		return false;
	*offset = (uintptr_t)section->bytes - (uintptr_t)section->image->bytes;
	return *offset < section->image->size && section->size <= section->image->size - *offset;
}

static struct module *module_of_bytes(const char *name, const uint8_t *bytes, size_t size,
				      int debug_fd)
{
	AUTO_CLOSE int fd = memfd_create("framecheck-forged-module", MFD_CLOEXEC);
	struct fc_error err;

	return fd >= 0 && io_write_all(fd, bytes, size) ? module_create(name, fd, debug_fd, &err)
							: NULL;
}

static void put_mapping(struct space **space, const struct mapping *mapping)
{
	struct space *changed = space_change(*space, mapping->start, mapping->end, mapping);

	space_unref(*space);
	*space = changed;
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

/* File offsets in the forged program, whose one segment is the whole file. */
enum {
	PROGRAM_BASE = 0x400000,
	EH_FRAME_AT = 0x100,
	NAMES_AT = 0x180,
	SECTIONS_AT = 0x200,
	DATA_AT = 0x340,
	DATA_SIZE = 0x40,
	CODE_AT = 0x400,
	PROGRAM_SIZE = 0x1000,
	STACK_BASE = 0x7000000,
	FRAME_BYTES = 16,
	FORGED_FRAMES = 3,
};

struct pen {
	const struct arch *arch;
	uint8_t *at;
};

static void put(struct pen *pen, size_t size, uint64_t value)
{
	store_uint(pen->at, size, pen->arch->big_endian, value);
	pen->at += size;
}

static void put_words(struct pen *pen, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put(pen, pen->arch->word_size, values[i]);
}

static void put_bytes(struct pen *pen, const void *bytes, size_t size)
{
	pen->at = mempcpy(pen->at, bytes, size);
}

static void put_headers(struct pen pen)
{
	const bool wide = pen.arch->word_size == 8;
	const size_t header_size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	const uint8_t ident[EI_NIDENT] = {ELFMAG0,
					  ELFMAG1,
					  ELFMAG2,
					  ELFMAG3,
					  wide ? ELFCLASS64 : ELFCLASS32,
					  pen.arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB,
					  EV_CURRENT};

	put_bytes(&pen, ident, sizeof(ident));
	put(&pen, 2, ET_EXEC);
	put(&pen, 2, pen.arch->elf_machine);
	put(&pen, 4, EV_CURRENT);
	put_words(&pen, (const uint64_t[]){PROGRAM_BASE + CODE_AT, header_size, SECTIONS_AT}, 3);
	put(&pen, 4, 0);
	put(&pen, 2, header_size);
	put(&pen, 2, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
	put(&pen, 2, 1);
	put(&pen, 2, wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
	put(&pen, 2, 4); /* sections: none, the names, .eh_frame, .rodata */
	put(&pen, 2, 1);

	put(&pen, 4, PT_LOAD);
	if (wide)
		put(&pen, 4, PF_R | PF_X);
	put_words(&pen,
		  (const uint64_t[]){0, PROGRAM_BASE, PROGRAM_BASE, PROGRAM_SIZE, PROGRAM_SIZE}, 5);
	if (!wide)
		put(&pen, 4, PF_R | PF_X);
	put(&pen, pen.arch->word_size, PROGRAM_SIZE);
}

static void put_section(struct pen *pen, uint32_t name, uint32_t type, uint64_t offset,
			uint64_t size)
{
	const bool loaded = type == SHT_PROGBITS;

	put(pen, 4, name);
	put(pen, 4, type);
	put_words(pen,
		  (const uint64_t[]){loaded ? SHF_ALLOC : 0, loaded ? PROGRAM_BASE + offset : 0,
				     offset, size},
		  4);
	put(pen, 8, 0);
	put_words(pen, (const uint64_t[]){type != SHT_NULL, 0}, 2);
}

/* One row for all the code: a frame of FRAME_BYTES whose lowest word is the return address. */
static size_t put_eh_frame(struct pen pen)
{
	const struct arch *arch = pen.arch;
	const int link = regset_next(arch_regs_with_role(arch, ROLE_LINK), 0);
	const uint8_t column = (uint8_t)arch->regs[link < 0 ? REG_PC : link].dwarf;
	const uint8_t cie[16] = {1,
				 0,
				 1,
				 0x7f /* a data alignment of -1 */,
				 column,
				 DW_CFA_def_cfa,
				 (uint8_t)arch->regs[REG_SP].dwarf,
				 FRAME_BYTES,
				 DW_CFA_offset_extended,
				 column,
				 FRAME_BYTES};
	const uint8_t *start = pen.at;

	put(&pen, 4, 4 + sizeof(cie));
	put(&pen, 4, 0);
	put_bytes(&pen, cie, sizeof(cie));
	put(&pen, 4, 4 + 2 * (uint64_t)arch->word_size);
	put(&pen, 4, (uint64_t)(pen.at - start));
	put_words(&pen, (const uint64_t[]){PROGRAM_BASE + CODE_AT, PROGRAM_SIZE - CODE_AT}, 2);
	put(&pen, 4, 0);
	return (size_t)(pen.at - start);
}

/* No two bytes are equal, and no target takes any of its bits for a signature or a mode. */
static uint64_t file_return_address(const struct arch *arch)
{
	return arch->word_size == 8 ? 0x1234567890 : 0x12345670;
}

uint64_t forged_file_pc(const struct arch *arch)
{
	return arch_return_address(arch, file_return_address(arch));
}

uint64_t forged_file_word(const struct arch *arch, uint64_t place)
{
	const uint64_t offsets[FORGED_FILE_WORDS] = {16, 33, DATA_SIZE - arch->word_size};

	return PROGRAM_BASE + DATA_AT + offsets[place % FORGED_FILE_WORDS];
}

static struct module *forge_program(const struct arch *arch)
{
	static const char names[] = "\0.shstrtab\0.eh_frame\0.rodata";
	uint8_t file[PROGRAM_SIZE] = {0};
	struct pen sections = {arch, file + SECTIONS_AT};

	put_headers((struct pen){arch, file});
	memcpy(file + NAMES_AT, names, sizeof(names));
	put_section(&sections, 0, SHT_NULL, 0, 0);
	put_section(&sections, 1, SHT_STRTAB, NAMES_AT, sizeof(names));
	put_section(&sections, sizeof("\0.shstrtab"), SHT_PROGBITS, EH_FRAME_AT,
		    put_eh_frame((struct pen){arch, file + EH_FRAME_AT}));
	put_section(&sections, sizeof("\0.shstrtab\0.eh_frame"), SHT_PROGBITS, DATA_AT, DATA_SIZE);
	memset(file + DATA_AT, 0x55, DATA_SIZE);
	for (uint64_t place = 0; place < FORGED_FILE_WORDS; place++)
		store_uint(file + forged_file_word(arch, place) - PROGRAM_BASE, arch->word_size,
			   arch->big_endian, file_return_address(arch));
	return module_of_bytes("forged", file, sizeof(file), -1);
}

struct sample *forge_sample(const struct arch *arch)
{
	struct module *module = forge_program(arch);
	uint8_t stack[FORGED_FRAMES * FRAME_BYTES] = {0};

	if (!module)
		return NULL;
	struct sample draft = {.tid = 1,
			       .truth = TRUTH_LOST,
			       .space = space_create(),
			       .segments = {{STACK_BASE, sizeof(stack), stack}},
			       .segment_count = 1};

	put_mapping(&draft.space, &(struct mapping){PROGRAM_BASE, PROGRAM_BASE + PROGRAM_SIZE,
						    .module = module, .name = module->name});
	for (int reg = 0; reg < arch->reg_count; reg++)
		regs_set(&draft.sampled.regs, reg, (uint64_t)reg);
	regs_set(&draft.sampled.regs, REG_PC, PROGRAM_BASE + CODE_AT);
	regs_set(&draft.sampled.regs, REG_SP, STACK_BASE);
	for (size_t frame = 1; frame < FORGED_FRAMES; frame++)
		store_uint(stack + (frame - 1) * FRAME_BYTES, arch->word_size, arch->big_endian,
			   PROGRAM_BASE + CODE_AT + 0x40 * frame);
	struct sample *sample = sample_create(&draft);

	space_unref(draft.space);
	module_unref(module);
	return sample;
}
