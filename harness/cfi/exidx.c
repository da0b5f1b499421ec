#include "harness/cfi/exidx.h"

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

static uint32_t table_word(const struct image *image, size_t offset)
{
	return (uint32_t)load_uint(image->exidx.bytes + offset, 4, image->arch->big_endian);
}

static uint64_t entry_start(const struct image *image, size_t index)
{
	return follow_prel31(image->exidx.address + index * ENTRY_SIZE,
			     table_word(image, index * ENTRY_SIZE));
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

bool exidx_row(const struct fde *fde, struct cfi_row *row)
{
	struct decoder d = {open_opcodes(fde->instructions), row};

	row->cfa = (struct cfa_rule){CFA_IS_REGISTER, .column = COLUMN_SP};
	for (uint8_t op; has_opcode(&d.code) && (op = next_byte(&d.code)) != FINISH;)
		execute(&d, op);
	for (unsigned i = 0; i < row->rule_count; i++)
		row->rules[i].offset -= row->cfa.offset;
	return !d.code.failed;
}

bool exidx_find(const struct image *image, uint64_t address, struct fde *fde)
{
	const struct cfi_section *table = &image->exidx;
	const size_t count = table->size / ENTRY_SIZE;
	size_t next = 0;
	struct cfi_row row;

	for (size_t high = count; next < high;) {
		size_t middle = next + (high - next) / 2;

		if (entry_start(image, middle) <= address)
			next = middle + 1;
		else
			high = middle;
	}
	if (!next)
		return false;
	const size_t offset = (next - 1) * ENTRY_SIZE;
	const uint32_t word = table_word(image, offset + 4);

	*fde = (struct fde){
		table,
		offset,
		entry_start(image, next - 1),
		next < count ? entry_start(image, next) : UINT32_MAX,
		.cie.return_column = COLUMN_LR,
		.instructions =
			word >> 31
				? cursor_over(table->bytes + offset + 4, 4, image->arch->big_endian)
				: image_bytes_at(image,
						 follow_prel31(table->address + offset + 4, word)),
	};
	if (word == CANNOT_UNWIND || address >= fde->end)
		return false;
	row.rule_count = 0;
	if (exidx_row(fde, &row) && cfi_row_rule(&row, COLUMN_PC)) {
		fde->cie.return_column = COLUMN_PC;
		/* Only a signal trampoline restores sp from memory too. */
		fde->cie.signal_frame = cfi_row_rule(&row, COLUMN_SP);
	}
	return true;
}
