/*
 * SFrame, versions 1 to 3 (binutils, "The SFrame Format"). A header leads to an array of FDEs, and
 * each of those to its rows. A row is whole by itself, and gives only the CFA, the return address
 * and the frame pointer.
 */
#include "harness/tables/table.h"

enum {
	MAGIC = 0xdee2,
	LATEST_VERSION = 3,
	SEGMENT_TYPE = 0x6474e554, /* PT_GNU_SFRAME */

	FLAG_SORTED = 1,
	FLAG_START_IS_PCREL = 4,
	KNOWN_FLAGS = 7,

	FDE_START_SIZE = 0x0f,
	FDE_REPEATS = 0x10,
	FDE_SIGNAL_FRAME = 0x80,
	FDE_TYPE = 0x1f, /* of a second byte, in version 3 */
	TYPE_FLEXIBLE = 1,
	/* Version 1 has no field for it. Only x86_64's PLT repeats there. */
	FIRST_PERIOD = 16,

	ROW_CFA_BY_SP = 1,
	ROW_RETURN_IS_SIGNED = 0x80,
	WIDEST = 2, /* the code for four bytes */

	/* A flexible row has a control word before each offset. Its rest is a DWARF number. */
	CONTROL_BY_REGISTER = 1,
	CONTROL_READS = 2,
	CONTROL_BITS = 3,
};

struct header {
	uint8_t version, flags;
	int8_t fixed_fp, fixed_ra;
	size_t first_fde, fde_size, fde_count;
	struct cursor rows;
};

static struct cursor section_from(const struct cfi_section *section, uint64_t offset)
{
	struct cursor c =
		cursor_over(section->bytes, section->size, section->image->arch->big_endian);

	cursor_bytes(&c, offset);
	return c;
}

static const char *refuse(const struct cfi_section *section)
{
	struct cursor c = section_from(section, 0);
	const bool is_sframe = cursor_uint(&c, 2) == MAGIC;
	const uint8_t version = cursor_u8(&c), flags = cursor_u8(&c);

	if (!is_sframe || !version)
		return NULL; /* it is damaged, as its entries will say */
	if (version > LATEST_VERSION)
		return "its SFrame table has a version above 3, the last that is known";
	if (!section->image->arch->sframe.id)
		return "SFrame is not known for its target";
	return flags & ~KNOWN_FLAGS ? "its SFrame table has a flag that is not known" : NULL;
}

static bool read_header(const struct cfi_section *section, struct header *header)
{
	static const uint8_t fde_sizes[LATEST_VERSION + 1] = {[1] = 17, [2] = 20, [3] = 16};
	struct cursor c = section_from(section, 0);
	const bool is_sframe = cursor_uint(&c, 2) == MAGIC;

	header->version = cursor_u8(&c);
	header->flags = cursor_u8(&c);
	const uint8_t abi = cursor_u8(&c);

	header->fixed_fp = (int8_t)cursor_u8(&c);
	header->fixed_ra = (int8_t)cursor_u8(&c);
	const uint8_t auxiliary_size = cursor_u8(&c);

	header->fde_count = cursor_u32(&c);
	cursor_u32(&c); /* the rows of all FDEs together */
	const uint32_t rows_size = cursor_u32(&c), fdes_at = cursor_u32(&c),
		       rows_at = cursor_u32(&c);

	cursor_bytes(&c, auxiliary_size);
	if (!is_sframe || !header->version || header->version > LATEST_VERSION ||
	    abi != section->image->arch->sframe.id)
		return false;
	header->fde_size = fde_sizes[header->version];
	header->rows = c;
	cursor_bytes(&header->rows, rows_at);
	header->rows = cursor_take(&header->rows, rows_size);
	cursor_bytes(&c, fdes_at);
	header->first_fde = section->size - c.left;
	return cursor_bytes(&c, (uint64_t)header->fde_count * header->fde_size) &&
	       cursor_ok(&header->rows);
}

bool sframe_claims_order(const struct cfi_section *section, size_t *first, size_t *size,
			 size_t *count)
{
	struct header header;

	if (!read_header(section, &header) || !(header.flags & FLAG_SORTED))
		return false;
	*first = header.first_fde;
	*size = header.fde_size;
	*count = header.fde_count;
	return true;
}

/* Version 3 has moved all but the code's range out of the array, to the front of the rows. */
static enum entry_status read_fde(const struct header *header, struct cfi_entry *entry)
{
	const struct cfi_section *section = entry->section;
	const bool is_split = header->version >= 3;
	struct cursor fde = section_from(section, entry->offset), rows = header->rows;
	struct cursor *rest = is_split ? &rows : &fde;
	struct sframe_form form = {.version = header->version,
				   .fixed_fp = header->fixed_fp,
				   .fixed_ra = header->fixed_ra,
				   .start_is_pcrel = header->flags & FLAG_START_IS_PCREL};

	entry->start = section->address + (form.start_is_pcrel ? entry->offset : 0) +
		       (uint64_t)cursor_int(&fde, is_split ? 8 : 4);
	entry->end = entry->start + cursor_u32(&fde);
	cursor_bytes(&rows, cursor_u32(&fde));
	form.row_count = (uint32_t)cursor_uint(rest, is_split ? 2 : 4);
	const uint8_t info = cursor_u8(rest), type = is_split ? cursor_u8(rest) & FDE_TYPE : 0;
	const uint8_t period = header->version == 1 ? FIRST_PERIOD : cursor_u8(rest);

	if (!cursor_ok(&rows) || (info & FDE_START_SIZE) > WIDEST || type > TYPE_FLEXIBLE ||
	    (info & FDE_REPEATS && !period))
		return CFI_DAMAGED;
	form.start_size = 1 << (info & FDE_START_SIZE);
	form.period = info & FDE_REPEATS ? period : 0;
	form.is_flexible = type == TYPE_FLEXIBLE;
	form.signal_frame = is_split && info & FDE_SIGNAL_FRAME;
	entry->sframe = form;
	entry->instructions = rows;
	/* Without rows, a signal trampoline is only marked as one. Other code is the outermost. */
	return form.row_count || (is_split && !form.signal_frame) ? CFI_ENTRY : CFI_NO_ENTRY;
}

static enum entry_status read_entry(const struct cfi_section *section, size_t *offset,
				    struct cfi_entry *entry)
{
	struct header header;

	if (*offset >= section->size)
		return CFI_END;
	*offset = section->size;
	if (!read_header(section, &header))
		return CFI_DAMAGED;
	if (entry->offset < header.first_fde) {
		*offset = header.first_fde;
		return CFI_NO_ENTRY;
	}
	if ((entry->offset - header.first_fde) / header.fde_size >= header.fde_count)
		return CFI_END;
	*offset = entry->offset + header.fde_size;
	return read_fde(&header, entry);
}

/* The data words of one row. */
struct words {
	struct cursor bytes;
	uint8_t info, size;
};

static int64_t next_offset(struct words *words)
{
	return cursor_int(&words->bytes, words->size);
}

/* Finds the row of ADDRESS and narrows ROW's range to it. Every row is read, to see their order. */
static bool find_words(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row,
		       struct words *found)
{
	const struct sframe_form *form = &entry->sframe;
	const uint64_t base =
		form->period ? address - (address - entry->start) % form->period : entry->start;
	struct cursor c = entry->instructions;
	uint64_t previous = 0;

	if (form->period && form->period < row->end - base)
		row->end = base + form->period;
	*found = (struct words){.bytes.failed = form->row_count};
	for (uint32_t i = 0; i < form->row_count; i++) {
		const uint64_t start = cursor_uint(&c, form->start_size);
		const uint8_t info = cursor_u8(&c), size = 1 << (info >> 5 & 3);
		const struct cursor bytes = cursor_take(&c, (uint64_t)size * (info >> 1 & 15));

		if (!cursor_ok(&c) || size > 1 << WIDEST || start < previous)
			return false;
		previous = start;
		if (start <= address - base) {
			*found = (struct words){.bytes = bytes, .info = info, .size = size};
			row->start = base + start;
		} else if (start < row->end - base) {
			row->end = base + start;
		}
	}
	return cursor_ok(&found->bytes);
}

static struct cfi_rule fixed_rule(int8_t offset)
{
	return (struct cfi_rule){.kind = offset ? RULE_OFFSET : RULE_SAME, .offset = offset};
}

static struct cfi_rule plain_rule(const struct sframe_abi *abi, const struct sframe_form *form,
				  struct words *words, int8_t fixed)
{
	if (fixed || !words->bytes.left)
		return fixed_rule(fixed);
	const int64_t offset = next_offset(words);

	if (abi->has_register_in_offsets && form->version == 2 && offset & 1)
		return (struct cfi_rule){.kind = RULE_REGISTER, .source = (uint32_t)(offset >> 1)};
	return (struct cfi_rule){.kind = RULE_OFFSET, .offset = offset};
}

/* A control word of 0 has no offset, and only keeps the place of a rule. */
static struct cfi_rule flexible_rule(struct words *words, int8_t fixed)
{
	const uint32_t control =
		words->bytes.left ? (uint32_t)cursor_uint(&words->bytes, words->size) : 0;

	if (!control)
		return fixed_rule(fixed);
	return (struct cfi_rule){.kind = control & CONTROL_BY_REGISTER ? control & CONTROL_READS
										 ? RULE_AT_REGISTER
										 : RULE_REGISTER
					 : control & CONTROL_READS     ? RULE_OFFSET
								       : RULE_VAL_OFFSET,
				 .source = control >> CONTROL_BITS,
				 .offset = next_offset(words)};
}

static void read_cfa(const struct arch *arch, bool is_flexible, struct words *words,
		     struct cfa_rule *cfa)
{
	const uint32_t control =
		is_flexible ? (uint32_t)cursor_uint(&words->bytes, words->size) : 0;

	if (is_flexible && !(control & CONTROL_BY_REGISTER))
		cursor_fail(&words->bytes);
	cfa->kind = control & CONTROL_READS ? CFA_IS_AT_REGISTER : CFA_IS_REGISTER;
	cfa->column = is_flexible		    ? control >> CONTROL_BITS
		      : words->info & ROW_CFA_BY_SP ? (uint32_t)arch->regs[REG_SP].dwarf
						    : arch->sframe.frame_pointer;
	cfa->offset = next_offset(words) * (1 << arch->sframe.cfa_shift) + arch->cfa_bias;
}

static bool read_row(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row)
{
	const struct arch *arch = entry->section->image->arch;
	const struct sframe_abi *abi = &arch->sframe;
	const struct sframe_form *form = &entry->sframe;
	struct cfi_rule *return_rule = &row->rules[0], *fp_rule = &row->rules[1];
	struct words words;

	if (!find_words(entry, address, row, &words))
		return false;
	row->omits_registers = true;
	row->operand_size = words.size;
	row->return_column = abi->link;
	row->return_address_signed =
		arch->signs_return_addresses && words.info & ROW_RETURN_IS_SIGNED;
	row->signal_frame = form->signal_frame;
	if (!words.bytes.left) { /* the outermost frame */
		row->cfa = (struct cfa_rule){.kind = CFA_IS_REGISTER,
					     .column = (uint32_t)arch->regs[REG_SP].dwarf};
		row->rules[row->rule_count++] =
			(struct cfi_rule){.column = abi->link, .kind = RULE_UNDEFINED};
		return form->version > 1;
	}
	read_cfa(arch, form->is_flexible, &words, &row->cfa);
	*return_rule = form->is_flexible ? flexible_rule(&words, form->fixed_ra)
					 : plain_rule(abi, form, &words, form->fixed_ra);
	*fp_rule = form->is_flexible ? flexible_rule(&words, form->fixed_fp)
				     : plain_rule(abi, form, &words, form->fixed_fp);
	/* An offset of 0 keeps the return address's place when only the frame pointer is saved. */
	if (!form->is_flexible && return_rule->kind == RULE_OFFSET && !return_rule->offset)
		return_rule->kind = RULE_SAME;
	return_rule->column = abi->link;
	fp_rule->column = abi->frame_pointer;
	row->rule_count = 2;
	/* The link register of the caller is not its callee's, even where it gives the pc. */
	if (return_rule->kind == RULE_SAME)
		row->rules[--row->rule_count - 1] = *fp_rule;
	return cursor_ok(&words.bytes) && !words.bytes.left;
}

const struct table_format sframe_format = {.name = "sframe",
					   .section = ".sframe",
					   .segment = SEGMENT_TYPE,
					   .refuse = refuse,
					   .read_entry = read_entry,
					   .read_row = read_row};
