/* Runs an FDE's instructions up to one address (DWARF 5 section 6.4.2). */
#include "harness/tables/dwarf.h"

/* Compilers nest DW_CFA_remember_state one deep; the limits only bound hostile input. */
enum {
	MAX_STATES = 64,
	MAX_STATE_RULES = 4 * CFI_MAX_RULES
};

struct saved_state {
	struct cfa_rule cfa;
	bool return_address_signed;
	unsigned first_rule, rule_count;
};

struct interpreter {
	const struct cfi_entry *fde;
	struct cursor code;
	struct cfi_row *row;
	uint64_t target;
	bool reached;
	/* The CIE's rules, for DW_CFA_restore, are the first initial_count of `saved_rules`. */
	unsigned initial_count, saved_rule_count, state_count;
	struct saved_state states[MAX_STATES];
	struct cfi_rule saved_rules[MAX_STATE_RULES];
};

static const struct cfi_rule *find_rule(const struct cfi_rule *rules, unsigned count,
					uint64_t column)
{
	for (unsigned i = 0; i < count; i++) {
		if (rules[i].column == column)
			return &rules[i];
	}
	return NULL;
}

const struct cfi_rule *cfi_row_rule(const struct cfi_row *row, uint64_t column)
{
	return find_rule(row->rules, row->rule_count, column);
}

static uint32_t read_column(struct interpreter *in)
{
	uint64_t column = cursor_uleb(&in->code);

	if (column > UINT32_MAX)
		cursor_fail(&in->code);
	if (column >= 64 && column != in->row->return_column)
		in->row->opcodes |= UINT64_C(1) << OPCODE_NAMED_HIGH_COLUMN;
	return (uint32_t)column;
}

static struct cfi_expression read_expression(struct interpreter *in)
{
	struct cursor block = cursor_take(&in->code, cursor_uleb(&in->code));

	return (struct cfi_expression){block.at, block.left};
}

static int64_t factored(const struct interpreter *in, uint64_t offset)
{
	return (int64_t)(offset * (uint64_t)in->fde->cie.data_alignment);
}

static int64_t read_factored(struct interpreter *in, bool is_signed)
{
	return factored(in, is_signed ? (uint64_t)cursor_sleb(&in->code) : cursor_uleb(&in->code));
}

static void set_rule(struct interpreter *in, struct cfi_rule rule)
{
	struct cfi_row *row = in->row;
	const struct cfi_rule *old = cfi_row_rule(row, rule.column);

	if (old)
		row->rules[old - row->rules] = rule;
	else if (row->rule_count < CFI_MAX_RULES)
		row->rules[row->rule_count++] = rule;
	else
		cursor_fail(&in->code);
}

static void restore_rule(struct interpreter *in, uint32_t column)
{
	struct cfi_row *row = in->row;
	const struct cfi_rule *initial = find_rule(in->saved_rules, in->initial_count, column);
	const struct cfi_rule *current = cfi_row_rule(row, column);

	row->opcodes |= (uint64_t)(initial && initial->kind != RULE_SAME)
			<< OPCODE_RESTORED_CIE_RULE;
	if (initial)
		set_rule(in, *initial);
	else if (current)
		row->rules[current - row->rules] = row->rules[--row->rule_count];
}

/* The CFA is saved too: DWARF names only the registers, but every producer relies on it. */
static void remember_state(struct interpreter *in)
{
	const struct cfi_row *row = in->row;

	if (in->state_count == MAX_STATES ||
	    row->rule_count > MAX_STATE_RULES - in->saved_rule_count) {
		cursor_fail(&in->code);
		return;
	}
	in->states[in->state_count++] = (struct saved_state){row->cfa, row->return_address_signed,
							     in->saved_rule_count, row->rule_count};
	memcpy(in->saved_rules + in->saved_rule_count, row->rules,
	       row->rule_count * sizeof(*row->rules));
	in->saved_rule_count += row->rule_count;
}

static void restore_state(struct interpreter *in)
{
	struct cfi_row *row = in->row;

	if (!in->state_count) {
		cursor_fail(&in->code);
		return;
	}
	const struct saved_state *state = &in->states[--in->state_count];

	row->cfa = state->cfa;
	row->return_address_signed = state->return_address_signed;
	row->rule_count = state->rule_count;
	memcpy(row->rules, in->saved_rules + state->first_rule,
	       state->rule_count * sizeof(*row->rules));
	in->saved_rule_count = state->first_rule;
}

static void move_to(struct interpreter *in, uint64_t address)
{
	if (address < in->row->start) {
		cursor_fail(&in->code);
	} else if (address > in->target) {
		in->reached = true;
		if (address < in->row->end)
			in->row->end = address;
	} else {
		in->row->start = address;
	}
}

static void advance(struct interpreter *in, uint64_t delta)
{
	move_to(in, in->row->start + delta * in->fde->cie.code_alignment);
}

/* The instructions whose first operand is the column that gets a rule. */
static void define_rule(struct interpreter *in, uint8_t opcode)
{
	struct cfi_rule rule = {.column = read_column(in)};

	switch (opcode) {
	case CFA_UNDEFINED:
		rule.kind = RULE_UNDEFINED;
		break;
	case CFA_SAME_VALUE:
		rule.kind = RULE_SAME;
		break;
	case CFA_REGISTER:
		rule.kind = RULE_REGISTER;
		rule.source = read_column(in);
		break;
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		rule.kind = RULE_OFFSET;
		rule.offset = read_factored(in, opcode == CFA_OFFSET_EXTENDED_SF);
		break;
	case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
		rule.kind = RULE_OFFSET;
		rule.offset = factored(in, -cursor_uleb(&in->code));
		break;
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
		rule.kind = RULE_VAL_OFFSET;
		rule.offset = read_factored(in, opcode == CFA_VAL_OFFSET_SF);
		break;
	case CFA_EXPRESSION:
	case CFA_VAL_EXPRESSION:
		rule.kind = opcode == CFA_EXPRESSION ? RULE_EXPRESSION : RULE_VAL_EXPRESSION;
		rule.expression = read_expression(in);
		break;
	default:
		cursor_fail(&in->code);
	}
	set_rule(in, rule);
}

/* SPARC's locals and ins, 16 to 31, are in the save area at the caller's sp. */
static void save_window(struct interpreter *in)
{
	const int64_t word_size = in->fde->section->image->arch->word_size;

	for (uint32_t i = 0; i < 16; i++)
		set_rule(in, (struct cfi_rule){16 + i, RULE_OFFSET, .offset = i * word_size});
}

static void apply_aliases(struct interpreter *in)
{
	const struct arch *arch = in->fde->section->image->arch;

	for (size_t i = 0; i < arch->alias_count; i++) {
		const struct cfi_rule *given = cfi_row_rule(in->row, arch->aliases[i].from);

		if (given && given->kind != RULE_SAME &&
		    !cfi_row_rule(in->row, arch->aliases[i].to)) {
			struct cfi_rule rule = *given;

			rule.column = arch->aliases[i].to;
			set_rule(in, rule);
			in->row->aliased |= UINT64_C(1) << i;
		}
	}
}

static void execute(struct interpreter *in, uint8_t opcode)
{
	const struct cfi_entry *fde = in->fde;
	struct cfa_rule *cfa = &in->row->cfa;
	struct cursor *code = &in->code;

	in->row->opcodes |= UINT64_C(1) << (opcode < CFA_ADVANCE_LOC ? opcode : 60 + (opcode >> 6));
	switch (opcode) {
	case CFA_ADVANCE_LOC ... CFA_OFFSET - 1:
		advance(in, opcode & 0x3f);
		break;
	case CFA_OFFSET ... CFA_RESTORE - 1:
		set_rule(in, (struct cfi_rule){opcode & 0x3f, RULE_OFFSET,
					       .offset = read_factored(in, false)});
		break;
	case CFA_RESTORE ... UINT8_MAX:
		restore_rule(in, opcode & 0x3f);
		break;
	case CFA_NOP:
		break;
	case CFA_SET_LOC:
		move_to(in, cfi_read_pointer(fde->section, code, fde->cie.pointer_encoding,
					     fde->start));
		break;
	case CFA_ADVANCE_LOC1 ... CFA_ADVANCE_LOC4:
		advance(in, cursor_uint(code, (size_t)1 << (opcode - CFA_ADVANCE_LOC1)));
		break;
	case CFA_MIPS_ADVANCE_LOC8:
		advance(in, cursor_u64(code));
		break;
	case CFA_RESTORE_EXTENDED:
		restore_rule(in, read_column(in));
		break;
	case CFA_REMEMBER_STATE:
		remember_state(in);
		break;
	case CFA_RESTORE_STATE:
		restore_state(in);
		break;
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_SF:
		cfa->kind = CFA_IS_REGISTER;
		cfa->column = read_column(in);
		cfa->offset = opcode == CFA_DEF_CFA ? (int64_t)cursor_uleb(code)
						    : read_factored(in, true);
		break;
	case CFA_DEF_CFA_REGISTER: /* on riscv and mips it comes first, with the offset still 0 */
		in->row->opcodes |= (uint64_t)(cfa->kind == CFA_IS_UNDEFINED)
				    << OPCODE_REGISTER_FIRST;
		cfa->kind = CFA_IS_REGISTER;
		cfa->column = read_column(in);
		break;
	case CFA_DEF_CFA_OFFSET:
		cfa->offset = (int64_t)cursor_uleb(code);
		break;
	case CFA_DEF_CFA_OFFSET_SF:
		cfa->offset = read_factored(in, true);
		break;
	case CFA_DEF_CFA_EXPRESSION:
		cfa->kind = CFA_IS_EXPRESSION;
		cfa->expression = read_expression(in);
		break;
	case CFA_GNU_ARGS_SIZE:
		cursor_uleb(code);
		break;
	case CFA_GNU_WINDOW_SAVE:
	case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC: /* what salts a signature does not matter to
						     stripping it */
		if (opcode == CFA_GNU_WINDOW_SAVE &&
		    fde->section->image->arch->has_register_windows)
			save_window(in);
		else if (fde->section->image->arch->signs_return_addresses)
			in->row->return_address_signed = !in->row->return_address_signed;
		else
			cursor_fail(code);
		break;
	default:
		define_rule(in, opcode);
	}
}

static bool run(struct interpreter *in, struct cursor code)
{
	in->code = code;
	while (in->code.left && !in->reached)
		execute(in, cursor_u8(&in->code));
	return cursor_ok(&in->code);
}

bool fde_read_row(const struct cfi_entry *fde, uint64_t address, struct cfi_row *row)
{
	struct interpreter in; /* large, so only its counts are cleared */

	in.fde = fde;
	in.row = row;
	in.target = address;
	in.reached = false;
	in.initial_count = in.saved_rule_count = in.state_count = 0;
	row->return_column = (uint32_t)fde->cie.return_column;
	row->signal_frame = fde->cie.signal_frame;
	if (fde->cie.return_column > UINT32_MAX || !run(&in, fde->cie.instructions))
		return false;
	if (row->opcodes & (1U << CFA_VAL_OFFSET | 1U << CFA_VAL_OFFSET_SF))
		row->opcodes |= UINT64_C(1) << OPCODE_VALUE_IN_CIE;
	memcpy(in.saved_rules, row->rules, row->rule_count * sizeof(*row->rules));
	in.initial_count = in.saved_rule_count = row->rule_count;
	in.state_count = 0;
	if (!run(&in, fde->instructions))
		return false;
	apply_aliases(&in);
	return cursor_ok(&in.code);
}
