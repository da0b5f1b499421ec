/* The forged program's CFI. The LSB's "Exception Frames" has the encodings and the index. */
#include <dwarf.h>

#include "harness/suites/malformed/program.h"

enum {
	CELLS_AT = 0x100 /* in .eh_frame, past its last entry: what indirect addresses point to */
};

struct writer {
	struct fields *f;
	const struct form *form;
	uint64_t address; /* of f's first byte */
	uint64_t code;	  /* the first function's */
};

static void put_byte(const struct writer *w, unsigned value)
{
	fields_put(w->f, 1, value);
}

static void put_encoded(const struct writer *w, uint8_t encoding, uint64_t value)
{
	const uint8_t base = encoding & 0x70, format = encoding & 0x0f;

	value -= base == DW_EH_PE_pcrel	    ? w->address + w->f->buffer.size
		 : base == DW_EH_PE_datarel ? w->address
		 : base == DW_EH_PE_textrel ? w->code
					    : 0;
	if (base == DW_EH_PE_aligned)
		fields_align(w->f, w->f->arch->word_size);
	if (format == DW_EH_PE_uleb128)
		buffer_put_uleb(&w->f->buffer, value);
	else if (format == DW_EH_PE_sleb128)
		buffer_put_sleb(&w->f->buffer, (int64_t)value);
	else if (format & 7 && (format & 7) <= DW_EH_PE_udata8)
		fields_put(w->f, 1U << ((format & 7) - 1), value);
	else
		fields_put_word(w->f, value);
}

static uint8_t address_encoding(const struct form *form)
{
	return form->oddity == TABLE_PERSONALITY ? DW_EH_PE_udata4 : form->encoding;
}

static unsigned return_column(const struct arch *arch)
{
	const int link = regset_next(arch_regs_with_role(arch, ROLE_LINK), 0);

	return (unsigned)arch->regs[link < 0 ? REG_PC : link].dwarf;
}

/* With a data alignment of -1. */
static void put_slot(const struct writer *w, unsigned column, unsigned below_cfa)
{
	put_byte(w, DW_CFA_offset_extended);
	buffer_put_uleb(&w->f->buffer, column);
	put_byte(w, below_cfa);
}

static void put_many(struct fields *e, uint8_t operation, size_t count)
{
	memset(buffer_extend(&e->buffer, count), operation, count);
}

/* Operations that leave the one value on the stack as it is. */
static void put_detour(const struct writer *w, struct fields *e)
{
	enum {
		DEPTH = 40,
		ROUNDS = 4,
		FULL_DEPTH = 256 /* of libdw's stack */
	};
	const struct form *form = w->form;

	if (form->oddity == TABLE_LONG_EXPRESSION) {
		for (int round = 0; round < ROUNDS; round++) {
			put_many(e, DW_OP_lit0, DEPTH);
			put_many(e, DW_OP_plus, DEPTH);
		}
	} else if (form->oddity == TABLE_DEEP_EXPRESSION) {
		put_many(e, DW_OP_lit0, FULL_DEPTH - 1);
		buffer_put(&e->buffer, form->bytes.start, form->bytes.size);
		if (form->bytes.start[0] == DW_OP_addr)
			fields_put_word(e, w->code);
		put_many(e, DW_OP_drop, FULL_DEPTH);
	} else if (form->oddity == TABLE_ADDRESS_OPERATION) {
		fields_put(e, 1, DW_OP_addr);
		fields_put_word(e, w->code);
		fields_put(e, 1, DW_OP_minus);
		fields_put(e, 1, DW_OP_plus_uconst);
		buffer_put_uleb(&e->buffer, w->code);
	}
}

/* Pushes the CFA, or else the return address. */
static void put_expression(const struct writer *w, bool of_cfa)
{
	const struct arch *arch = w->f->arch;
	const uint8_t sp = (uint8_t)arch->regs[REG_SP].dwarf;
	AUTO_FIELDS e = {.arch = arch};

	if (w->form->oddity == TABLE_ENDLESS_EXPRESSION) {
		fields_put(&e, 1, DW_OP_skip);
		fields_put(&e, 2, (uint16_t)-3);
	}
	buffer_put(&e.buffer, (uint8_t[]){DW_OP_bregx, sp, of_cfa ? FRAME_BYTES : 0}, 3);
	put_detour(w, &e);
	if (!of_cfa)
		fields_put(&e, 1, DW_OP_deref);
	buffer_put_uleb(&w->f->buffer, e.buffer.size);
	buffer_put(&w->f->buffer, e.buffer.bytes, e.buffer.size);
}

static void put_rules(const struct writer *w)
{
	const struct arch *arch = w->f->arch;
	const enum table_oddity oddity = w->form->oddity;
	const uint8_t sp = (uint8_t)arch->regs[REG_SP].dwarf;
	int last_vector = -1;

	if (oddity >= TABLE_LONG_EXPRESSION && oddity <= TABLE_ENDLESS_EXPRESSION) {
		put_byte(w, DW_CFA_def_cfa_expression);
		put_expression(w, true);
	} else if (oddity != TABLE_NO_CFA) {
		buffer_put(&w->f->buffer, (uint8_t[]){DW_CFA_def_cfa, sp, FRAME_BYTES}, 3);
	}
	if (oddity == TABLE_LONG_EXPRESSION) {
		put_byte(w, DW_CFA_val_expression);
		put_byte(w, return_column(arch));
		put_expression(w, false);
	} else {
		put_slot(w, return_column(arch), FRAME_BYTES);
	}
	/* Not every ABI takes the CFA for the caller's sp. */
	buffer_put(&w->f->buffer, (uint8_t[]){DW_CFA_val_offset, sp, 0}, 3);
	/* 31-bit s390 preserves other floating-point registers than its target does. */
	regset_each (reg, arch_regs_with_role(arch, ROLE_PRESERVED)) {
		if (w->form->traits & FORM_NARROW && arch->first_float &&
		    arch->regs[reg].dwarf >= arch->first_float)
			buffer_put(&w->f->buffer,
				   (uint8_t[]){DW_CFA_same_value, (uint8_t)arch->regs[reg].dwarf},
				   2);
	}
	for (int reg = 0; oddity == TABLE_LAST_VECTOR && reg < arch->reg_count; reg++)
		last_vector = arch->regs[reg].size > 8 ? reg : last_vector;
	if (last_vector >= 0)
		put_slot(w, (unsigned)arch->regs[last_vector].dwarf, FRAME_BYTES / 2);
}

static size_t begin_entry(const struct writer *w)
{
	fields_put(w->f, 4, 0);
	return w->f->buffer.size;
}

static void end_entry(const struct writer *w, size_t start)
{
	fields_align(w->f, w->f->arch->word_size);
	if (w->form->oddity == TABLE_HALF_ALIGNED)
		fields_put(w->f, 4, DW_CFA_nop);
	fields_set(w->f, start - 4, 4, w->f->buffer.size - start);
}

static void put_cie(const struct writer *w)
{
	const struct form *form = w->form;
	const bool has_personality = form->oddity == TABLE_PERSONALITY,
		   is_old = form->oddity == TABLE_OLD_AUGMENTATION;
	const size_t start = begin_entry(w);

	fields_put(w->f, 4, form->debug_frame ? UINT32_MAX : 0);
	if (form->oddity == TABLE_OTHER_HEAD) {
		buffer_put(&w->f->buffer, form->bytes.start, form->bytes.size);
	} else {
		put_byte(w, 1);
		buffer_put_string(&w->f->buffer, has_personality  ? "zPR"
						 : form->encoding ? "zR"
						 : is_old	  ? "eh"
								  : "");
	}
	if (is_old)
		fields_put_word(w->f, w->code);
	put_byte(w, 1);
	buffer_put_sleb(&w->f->buffer, -1);
	put_byte(w, return_column(w->f->arch));
	if (form->encoding) {
		const size_t length_at = w->f->buffer.size;

		put_byte(w, 0);
		if (has_personality) {
			put_byte(w, form->encoding);
			put_encoded(w, form->encoding, w->code);
		}
		put_byte(w, address_encoding(form));
		fields_set(w->f, length_at, 1, w->f->buffer.size - length_at - 1);
	}
	if (form->oddity != TABLE_BARE_CIE)
		put_rules(w);
	end_entry(w, start);
}

void program_put_cie(struct fields *f)
{
	put_cie(&(struct writer){f, forms});
}

/* Returns its address. The CIE is the section's first entry, unless TABLE_LATE_CIE mends that. */
static uint64_t put_fde(const struct writer *w, uint64_t code, uint64_t size)
{
	const struct form *form = w->form;
	const size_t start = begin_entry(w);

	fields_put(w->f, 4, form->debug_frame ? 0 : start);
	put_encoded(w, address_encoding(form),
		    form->encoding & DW_EH_PE_indirect
			    ? w->address + CELLS_AT +
				      (code - w->code) / PROGRAM_FUNCTION_SIZE *
					      w->f->arch->word_size
			    : code);
	put_encoded(w, address_encoding(form) & 0x0f, size);
	if (form->encoding) {
		const size_t word = w->f->arch->word_size;
		/* A bare FDE's takes in the padding. */
		const size_t augmentation = form->oddity == TABLE_BARE_FDE
						    ? word - 1 - w->f->buffer.size % word
					    : form->oddity == TABLE_LONG_AUGMENTATION ? 128
										      : 0;

		buffer_put_uleb(&w->f->buffer, augmentation);
		put_many(w->f, DW_CFA_high_user, augmentation); /* no instruction */
	}
	if (form->oddity == TABLE_BARE_CIE)
		put_rules(w);
	if (form->oddity == TABLE_MORE_RULES) {
		/* The padding goes first, or it would serve as an operand that is left out. */
		fields_put_zeros(w->f,
				 -(w->f->buffer.size + form->bytes.size) % w->f->arch->word_size);
		buffer_put(&w->f->buffer, form->bytes.start, form->bytes.size);
	}
	end_entry(w, start);
	return w->address + start - 4;
}

static void add_index(struct draft *d, const struct writer *table, const uint64_t *fdes)
{
	const uint8_t encoding = table->form->index_encoding;
	const size_t count = table->form->oddity == TABLE_EMPTY_INDEX ? 0 : PROGRAM_FUNCTIONS;
	AUTO_FIELDS f = {.arch = d->file.arch};
	const struct writer w = {&f, table->form, draft_next_address(d), table->code};

	buffer_put(&f.buffer, (uint8_t[]){1, DW_EH_PE_absptr, DW_EH_PE_udata4, encoding}, 4);
	put_encoded(&w, DW_EH_PE_absptr, table->address);
	put_encoded(&w, DW_EH_PE_udata4, count);
	for (size_t i = 0; encoding != DW_EH_PE_omit && i < count; i++) {
		put_encoded(&w, encoding, w.code + i * PROGRAM_FUNCTION_SIZE);
		put_encoded(&w, encoding, fdes[i]);
	}
	draft_add(d, ".eh_frame_hdr", (GElf_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC},
		  &f.buffer);
	draft_add_segment(d, PT_GNU_EH_FRAME);
}

/* The first FDE, and then a CIE that it points forward to. The others have one of their own. */
static void put_late_cie(const struct writer *w)
{
	const size_t pointer_at = put_fde(w, w->code, PROGRAM_FUNCTION_SIZE) - w->address + 4;

	fields_set(w->f, pointer_at, 4, w->f->buffer.size);
	put_cie(w);
}

void program_add_table(struct draft *d, const struct form *form)
{
	AUTO_FIELDS f = {.arch = d->file.arch};
	const struct writer w = {&f, form, draft_next_address(d),
				 d->segments[0].p_vaddr + PROGRAM_CODE_AT};
	uint64_t fdes[PROGRAM_FUNCTIONS] = {0};

	put_cie(&w);
	for (size_t i = 0; i < PROGRAM_FUNCTIONS; i++) {
		const uint64_t code = w.code + i * PROGRAM_FUNCTION_SIZE;

		if (form->traits & FORM_TRAMPOLINE && i == PROGRAM_TRAMPOLINE)
			continue;
		if (form->oddity == TABLE_LATE_CIE && !i) {
			put_late_cie(&w);
			continue;
		}
		if (form->oddity == TABLE_EMPTY_FDE || form->oddity == TABLE_DUPLICATE_FDE)
			put_fde(&w, code,
				form->oddity == TABLE_EMPTY_FDE ? 0 : PROGRAM_FUNCTION_SIZE);
		fdes[i] = put_fde(&w, code, PROGRAM_FUNCTION_SIZE);
	}
	if (!form->debug_frame)
		fields_put(&f, 4, 0);
	for (size_t i = 0; form->encoding & DW_EH_PE_indirect && form->oddity != TABLE_FAR_CELLS &&
			   i < PROGRAM_FUNCTIONS;
	     i++) {
		fields_pad_to(&f, CELLS_AT + i * f.arch->word_size);
		fields_put_word(&f, w.code + i * PROGRAM_FUNCTION_SIZE);
	}
	draft_add(d, form->debug_frame ? ".debug_frame" : ".eh_frame",
		  (GElf_Shdr){.sh_type = form->oddity == TABLE_UNWIND_TYPE ? SHT_X86_64_UNWIND
									   : SHT_PROGBITS,
			      .sh_flags = form->debug_frame ? 0 : SHF_ALLOC},
		  &f.buffer);
	if (form->traits & FORM_INDEX)
		add_index(d, &w, fdes);
}
