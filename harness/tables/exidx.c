/*
 * ARM's exception index (EHABI sections 6 and 10). An entry has one row for a whole function, which
 * holds only once the prologue has run.
 */
#include "harness/tables/table.h"

enum {
	ENTRY_SIZE = 8,
	CANNOT_UNWIND = 1,
	COLUMN_SP = 13,
	COLUMN_LR = 14,
	COLUMN_PC = 15,
	COLUMN_D0 = 256,
	FINISH = 0xb0,
};

/* Opcodes are packed into words from the top byte down. */
struct opcodes {
	struct cursor words;
	uint32_t word;
	unsigned bytes_left;
	bool failed;
};

/* The EHABI's virtual sp is row->cfa. */
struct decoder {
	struct opcodes code;
	struct cfi_row *row;
};

static uint64_t follow_prel31(uint64_t place, uint32_t word)
{
	return (uint32_t)(place + (uint64_t)sign_extend(word, 31));
}

/* Routine 0 holds three opcodes; 1, 2 and GCC's own personality routines count further words. */
static struct opcodes open_opcodes(struct cursor c)
{
	uint32_t word = cursor_u32(&c), more = 0;
	unsigned bytes = 3;

	if (!(word >> 31)) {
		word = cursor_u32(&c);
		more = word >> 24;
	} else if (word >> 24 == 0x81 || word >> 24 == 0x82) {
		more = word >> 16 & 0xff;
		bytes = 2;
	} else if (word >> 24 != 0x80) {
		cursor_fail(&c);
	}
	const struct cursor words = cursor_take(&c, 4 * (uint64_t)more);

	return (struct opcodes){words, word, bytes, !cursor_ok(&c)};
}

static bool has_opcode(const struct opcodes *code)
{
	return !code->failed && (code->bytes_left || code->words.left);
}

static uint8_t next_byte(struct opcodes *code)
{
	if (!code->bytes_left) {
		code->word = cursor_u32(&code->words);
		code->bytes_left = 4;
		code->failed |= !cursor_ok(&code->words);
	}
	return (uint8_t)(code->word >> 8 * --code->bytes_left);
}

/* Offsets are from the CFA's register until the end, when the CFA is known. */
static void pop(struct decoder *d, uint32_t column, unsigned size)
{
	struct cfi_row *row = d->row;
	const struct cfi_rule *old = cfi_row_rule(row, column);

	/* No more than 16 core and 47 VFP columns can be named, so there is room. */
	row->rules[old ? old - row->rules : row->rule_count++] =
		(struct cfi_rule){column, RULE_OFFSET, .offset = row->cfa.offset};
	row->cfa.offset += size;
}

static void pop_core(struct decoder *d, unsigned mask)
{
	d->code.failed |= !mask;
	for (uint32_t column = 0; column <= COLUMN_PC; column++) {
		if (mask >> column & 1)
			pop(d, column, 4);
	}
}

/* RANGE is the first register and the count less one, four bits each. */
static void pop_vfp(struct decoder *d, unsigned base, uint8_t range, bool has_format_word)
{
	for (unsigned i = 0; i <= (range & 15U); i++)
		pop(d, COLUMN_D0 + base + (range >> 4) + i, 8);
	d->row->cfa.offset += has_format_word ? 4 : 0;
}

static void add_large_offset(struct decoder *d)
{
	uint8_t byte = 0x80;

	d->row->cfa.offset += 0x204;
	for (unsigned shift = 2; byte & 0x80 && !d->code.failed; shift += 7) {
		byte = next_byte(&d->code);
		d->row->cfa.offset += (int64_t)(byte & 0x7f) << shift;
		d->code.failed |= shift > 32;
	}
}

static void execute(struct decoder *d, uint8_t op)
{
	struct cfa_rule *cfa = &d->row->cfa;

	/* One row has one base, so sp cannot be loaded before the last pop, nor set after the
	 * first. */
	d->code.failed |= cfi_row_rule(d->row, COLUMN_SP) != NULL;
	if (op < 0x80) {
		cfa->offset += (op & 0x40 ? -4 : 4) * ((op & 0x3f) + 1);
	} else if (op < 0x90) {
		pop_core(d, (op & 15U) << 12 | (unsigned)next_byte(&d->code) << 4);
	} else if (op < 0xa0) {
		*cfa = (struct cfa_rule){CFA_IS_REGISTER, .column = op & 15U};
		d->code.failed |=
			cfa->column == COLUMN_SP || cfa->column == COLUMN_PC || d->row->rule_count;
	} else if (op < 0xb0) {
		pop_core(d, ((2U << (op & 7)) - 1) << 4 | (op & 8U ? 1U << COLUMN_LR : 0));
	} else if (op == 0xb1) {
		const uint8_t mask = next_byte(&d->code);

		pop_core(d, mask < 16 ? mask : 0);
	} else if (op == 0xb2) {
		add_large_offset(d);
	} else if (op == 0xb3 || op == 0xc8 || op == 0xc9) {
		pop_vfp(d, op == 0xc8 ? 16 : 0, next_byte(&d->code), op == 0xb3);
	} else if ((op & 0xf8) == 0xb8 || (op & 0xf8) == 0xd0) {
		pop_vfp(d, 8, op & 7, op < 0xd0);
	} else {
		d->code.failed = true; /* spare, or iWMMXt */
	}
}

static bool read_row(const struct cfi_entry *entry, UNUSED uint64_t address, struct cfi_row *row)
{
	struct decoder d = {.code = open_opcodes(entry->instructions), .row = row};

	row->cfa = (struct cfa_rule){CFA_IS_REGISTER, .column = COLUMN_SP};
	for (uint8_t op; has_opcode(&d.code) && (op = next_byte(&d.code)) != FINISH;)
		execute(&d, op);
	for (unsigned i = 0; i < row->rule_count; i++)
		row->rules[i].offset -= row->cfa.offset;
	row->return_column = cfi_row_rule(row, COLUMN_PC) ? COLUMN_PC : COLUMN_LR;
	/* Only a signal trampoline restores both pc and sp from memory. */
	row->signal_frame = cfi_row_rule(row, COLUMN_PC) && cfi_row_rule(row, COLUMN_SP);
	return !d.code.failed;
}

/* An entry is a function's address, then its opcodes or theirs. It reaches to the next one. */
static enum entry_status read_entry(const struct cfi_section *section, size_t *offset,
				    struct cfi_entry *entry)
{
	struct cursor c =
		cursor_over(section->bytes, section->size, section->image->arch->big_endian);
	const uint64_t place = section->address + *offset;

	cursor_bytes(&c, *offset);
	entry->start = follow_prel31(place, cursor_u32(&c));
	entry->instructions = cursor_take(&c, 4);
	if (!cursor_ok(&c))
		return CFI_END;
	const uint32_t word = (uint32_t)load_uint(entry->instructions.at, 4, c.big_endian);

	*offset += ENTRY_SIZE;
	entry->end = c.left < ENTRY_SIZE ? UINT32_MAX
					 : follow_prel31(place + ENTRY_SIZE, cursor_u32(&c));
	if (!(word >> 31))
		entry->instructions =
			image_bytes_at(section->image, follow_prel31(place + 4, word));
	return word == CANNOT_UNWIND ? CFI_NO_ENTRY : CFI_ENTRY;
}

const struct table_format exidx_format = {.name = "exidx",
					  .section = ".ARM.exidx",
					  .segment = PT_ARM_EXIDX,
					  .machine = EM_ARM,
					  .only_at_calls = true,
					  .read_entry = read_entry,
					  .read_row = read_row};
