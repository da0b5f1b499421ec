/*
 * The adapter for libunwind's remote interface, which unwinds the one target that the library was
 * built for. As perf does, it hands libunwind each module's .eh_frame_hdr table to search.
 */
#include <libunwind.h>
#include <link.h>
#include <stdio.h>

#include "harness/adapters/declare.h"
#include "harness/adapters/mappings.h"
#include "harness/adapters/sample_regs.h"
#include "harness/tables/table.h"

extern const ElfW(Ehdr) __ehdr_start; // NOLINT(bugprone-reserved-identifier)

/* Exported for this use, but in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
			void *);

struct walk {
	const struct sample_message *sample;
	struct regs regs;
	bool found_cfi; /* in the latest search */
};

struct table_entry {
	int32_t start, fde;
};

/* In the kernel's half of the address space, where no sample can point. */
static const unw_word_t MADE_TABLE_ADDRESS = (unw_word_t) - (1 << 28);

static struct {
	const struct mapped_file *file;
	uint64_t generation;
	GArray *entries;
} made;

static const struct arch *arch;
static unw_addr_space_t address_space;

static int compare_entries(const void *left, const void *right)
{
	const struct table_entry *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* GCC's static programs have no .eh_frame_hdr. They get the table that the linker would make. */
static void make_table(const struct mapped_file *file)
{
	const struct cfi_section *section = &file->image->tables[TABLE_EH_FRAME];
	enum entry_status kind;
	size_t offset = 0;
	struct cfi_entry fde;

	if (made.file == file && made.generation == mappings_generation())
		return;
	made.file = file;
	made.generation = mappings_generation();
	g_array_set_size(made.entries, 0);
	while (section->bytes && (kind = cfi_read_entry(section, &offset, &fde)) != CFI_END) {
		if (kind == CFI_ENTRY && cfi_entry_describes_code(&fde)) {
			const struct table_entry entry = {(int32_t)(fde.start - section->address),
							  (int32_t)fde.offset};

			g_array_append_val(made.entries, entry);
		}
	}
	g_array_sort(made.entries, compare_entries);
}

static unw_dyn_remote_table_info_t table_of(const struct mapped_file *file)
{
	/* A version, then the encodings of a 4-byte pointer, a udata4 count and the entries. */
	enum {
		COUNT_ENCODING = 0x03,
		ENTRY_ENCODING = 0x3b,
		COUNT_OFFSET = 8,
		TABLE_OFFSET = 12
	};
	const struct cfi_section *header = &file->image->eh_frame_hdr;
	unw_dyn_remote_table_info_t table = {0};
	uint64_t count;

	if (header->size >= TABLE_OFFSET && header->bytes[2] == COUNT_ENCODING &&
	    header->bytes[3] == ENTRY_ENCODING) {
		table.segbase = file->bias + header->address;
		table.table_data = table.segbase + TABLE_OFFSET;
		count = load_uint(header->bytes + COUNT_OFFSET, 4, arch->big_endian);
	} else {
		make_table(file);
		table.segbase = file->bias + file->image->tables[TABLE_EH_FRAME].address;
		table.table_data = MADE_TABLE_ADDRESS;
		count = made.entries->len;
	}
	table.table_len = count * sizeof(struct table_entry) / sizeof(unw_word_t);
	return table;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
			  int need_unwind_info, void *arg)
{
	struct walk *walk = arg;
	int result = -UNW_ENOINFO;

	for (const GList *link = mappings_all(); link; link = link->next) {
		const struct mapped_file *file = link->data;

		if (file->pid != walk->sample->pid || pc < file->start || pc >= file->end)
			continue;
		unw_dyn_info_t table = {.start_ip = file->start,
					.end_ip = file->end,
					.format = UNW_INFO_FORMAT_REMOTE_TABLE,
					.u.rti = table_of(file)};

		result = search_unwind_table(space, pc, &table, info, need_unwind_info, arg);
	}
	walk->found_cfi = result == 0;
	return result;
}

static void put_unwind_info(UNUSED unw_addr_space_t space, UNUSED unw_proc_info_t *info,
			    UNUSED void *arg)
{
}

static int no_dynamic_info(UNUSED unw_addr_space_t space, UNUSED unw_word_t *list, UNUSED void *arg)
{
	return -UNW_ENOINFO;
}

static bool read_word(const void *bytes, size_t size, uint64_t offset, unw_word_t *value)
{
	if (offset >= size || size - offset < sizeof(*value))
		return false;
	memcpy(value, (const uint8_t *)bytes + offset, sizeof(*value));
	return true;
}

static int access_mem(UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value,
		      int write, void *arg)
{
	const struct walk *walk = arg;
	const struct sample_message *sample = walk->sample;

	if (write)
		return -UNW_EINVAL;
	if (read_word(sample->stack, sample->stack_size, address - walk->regs.value[REG_SP],
		      value) ||
	    read_word(made.entries->data, made.entries->len * sizeof(struct table_entry),
		      address - MADE_TABLE_ADDRESS, value))
		return 0;
	for (const GList *link = mappings_all(); link; link = link->next) {
		const struct mapped_file *file = link->data;
		const struct cursor bytes = image_bytes_at(file->image, address - file->bias);

		/* Even a byte is read as a whole word, which may reach past its segment. */
		if (file->pid == sample->pid && bytes.left) {
			*value = 0;
			memcpy(value, bytes.at, MIN(bytes.left, sizeof(*value)));
			return 0;
		}
	}
	return -UNW_EINVAL;
}

static int access_reg(UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
		      int write, void *arg)
{
	const struct walk *walk = arg;
	const int index = arch_reg_by_dwarf(arch, number);

	if (write || index < 0 || !regset_has(walk->regs.known, index))
		return write ? -UNW_EREADONLYREG : -UNW_EBADREG;
	*value = walk->regs.value[index];
	return 0;
}

static int no_fpreg(UNUSED unw_addr_space_t space, UNUSED unw_regnum_t number,
		    UNUSED unw_fpreg_t *value, UNUSED int write, UNUSED void *arg)
{
	return -UNW_EBADREG;
}

static void describe(struct kit_reply *reply)
{
	char version[32];

	snprintf(version, sizeof(version), "%d.%d", UNW_VERSION_MAJOR, UNW_VERSION_MINOR);
	kit_declare(reply, "name", "libunwind");
	kit_declare(reply, "version", version);
	declare_host(reply);
	declare_arch(reply, arch, arch_frame_regs(arch));
}

static bool report_frame(unw_cursor_t *cursor, enum frame_method method, struct kit_reply *reply)
{
	const struct regset regs = regset_minus(arch_frame_regs(arch), regset_of(REG_PC));
	unw_word_t value = 0;

	unw_get_reg(cursor, UNW_REG_IP, &value);
	const bool more = kit_frame(reply, value, method);

	regset_each (index, regs) {
		if (unw_get_reg(cursor, arch->regs[index].dwarf, &value) == 0)
			kit_register(reply, arch->regs[index].dwarf, value);
	}
	return more;
}

static void unwind(const struct sample_message *sample, struct kit_reply *reply)
{
	struct walk walk = {.sample = sample};
	enum frame_method method = METHOD_REGISTERS;
	unw_cursor_t cursor;

	sample_regs(sample, arch, &walk.regs);
	int result = unw_init_remote(&cursor, address_space, &walk);

	if (result < 0) {
		kit_stop(reply, STOP_REFUSED, unw_strerror(result));
		return;
	}
	while (report_frame(&cursor, method, reply)) {
		result = unw_step(&cursor);
		if (result <= 0) {
			kit_stop(reply, result ? STOP_ERROR : STOP_END_OF_STACK,
				 result ? unw_strerror(result) : NULL);
			return;
		}
		method = walk.found_cfi ? METHOD_CFI : METHOD_GUESS;
	}
	kit_stop(reply, STOP_FRAME_LIMIT, NULL);
}

int main(void)
{
	static unw_accessors_t accessors = {.find_proc_info = find_proc_info,
					    .put_unwind_info = put_unwind_info,
					    .get_dyn_info_list_addr = no_dynamic_info,
					    .access_mem = access_mem,
					    .access_reg = access_reg,
					    .access_fpreg = no_fpreg};

	arch = arch_by_elf(__ehdr_start.e_machine, __ehdr_start.e_ident[EI_CLASS],
			   __ehdr_start.e_ident[EI_DATA]);
	made.entries = g_array_new(FALSE, FALSE, sizeof(struct table_entry));
	address_space = unw_create_addr_space(&accessors, 0);
	if (!address_space)
		abort();
	/* With a cache, an answer would depend on the samples before it. */
	unw_set_caching_policy(address_space, UNW_CACHE_NONE);
	return kit_serve(&(struct kit_adapter){describe, mappings_map, mappings_unmap,
					       mappings_exit, unwind});
}
