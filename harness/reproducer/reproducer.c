#include "harness/reproducer/reproducer.h"

#include <errno.h>
#include <inttypes.h>

#include "harness/base/outfile.h"
#include "harness/base/text.h"

__asm__(".pushsection .rodata\n.globl reproducer_program\n.hidden reproducer_program\n"
	"reproducer_program: .incbin \"harness/reproducer/reproducer.c.in\"\n.byte 0\n.popsection");

/* The parts of the program's state that hold from one call to the next. */
enum part {
	PART_TARGET,
	PART_REGS,
	PART_MAPPING,
	PART_PERF,
	PART_STACK,
	PART_COUNT
};

enum entry {
	BY_SAMPLE,
	BY_PERF,
	BY_CALLBACKS,
	ENTRY_COUNT
};

struct reproducer {
	const struct unwinder *unwinder;
	enum entry entry;
	const struct arch *arch;
	GString *text;
	GHashTable *files;  /* a name to its GBytes */
	GHashTable *spaces; /* a pid to the struct space that the program knows */
	char *parts[PART_COUNT];
};

struct reproducer *reproducer_create(const struct unwinder *unwinder, struct fc_error *err)
{
	static const char *const names[ENTRY_COUNT] = {"elfutils", "elfutils-perf",
						       "elfutils-callbacks"};
	static const char *const words[ENTRY_COUNT] = {"sample", "perf", "callbacks"};
	const int entry = text_find_name(names, ENTRY_COUNT, unwinder->description.name);

	if (entry < 0) {
		error_format(err, "reproducers call libdw; use --unwinder elfutils, "
				  "elfutils-perf or elfutils-callbacks");
		return NULL;
	}
	struct reproducer *out = g_new(struct reproducer, 1);

	*out = (struct reproducer){
		.unwinder = unwinder,
		.entry = (enum entry)entry,
		.text = g_string_new(NULL),
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)g_bytes_unref),
		.spaces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)space_unref)};
	reproducer_line(out, "entry %s", words[entry]);
	return out;
}

void reproducer_destroy(struct reproducer *out)
{
	if (!out)
		return;
	for (int part = 0; part < PART_COUNT; part++)
		g_free(out->parts[part]);
	g_string_free(out->text, TRUE);
	g_hash_table_unref(out->files);
	g_hash_table_unref(out->spaces);
	g_free(out);
}

static bool save(const char *folder, const char *name, const void *bytes, size_t size,
		 GHashTable *files, struct fc_error *err)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	if (files)
		g_hash_table_add(files, g_strdup(name));
	return outfile_save(path, bytes, size, err);
}

bool reproducer_save(const struct reproducer *out, const char *folder, const char *name,
		     GHashTable *files, struct fc_error *err)
{
	g_autofree char *text = g_strconcat(out->text->str, "done\n", NULL);
	GHashTableIter iter;
	void *file, *bytes;

	if (g_mkdir_with_parents(folder, 0777) != 0)
		return error_set(err, "cannot make %s: %s; name another folder", folder,
				 g_strerror(errno));
	for (g_hash_table_iter_init(&iter, out->files);
	     g_hash_table_iter_next(&iter, &file, &bytes);) {
		if (!save(folder, file, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
			  files, err))
			return false;
	}
	return save(folder, name, text, strlen(text), files, err);
}

void reproducer_line(struct reproducer *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(out->text, format, args);
	va_end(args);
	g_string_append_c(out->text, '\n');
}

/* Files are named by their contents: a name from a recording never chooses a path. */
const char *reproducer_file(struct reproducer *out, GBytes *bytes)
{
	g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
	g_autofree char *name = g_strdup_printf("module-%.12s.elf", digest);

	if (!g_hash_table_contains(out->files, name))
		g_hash_table_insert(
			out->files, g_strdup(name),
			g_bytes_new(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)));
	return g_intern_string(name);
}

/* Takes LINES. */
static void set_part(struct reproducer *out, enum part part, GString *lines)
{
	if (g_strcmp0(out->parts[part], lines->str) != 0)
		reproducer_line(out, "%s", lines->str);
	g_free(out->parts[part]);
	out->parts[part] = g_string_free(lines, FALSE);
}

void reproducer_target(struct reproducer *out, const struct arch *arch, int pc_number,
		       uint64_t signature_mask)
{
	const struct arch_support *support = description_arch(&out->unwinder->description, arch);
	GString *line = g_string_new(NULL);

	out->arch = arch;
	g_string_printf(line, "target %s %d %d %d %d %d 0x%" PRIx64, arch->name, arch->elf_machine,
			arch->word_size, arch->big_endian, pc_number, arch->regs[REG_SP].dwarf,
			signature_mask);
	regset_each (reg, regset_minus(support->regs, regset_of(REG_PC)))
		g_string_append_printf(line, " %d", arch->regs[reg].dwarf);
	set_part(out, PART_TARGET, line);
}

/* FD, where it is open, is what the adapter gets. For a forged file that may not be ELF's bytes. */
static const char *file_of(struct reproducer *out, int fd, Elf *elf)
{
	size_t size;
	const char *raw = elf_rawfile(elf, &size);
	g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
	g_autoptr(GBytes) bytes =
		file ? g_mapped_file_get_bytes(file) : g_bytes_new_static(raw, size);

	return reproducer_file(out, bytes);
}

/* libdw takes a module's start to be that of its first segment, rounded down to its alignment. */
void reproducer_module(struct reproducer *out, uint32_t pid, const struct mapping *mapping,
		       const char *name, const char *path, bool with_debug_file)
{
	const struct image *image = mapping->module->image;
	uint64_t low = UINT64_MAX, high = 0;

	for (const GElf_Phdr *s = image->segments; s < image->segments + image->segment_count;
	     s++) {
		if (s->p_type != PT_LOAD)
			continue;
		low = low == UINT64_MAX ? s->p_vaddr & -s->p_align : low;
		high = s->p_vaddr + s->p_memsz;
	}
	path = path ?: file_of(out, mapping->module->fd, image->elf);
	reproducer_line(out, "module %u 0x%" PRIx64 " 0x%" PRIx64 " %s %s %s", pid,
			mapping->bias + low, mapping->bias + high, name ?: path, path,
			with_debug_file && image->debug_elf
				? file_of(out, mapping->module->debug_fd, image->debug_elf)
				: "-");
}

static void write_code(struct reproducer *out, const struct mapping *mapping)
{
	size_t size;
	const uint8_t *bytes = g_bytes_get_data(mapping->code, &size);

	g_string_append_printf(out->text, "code 0x%" PRIx64 " ", mapping->start);
	for (size_t i = 0; i < size; i++)
		g_string_append_printf(out->text, "%02x", bytes[i]);
	g_string_append_c(out->text, '\n');
}

void reproducer_space(struct reproducer *out, uint32_t pid, struct space *space)
{
	const struct space *old = g_hash_table_lookup(out->spaces, GUINT_TO_POINTER(pid));

	if (old == space)
		return;
	if (old)
		reproducer_line(out, "unmap %u", pid);
	for (size_t i = 0; i < space->count; i++) {
		if (space->mappings[i].module)
			reproducer_module(out, pid, &space->mappings[i], NULL, NULL, true);
		else if (space->mappings[i].code && out->entry == BY_CALLBACKS)
			write_code(out, &space->mappings[i]);
	}
	g_hash_table_insert(out->spaces, GUINT_TO_POINTER(pid), space_ref(space));
}

void reproducer_exit(struct reproducer *out, uint32_t pid)
{
	if (g_hash_table_remove(out->spaces, GUINT_TO_POINTER(pid)))
		reproducer_line(out, "exit %u", pid);
}

void reproducer_value(struct reproducer *out, size_t frame, int reg, uint64_t value, bool must)
{
	const uint64_t mask = description_arch(&out->unwinder->description, out->arch)->masks[reg];

	reproducer_line(out, "%s %zu %d %s 0x%" PRIx64 " 0x%" PRIx64, must ? "is" : "maybe", frame,
			reg == REG_PC ? -1 : out->arch->regs[reg].dwarf,
			reg == REG_PC ? "pc" : out->arch->regs[reg].name, value & mask, mask);
}

void reproducer_true_pcs(struct reproducer *out, const struct trial *trial, size_t end)
{
	enum {
		MOST_PCS = 64 /* the program has room for four times as many values */
	};
	const size_t sure = MIN(trial->evidence.first_obstructed, trial->sample->frame_count);

	for (size_t i = 0; i < MIN(MIN(sure, end), MOST_PCS); i++) {
		const uint64_t pc = trial->sample->frames[i]->regs.value[REG_PC];

		/* The first frame is in the sample itself, whatever became of the answer. */
		if (i && (i >= trial->answer->frame_count || trial->answer->frames[i].pc != pc))
			break;
		reproducer_value(out, i, REG_PC, pc, true);
	}
}

/* The callbacks take only the registers that their adapter does, each at its own width. */
static void narrow_for_callbacks(const struct reproducer *out, int pc_number, int *number,
				 uint64_t *value)
{
	const struct arch *arch = out->arch;
	const int index = *number == pc_number ? REG_PC : arch_reg_by_dwarf(arch, *number);

	if (index < 0 ||
	    (arch->regs[index].role == ROLE_PRESERVED &&
	     !regset_has(description_arch(&out->unwinder->description, arch)->regs, index)))
		*number = DWARF_NONE;
	else
		*value &= size_mask(arch->regs[index].size);
}

void reproducer_input(struct reproducer *out, const struct sample_message *m)
{
	enum {
		BYTES_A_LINE = 32
	};
	GString *regs = g_string_new("regs"), *mapping = g_string_new("mapping"),
		*perf = g_string_new(NULL), *stack = g_string_new(NULL);

	reproducer_target(out, arch_by_name(m->arch), m->pc_number, m->signature_mask);
	for (size_t i = 0; i < MAX(m->n_regs, m->n_regs_mapping); i++) {
		int number = i < m->n_regs_mapping ? m->regs_mapping[i] : DWARF_NONE;
		uint64_t value = i < m->n_regs ? m->regs[i] : 0;

		if (out->entry == BY_CALLBACKS)
			narrow_for_callbacks(out, m->pc_number, &number, &value);
		if (i < m->n_regs)
			g_string_append_printf(regs, " 0x%" PRIx64, value);
		if (i < m->n_regs_mapping && out->entry != BY_PERF)
			g_string_append_printf(mapping, " %d", number);
	}
	if (m->flags & SAMPLE_LISTS_THREADS)
		g_string_append(regs, "\nlist-threads");
	if (m->flags & SAMPLE_HAS_NO_FILES)
		g_string_append(regs, "\nno-files");
	g_string_printf(perf, "perf 0x%" PRIx64 " %u %d", m->perf_mask, m->perf_abi,
			!!(m->flags & SAMPLE_MAY_WARM_UP));
	g_string_printf(stack, "stack %u", m->stack_misalignment);
	for (size_t i = 0; i < m->stack_size; i++)
		g_string_append_printf(stack, "%s%02x", i % BYTES_A_LINE ? "" : "\nbytes ",
				       m->stack[i]);
	set_part(out, PART_REGS, regs);
	set_part(out, out->entry == BY_PERF ? PART_PERF : PART_MAPPING,
		 out->entry == BY_PERF ? perf : mapping);
	g_string_free(out->entry == BY_PERF ? mapping : perf, TRUE);
	set_part(out, PART_STACK, stack);
}

void reproducer_call(struct reproducer *out, const struct sample_message *m)
{
	reproducer_line(out, "unwind %u %u %u 0x%" PRIx64, m->pid, m->tid, m->frame_limit,
			m->module_address);
}
