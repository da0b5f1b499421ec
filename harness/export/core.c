#include "harness/export/core.h"

#include <inttypes.h>
#include <signal.h>

#include "arch/peers.h"
#include "harness/base/outfile.h"
#include "harness/modules/elf_fields.h"
#include "harness/subject/layout.h"

struct core {
	const struct sample *sample;
	const struct arch *arch;
	const struct saved_modules *saved;
	const GArray *regions;
	const struct mapping *program;
	GElf_Ehdr program_header;
	uint64_t signature_mask;
};

static void put_note(struct fields *notes, uint32_t type, const struct fields *contents)
{
	const bool is_linux = type >= NT_PPC_VMX && type != NT_FILE;
	const char *owner = is_linux ? "LINUX" : "CORE";

	fields_put(notes, 4, strlen(owner) + 1);
	fields_put(notes, 4, contents->buffer.size);
	fields_put(notes, 4, type);
	buffer_put_string(&notes->buffer, owner);
	fields_align(notes, 4);
	buffer_put(&notes->buffer, contents->buffer.bytes, contents->buffer.size);
	fields_align(notes, 4);
}

/* Registers that were not recorded are 0: a core file has no way to say so. */
static void put_registers(struct fields *f, const struct core_note *note, const struct regs *regs)
{
	const size_t base = f->buffer.size;

	fields_put_zeros(f, note->size);
	for (const struct note_bank *bank = note->banks; bank->count; bank++) {
		const size_t size = bank->stride ? MIN(bank->stride, 8) : f->arch->word_size;

		for (int i = 0; i < bank->count; i++) {
			const int index = arch_reg_by_dwarf(f->arch, bank->dwarf + i);
			const size_t at = base + bank->offset + (size_t)i * bank->stride;

			if (index >= 0 && regset_has(regs->known, index))
				fields_set(
					f, at, size,
					load_uint(f->buffer.bytes + at, size, f->arch->big_endian) |
						regs->value[index]);
		}
	}
}

static size_t long_alignment(const struct arch *arch)
{
	return peers_of(arch)->core_alignment ? peers_of(arch)->core_alignment : arch->word_size;
}

/* struct elf_prstatus */
static void put_status(struct fields *f, const struct core_note *note, const struct sample *sample)
{
	const size_t word = f->arch->word_size;

	fields_put(f, 4, SIGTRAP);
	fields_put_zeros(f, 8);
	fields_put(f, 2, SIGTRAP);
	fields_align(f, long_alignment(f->arch));
	fields_put_zeros(f, 2 * word); /* the pending and blocked signals */
	fields_put(f, 4, REPLAY_PID + sample->tid - 1);
	fields_put_zeros(f, 12 + 8 * word); /* three more ids, and four times */
	put_registers(f, note, &sample->sampled.regs);
	fields_put(f, 4, 1);
	fields_align(f, long_alignment(f->arch));
}

/* struct elf_prpsinfo, from which libdw takes the pid. */
static void put_process_note(struct fields *notes, const struct core *core)
{
	enum {
		NAME_SIZE = 16,
		ARGUMENTS_SIZE = 80
	};
	AUTO_FIELDS f = {core->arch};
	const char *name = strrchr(saved_module_path(core->saved, core->program->module), '/') + 1;

	fields_put_zeros(&f, 2 * (size_t)core->arch->word_size +
				     (peers_of(core->arch)->short_uids ? 4 : 8));
	fields_put(&f, 4, REPLAY_PID);
	fields_put_zeros(&f, 12 + NAME_SIZE + ARGUMENTS_SIZE);
	char *end = (char *)f.buffer.bytes + f.buffer.size;

	g_strlcpy(end - ARGUMENTS_SIZE - NAME_SIZE, name, NAME_SIZE);
	g_strlcpy(end - ARGUMENTS_SIZE, name, ARGUMENTS_SIZE);
	put_note(notes, NT_PRPSINFO, &f);
}

/* From these gdb learns where a position-independent program was loaded. */
static void put_auxv_note(struct fields *notes, const struct core *core)
{
	const struct image *image = core->program->module->image;
	const GElf_Ehdr *header = &core->program_header;
	const struct peers *peers = peers_of(core->arch);
	uint64_t first_byte = 0;
	AUTO_FIELDS f = {core->arch};

	for (size_t i = 0; i < image->segment_count; i++) {
		if (image->segments[i].p_type == PT_LOAD && image->segments[i].p_offset == 0)
			first_byte = core->program->bias + image->segments[i].p_vaddr;
	}
	const uint64_t entries[] = {
		AT_PHDR,   first_byte + header->e_phoff,
		AT_PHENT,  header->e_phentsize,
		AT_PHNUM,  header->e_phnum,
		AT_PAGESZ, EXPORT_PAGE_SIZE,
		AT_ENTRY,  core->program->bias + header->e_entry,
		AT_HWCAP,  peers->hwcap | (core->signature_mask ? peers->signature_hwcap : 0),
		AT_NULL,   0};

	for (size_t i = 0; i < ARRAY_LEN(entries); i++)
		fields_put_word(&f, entries[i]);
	put_note(notes, NT_AUXV, &f);
}

static int compare_regions(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* By address, as the kernel has it. libdwfl relies on that. */
static void put_file_note(struct fields *notes, const struct core *core)
{
	g_autoptr(GArray) sorted = g_array_copy((GArray *)core->regions);
	const struct region *regions = (void *)sorted->data;
	AUTO_FIELDS f = {core->arch};

	g_array_sort(sorted, compare_regions);
	fields_put_word(&f, core->regions->len);
	fields_put_word(&f, EXPORT_PAGE_SIZE);
	for (guint i = 0; i < core->regions->len; i++) {
		fields_put_word(&f, regions[i].start);
		fields_put_word(&f, regions[i].end);
		fields_put_word(&f, regions[i].offset / EXPORT_PAGE_SIZE);
	}
	for (guint i = 0; i < core->regions->len; i++)
		buffer_put_string(&f.buffer,
				  saved_module_path(core->saved, regions[i].mapping->module));
	put_note(notes, NT_FILE, &f);
}

static void put_signature_note(struct fields *notes, const struct core *core)
{
	AUTO_FIELDS f = {core->arch};

	fields_put_word(&f, core->signature_mask); /* of data, then of code */
	fields_put_word(&f, core->signature_mask);
	if (core->signature_mask && peers_of(core->arch)->signature_note)
		put_note(notes, peers_of(core->arch)->signature_note, &f);
}

static void put_notes(struct fields *notes, const struct core *core)
{
	for (const struct core_note *note = peers_of(core->arch)->core_notes; note->type; note++) {
		AUTO_FIELDS f = {core->arch};

		if (note->type == NT_PRSTATUS)
			put_status(&f, note, core->sample);
		else
			put_registers(&f, note, &core->sample->sampled.regs);
		put_note(notes, note->type, &f);
	}
	put_signature_note(notes, core);
	put_process_note(notes, core);
	put_auxv_note(notes, core);
	put_file_note(notes, core);
}

/* A segment of the core file. Whatever its bytes do not cover is zeros. */
struct piece {
	GElf_Phdr header;
	const uint8_t *bytes;
	size_t skip, size;
};

static void add_piece(GArray *pieces, GElf_Phdr header, const uint8_t *bytes)
{
	g_array_append_vals(pieces, &(struct piece){header, bytes, 0, header.p_filesz}, 1);
}

/* libdw takes segments to be whole pages. */
static void add_pages(GArray *pieces, const struct segment *stack, uint32_t flags)
{
	const size_t skip = stack->address % EXPORT_PAGE_SIZE;
	const size_t size =
		(skip + stack->size + EXPORT_PAGE_SIZE - 1) / EXPORT_PAGE_SIZE * EXPORT_PAGE_SIZE;
	const struct piece piece = {{PT_LOAD, flags, .p_vaddr = stack->address - skip,
				     .p_filesz = size, .p_memsz = size,
				     .p_align = EXPORT_PAGE_SIZE},
				    stack->bytes,
				    skip,
				    stack->size};

	g_array_append_val(pieces, piece);
}

static int compare_pieces(const void *left, const void *right)
{
	const GElf_Phdr *a = left, *b = right;

	return (a->p_vaddr > b->p_vaddr) - (a->p_vaddr < b->p_vaddr);
}

/* Writable data was not recorded, so its segments are there but empty. */
static void add_memory(GArray *pieces, const struct core *core)
{
	for (guint i = 0; i < core->regions->len; i++) {
		const struct region *region = &g_array_index(core->regions, struct region, i);
		const struct image *image = region->mapping->module->image;
		const uint64_t size = region->end - region->start;
		const bool constant = !(region->flags & PF_W) || region->flags & PF_X;

		add_piece(pieces,
			  (GElf_Phdr){PT_LOAD, region->flags, .p_vaddr = region->start,
				      .p_filesz = constant ? MIN(size, image->size - region->offset)
							   : 0,
				      .p_memsz = size, .p_align = EXPORT_PAGE_SIZE},
			  image->bytes + region->offset);
	}
	for (size_t i = 0; i < core->sample->segment_count; i++)
		add_pages(pieces, &core->sample->segments[i], PF_R | PF_W);
	for (size_t i = 0; i < core->sample->space->count; i++) {
		const struct mapping *mapping = &core->sample->space->mappings[i];

		if (mapping->code)
			add_pages(pieces,
				  &(struct segment){.address = mapping->start,
						    .size = g_bytes_get_size(mapping->code),
						    .bytes = g_bytes_get_data(mapping->code, NULL)},
				  PF_R | PF_X);
	}
	g_array_sort(pieces, compare_pieces);
}

static bool write_core(const struct core *core, const char *path, struct fc_error *err)
{
	g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
	AUTO_FIELDS notes = {core->arch};
	AUTO_FIELDS file = {core->arch};
	AUTO_FIELDS headers = {core->arch};

	put_notes(&notes, core);
	add_piece(pieces, (GElf_Phdr){PT_NOTE, .p_filesz = notes.buffer.size, .p_align = 4},
		  notes.buffer.bytes);
	add_memory(pieces, core);
	/* lldb needs the OS ABI, or one of the further notes that a kernel adds under LINUX. */
	fields_put_elf_header(&file, &(GElf_Ehdr){.e_ident[EI_OSABI] = ELFOSABI_LINUX,
						  .e_type = ET_CORE,
						  .e_flags = core->program_header.e_flags,
						  .e_phnum = pieces->len});
	const size_t table = file.buffer.size;

	fields_put_zeros(&file, pieces->len * sizeof(GElf_Phdr));
	for (guint i = 0; i < pieces->len; i++) {
		struct piece *piece = &g_array_index(pieces, struct piece, i);

		fields_align(&file, piece->header.p_align);
		piece->header.p_offset = file.buffer.size;
		fields_put_zeros(&file, piece->skip);
		buffer_put(&file.buffer, piece->bytes, piece->size);
		fields_put_zeros(&file, piece->header.p_filesz - piece->skip - piece->size);
		fields_put_segment_header(&headers, &piece->header);
	}
	memcpy(file.buffer.bytes + table, headers.buffer.bytes, headers.buffer.size);
	return outfile_save(path, file.buffer.bytes, file.buffer.size, err);
}

/* gdb finds libraries by the loader's list, which is in data that was not recorded. */
static bool write_script(const struct core *core, const char *core_path, struct fc_error *err)
{
	g_autofree char *path = g_strconcat(core_path, ".gdb", NULL);
	g_autoptr(GString) script =
		g_string_new("set confirm off\nset osabi GNU/Linux\nset backtrace past-main on\n");
	const struct mapping *previous = NULL;

	g_autofree char *folder = g_path_get_dirname(core_path);
	g_autofree char *name = g_path_get_basename(core_path);

	/* Since gdb 16, core-file needs the quotes that it took literally before. cd never does. */
	g_string_append_printf(script, "file '%s'\ncd %s\ncore-file %s\n",
			       saved_module_path(core->saved, core->program->module), folder, name);
	for (guint i = 0; i < core->regions->len; i++) {
		const struct mapping *m = g_array_index(core->regions, struct region, i).mapping;
		const char *file = saved_module_path(core->saved, m->module);

		if (m != previous && m != core->program)
			g_string_append_printf(script, "add-symbol-file '%s' -o 0x%" PRIx64 "\n",
					       file, m->bias);
		if (m != previous && m->module->image->debug_elf)
			g_string_append_printf(script,
					       "add-symbol-file '%s.debug' -o 0x%" PRIx64 "\n",
					       file, m->bias);
		previous = m;
	}
	g_string_append(script, "set confirm on\n");
	return outfile_save(path, script->str, script->len, err);
}

static bool is_program(const struct image *image)
{
	GElf_Dyn entry;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
			if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
				return true;
		}
	}
	GElf_Ehdr file;

	return gelf_getehdr(image->elf, &file) && file.e_type == ET_EXEC;
}

const struct mapping *core_program(const struct space *space)
{
	const struct mapping *program = NULL;

	for (const struct mapping *m = space->mappings; m < space->mappings + space->count; m++) {
		if (m->module && (!program || (!is_program(program->module->image) &&
					       is_program(m->module->image))))
			program = m;
	}
	return program;
}

bool core_export(const struct sample *sample, const struct arch *arch, uint64_t signature_mask,
		 struct saved_modules *saved, struct fc_error *err)
{
	g_autoptr(GArray) regions = space_regions(sample->space);
	g_autofree char *path = g_build_filename(saved->folder, "core", NULL);
	struct core core = {.sample = sample,
			    .arch = arch,
			    .saved = saved,
			    .regions = regions,
			    .program = core_program(sample->space),
			    .signature_mask = signature_mask};

	if (!core.program || !gelf_getehdr(core.program->module->image->elf, &core.program_header))
		return error_set(err, "no ELF file is mapped in this sample; choose another");
	if (strpbrk(saved->folder, "'\\\n"))
		return error_set(
			err, "a gdb script cannot name a folder that has a quote, a backslash or a "
			     "line break in its path; name another");
	return saved_modules_add(saved, sample->space, err) && write_core(&core, path, err) &&
	       write_script(&core, path, err);
}
