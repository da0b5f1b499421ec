#include "harness/suites/malformed/program.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/io.h"

static int file_of_bytes(const uint8_t *bytes, size_t size)
{
	int fd = memfd_create("framecheck-forged-module", MFD_CLOEXEC);

	if (fd >= 0 && !io_write_all(fd, bytes, size))
		io_close(&fd);
	return fd;
}

struct module *module_of_bytes(const char *name, const uint8_t *bytes, size_t size, int debug_fd)
{
	AUTO_CLOSE int fd = file_of_bytes(bytes, size);
	struct fc_error err;

	return fd >= 0 ? module_create(name, fd, debug_fd, &err) : NULL;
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
	const uint64_t offsets[FORGED_FILE_WORDS] = {16, 33, PROGRAM_DATA_SIZE - arch->word_size};

	return PROGRAM_BASE + PROGRAM_DATA_AT + offsets[place % FORGED_FILE_WORDS];
}

static void add_text(struct draft *d, const char *name, uint64_t flags, const char *text,
		     size_t size)
{
	draft_add(d, name, (GElf_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = flags},
		  &(struct buffer){(uint8_t *)text, size});
}

/* Neither a .tbss nor an empty section takes room, so the next one has the same address. */
static void add_shared_addresses(struct draft *d)
{
	const GElf_Shdr tbss = {
		.sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC | SHF_WRITE | SHF_TLS, .sh_size = 8};

	add_text(d, ".init_array", SHF_ALLOC, "", 0);
	add_text(d, ".fini_array", SHF_ALLOC, "", 0);
	draft_add(d, ".tbss", tbss, NULL);
	add_text(d, ".tm_clone_table", SHF_ALLOC, "", 0);
	add_text(d, ".data", SHF_ALLOC, "0123456789abcde", 16);
}

static void add_loaded_sections(struct draft *d, const struct form *form)
{
	static const char interpreter[] = "/lib/ld.so";
	static const GElf_Shdr emptied = {
		.sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC, .sh_size = 8};
	const struct arch *arch = d->file.arch;
	char data[PROGRAM_DATA_SIZE], code[PROGRAM_FUNCTIONS * PROGRAM_FUNCTION_SIZE] = {0};

	if (form->traits & FORM_INTERPRETER) {
		add_text(d, ".interp", SHF_ALLOC, interpreter, sizeof(interpreter));
		draft_add_segment(d, PT_INTERP);
	}
	if (form->traits & FORM_DYNAMIC)
		program_add_dynamic(d, form);
	if (!form->debug_frame)
		program_add_table(d, form);
	if (form->traits & FORM_EMPTIED_FRAMES) {
		draft_add(d, ".eh_frame_hdr", emptied, NULL);
		draft_add(d, ".eh_frame", emptied, NULL);
	}
	if (form->traits & FORM_EMPTY_INDEX) {
		add_text(d, ".eh_frame_hdr", SHF_ALLOC, "", 0);
		draft_add_segment(d, PT_GNU_EH_FRAME);
	}
	if (form->traits & FORM_MANY_SEGMENTS) /* the rest are PT_NULL */
		d->header.e_phnum = DRAFT_SEGMENTS;
	if (form->traits & FORM_TRAMPOLINE) /* svc __NR_sigreturn */
		store_uint((uint8_t *)code + forged_pc(PROGRAM_TRAMPOLINE) - PROGRAM_BASE -
				   PROGRAM_CODE_AT,
			   2, true, 0x0a77);
	if (form->traits & FORM_SHARED_ADDRESS)
		add_shared_addresses(d);
	memset(data, 0x55, sizeof(data));
	for (uint64_t place = 0; place < FORGED_FILE_WORDS; place++)
		store_uint((uint8_t *)data + forged_file_word(arch, place) - PROGRAM_BASE -
				   PROGRAM_DATA_AT,
			   arch->word_size, arch->big_endian, file_return_address(arch));
	fields_pad_to(&d->file, PROGRAM_DATA_AT);
	add_text(d, ".rodata", SHF_ALLOC, data, sizeof(data));
	fields_pad_to(&d->file, PROGRAM_CODE_AT);
	add_text(d, ".text", SHF_ALLOC | SHF_EXECINSTR, code, sizeof(code));
	fields_pad_to(&d->file, PROGRAM_SIZE);
}

/* A walk has no use for what they hold. */
static void add_debug_sections(struct draft *d, const struct form *form)
{
	/* What a linker may leave of LTO and of split DWARF must not hide the rest. */
	static const struct {
		const char *name;
		unsigned also_with;
	} sections[] = {{".gnu.debuglto_.debug_line", FORM_LTO_SECTIONS},
			{".debug_line.dwo", FORM_DWO_SECTIONS},
			{".debug_loclists.dwo", FORM_DWO_SECTIONS},
			{".zdebug_loclists.dwo", FORM_DWO_SECTIONS},
			{".debug_sup", FORM_DWO_SECTIONS},
			{".zdebug_sup", FORM_DWO_SECTIONS},
			{".debug_line"},
			{".debug_line"},
			{".debug_loc"},
			{".debug_loclists"},
			{".debug_addr"},
			{".debug_str"},
			{"notes"}};

	for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
		if (form->traits & (FORM_DEBUG_SECTIONS | sections[i].also_with))
			add_text(d, sections[i].name, 0, "\0\0\0", 4);
	}
	if (form->traits & FORM_DEBUG_SECTIONS)
		add_text(d, ".debug_ranges", 0, "", 0);
}

static void add_placed(struct draft *d, const struct form *form, enum place place)
{
	if (form->debug_frame == place)
		program_add_table(d, form);
	if (form->symbols == place)
		program_add_symtab(d, form);
}

/*
 * The file as it was linked. prelink moves it to PROGRAM_BASE and makes its segment longer, so
 * only the headers that it saves say how the addresses of the debug file have moved.
 */
static void draft_original(struct draft *d, const struct draft *main, const struct form *form)
{
	const bool moved = form->traits & FORM_PRELINKED;

	draft_init(d, main->file.arch, main->header.e_type, moved ? 0 : main->segments[0].p_vaddr,
		   PROGRAM_SIZE - (moved ? 0x80 : 0));
	d->header.e_entry = d->segments[0].p_vaddr + PROGRAM_CODE_AT;
}

static void add_prelink_undo(struct draft *d, const struct form *form)
{
	AUTO_DRAFT old;
	AUTO_FIELDS undo = {.arch = d->file.arch};

	draft_original(&old, d, form);
	add_loaded_sections(&old, form);
	draft_put_headers(&undo, &old);
	for (unsigned i = 1; i < old.header.e_shnum; i++)
		fields_put_section_header(&undo, &old.sections[i]);
	draft_add(d, ".gnu.prelink_undo", (GElf_Shdr){.sh_type = SHT_PROGBITS}, &undo.buffer);
}

/* The file that is split off for PLACE. Its loaded sections have no bytes. */
static void draft_split(struct draft *d, const struct draft *main, const struct form *form,
			enum place place)
{
	draft_original(d, main, form);
	add_loaded_sections(d, form);
	for (unsigned i = 1; i < d->header.e_shnum; i++)
		d->sections[i].sh_type = SHT_NOBITS;
	add_placed(d, form, place);
	add_debug_sections(d, form);
	draft_finish(d, true);
}

static int debug_file_of(const struct draft *main, const struct form *form, enum packing packing)
{
	AUTO_DRAFT debug;
	AUTO_FIELDS packed = {0};

	draft_split(&debug, main, form, PLACE_DEBUG_FILE);
	packing_put(&packed.buffer, packing, &debug.file.buffer);
	return file_of_bytes(packed.buffer.bytes, packed.buffer.size);
}

static void add_mini_debug(struct draft *d, const struct form *form)
{
	AUTO_DRAFT mini;
	AUTO_FIELDS packed = {0};

	draft_split(&mini, d, form, PLACE_MINI_DEBUG);
	packing_put(&packed.buffer, form->packing ?: PACKING_XZ, &mini.file.buffer);
	draft_add(d, ".gnu_debugdata", (GElf_Shdr){.sh_type = SHT_PROGBITS}, &packed.buffer);
}

static void draft_program(struct draft *d, const struct arch *arch, const struct form *form)
{
	static const char alt_link[] = "forged.dwz\0a build id, 20 bytes";
	const uint64_t base = form->traits & FORM_LIBRARY ? 0 : PROGRAM_BASE;

	draft_init(d, arch, form->traits & (FORM_LIBRARY | FORM_PRELINKED) ? ET_DYN : ET_EXEC, base,
		   PROGRAM_SIZE + (form->traits & FORM_LOADED_SECTIONS ? 8
				   : form->traits & FORM_CUT_SEGMENT   ? 0x20000
								       : 0));
	d->header.e_entry = base + PROGRAM_CODE_AT;
	add_loaded_sections(d, form);
	add_debug_sections(d, form);
	add_placed(d, form, PLACE_FILE);
	if (form->traits & FORM_ALT_LINK)
		add_text(d, ".gnu_debugaltlink", 0, alt_link, sizeof(alt_link) - 1);
	if (form->traits & FORM_PRELINKED)
		add_prelink_undo(d, form);
	if (form->symbols == PLACE_MINI_DEBUG || form->traits & FORM_MINI_DEBUG)
		add_mini_debug(d, form);
	draft_finish(d, !(form->traits & FORM_NO_SECTIONS));
}

/* Closes FD, whose file takes the place of that of OLD. */
static bool replace_file(int old, int fd)
{
	AUTO_CLOSE int new = fd;

	return dup3(new, old, O_CLOEXEC) >= 0;
}

static int file_of_other_abi(const struct arch *arch, const struct form *form)
{
	struct arch abi = *arch;
	AUTO_DRAFT d;

	abi.elf_machine = form->guise ?: arch->elf_machine;
	abi.word_size = form_word_size(form, arch);
	draft_program(&d, &abi, form);
	return file_of_bytes(d.file.buffer.bytes, d.file.buffer.size);
}

struct module *program_forge(const struct arch *arch, const struct form *form)
{
	const bool has_debug_file = form->traits & FORM_DEBUG_FILE ||
				    form->debug_frame == PLACE_DEBUG_FILE ||
				    form->symbols == PLACE_DEBUG_FILE;
	AUTO_DRAFT d;

	draft_program(&d, arch, form);
	AUTO_CLOSE int debug_fd = has_debug_file ? debug_file_of(&d, form, PACKING_NONE) : -1;

	if (has_debug_file && debug_fd < 0)
		return NULL;
	struct module *module =
		module_of_bytes("forged", d.file.buffer.bytes, d.file.buffer.size, debug_fd);

	if (module && ((has_debug_file && form->packing &&
			!replace_file(module->debug_fd, debug_file_of(&d, form, form->packing))) ||
		       (form_is_of_another_abi(form) &&
			!replace_file(module->fd, file_of_other_abi(arch, form)))))
		g_clear_pointer(&module, module_unref);
	return module;
}
