/*
 * The adapter for libunwind's remote interface, which unwinds the one target that the library was
 * built for. As perf does on x86, it hands libunwind each module's .eh_frame_hdr table to search,
 * and has nothing to offer for a module without one.
 */
#include <dwarf.h>
#include <errno.h>
#include <libunwind.h>
#include <stdio.h>

#include "harness/adapters/declare.h"
#include "harness/adapters/mappings.h"
#include "harness/adapters/sample_regs.h"

/* Exported for this use, but in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
			void *);

struct walk {
	const struct sample_message *sample;
	struct regs regs;
	bool found_cfi; /* in the latest search */
};

enum {
	TABLE_ENTRY_SIZE = 8,
	/* perf's answer where it has no table. Unlike UNW_ENOINFO, it stops libunwind from
	 * guessing. */
	NO_TABLE = -EINVAL,
};

static const struct arch *arch;
static unw_addr_space_t address_space;

/* False for an encoding that perf refuses. */
static bool read_header_field(struct cursor *c, uint8_t encoding, uint64_t *value)
{
	*value = 0;
	switch (encoding == DW_EH_PE_omit ? encoding : encoding & ~DW_EH_PE_pcrel) {
	case DW_EH_PE_omit:
		return true;
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		*value = cursor_u32(c);
		return cursor_ok(c);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		*value = cursor_u64(c);
		return cursor_ok(c);
	default:
		return false;
	}
}

/* Like perf, it takes the entries' encoding on trust, and an omitted count for an empty table. */
static bool find_table(const struct mapped_file *file, unw_dyn_remote_table_info_t *table)
{
	const struct cfi_section *header = &file->image->eh_frame_hdr;
	struct cursor c = cursor_over(header->bytes, header->size, arch->big_endian);
	const uint8_t *encodings = cursor_bytes(&c, 4); /* the first byte is a version */
	uint64_t eh_frame, count;

	if (!encodings || !read_header_field(&c, encodings[1], &eh_frame) ||
	    !read_header_field(&c, encodings[2], &count))
		return false;
	table->segbase = file->bias + header->address;
	table->table_data = table->segbase + header->size - c.left;
	table->table_len = count * TABLE_ENTRY_SIZE / sizeof(unw_word_t);
	return true;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
			  int need_unwind_info, void *arg)
{
	struct walk *walk = arg;
	int result = NO_TABLE;

	for (const GList *link = mappings_all(); link; link = link->next) {
		const struct mapped_file *file = link->data;

		if (file->pid != walk->sample->pid || pc < file->start || pc >= file->end)
			continue;
		unw_dyn_info_t table = {.start_ip = file->start,
					.end_ip = file->end,
					.format = UNW_INFO_FORMAT_REMOTE_TABLE};

		if (find_table(file, &table.u.rti))
			result =
				search_unwind_table(space, pc, &table, info, need_unwind_info, arg);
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
	if (read_word(sample->stack, sample->stack_size, address - walk->regs.value[REG_SP], value))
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
		if (result == NO_TABLE) {
			kit_stop(reply, STOP_NO_CFI, "there is no .eh_frame_hdr to search");
			return;
		}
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

	arch = declared_host();
	address_space = unw_create_addr_space(&accessors, 0);
	if (!address_space)
		abort();
	/* With a cache, an answer would depend on the samples before it. */
	unw_set_caching_policy(address_space, UNW_CACHE_NONE);
	return kit_serve(&(struct kit_adapter){describe, mappings_map, mappings_unmap,
					       mappings_exit, unwind});
}
