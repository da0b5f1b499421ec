#include "harness/checker/features.h"

#include <dwarf.h>

#include "arch/signal.h"
#include "harness/checker/damage.h"
#include "harness/checker/shapes.h"
#include "harness/tables/dwarf.h"

enum {
	LARGE_FRAME = 4096, /* a page: beyond it compilers need other instructions, and probes */
	DEEP_STACK = 128,   /* one more than perf's default limit */
	USUAL_CALL = 4,	    /* the bytes that some unwinders take every call to have */
	HIGH_NUMBER = 64,   /* the first that no word-sized set holds */
};

/* By opcode; 0 where there is none. */
static const enum requirement_id operations[256] = {
	[DW_OP_addr] = REQ_OP_ADDR,
	[DW_OP_deref] = REQ_OP_DEREF,
	[DW_OP_deref_size] = REQ_OP_DEREF_SIZE,
	[DW_OP_xderef] = REQ_OP_XDEREF,
	[DW_OP_xderef_size] = REQ_OP_XDEREF_SIZE,
	[DW_OP_const1u] = REQ_OP_CONST1U,
	[DW_OP_const1s] = REQ_OP_CONST1S,
	[DW_OP_const2u] = REQ_OP_CONST2U,
	[DW_OP_const2s] = REQ_OP_CONST2S,
	[DW_OP_const4u] = REQ_OP_CONST4U,
	[DW_OP_const4s] = REQ_OP_CONST4S,
	[DW_OP_const8u] = REQ_OP_CONST8U,
	[DW_OP_const8s] = REQ_OP_CONST8S,
	[DW_OP_constu] = REQ_OP_CONSTU,
	[DW_OP_consts] = REQ_OP_CONSTS,
	[DW_OP_lit0... DW_OP_lit31] = REQ_OP_LIT,
	[DW_OP_dup] = REQ_OP_DUP,
	[DW_OP_drop] = REQ_OP_DROP,
	[DW_OP_over] = REQ_OP_OVER,
	[DW_OP_pick] = REQ_OP_PICK,
	[DW_OP_swap] = REQ_OP_SWAP,
	[DW_OP_rot] = REQ_OP_ROT,
	[DW_OP_abs] = REQ_OP_ABS,
	[DW_OP_and] = REQ_OP_AND,
	[DW_OP_div] = REQ_OP_DIV,
	[DW_OP_minus] = REQ_OP_MINUS,
	[DW_OP_mod] = REQ_OP_MOD,
	[DW_OP_mul] = REQ_OP_MUL,
	[DW_OP_neg] = REQ_OP_NEG,
	[DW_OP_not] = REQ_OP_NOT,
	[DW_OP_or] = REQ_OP_OR,
	[DW_OP_plus] = REQ_OP_PLUS,
	[DW_OP_plus_uconst] = REQ_OP_PLUS_UCONST,
	[DW_OP_shl] = REQ_OP_SHL,
	[DW_OP_shr] = REQ_OP_SHR,
	[DW_OP_shra] = REQ_OP_SHRA,
	[DW_OP_xor] = REQ_OP_XOR,
	[DW_OP_eq] = REQ_OP_EQ,
	[DW_OP_ge] = REQ_OP_GE,
	[DW_OP_gt] = REQ_OP_GT,
	[DW_OP_le] = REQ_OP_LE,
	[DW_OP_lt] = REQ_OP_LT,
	[DW_OP_ne] = REQ_OP_NE,
	[DW_OP_skip] = REQ_OP_SKIP,
	[DW_OP_bra] = REQ_OP_BRA,
	[DW_OP_nop] = REQ_OP_NOP,
	[DW_OP_breg0... DW_OP_breg31] = REQ_OP_BREG,
	[DW_OP_bregx] = REQ_OP_BREGX,
};

/* By a bit of a row's opcodes. */
static const enum requirement_id instructions[64] = {
	[DW_CFA_set_loc] = REQ_CFA_SET_LOC,
	[DW_CFA_advance_loc1] = REQ_CFA_ADVANCE_LOC1,
	[DW_CFA_advance_loc2] = REQ_CFA_ADVANCE_LOC2,
	[DW_CFA_advance_loc4] = REQ_CFA_ADVANCE_LOC4,
	[DW_CFA_offset_extended] = REQ_CFA_OFFSET_EXTENDED,
	[DW_CFA_restore_extended] = REQ_CFA_RESTORE_EXTENDED,
	[DW_CFA_undefined] = REQ_CFA_UNDEFINED,
	[DW_CFA_same_value] = REQ_CFA_SAME_VALUE,
	[DW_CFA_register] = REQ_CFA_REGISTER,
	[DW_CFA_remember_state] = REQ_CFA_REMEMBER_STATE,
	[DW_CFA_restore_state] = REQ_CFA_RESTORE_STATE,
	[DW_CFA_def_cfa] = REQ_CFA_DEF_CFA,
	[DW_CFA_def_cfa_register] = REQ_CFA_DEF_CFA_REGISTER,
	[DW_CFA_def_cfa_offset] = REQ_CFA_DEF_CFA_OFFSET,
	[DW_CFA_def_cfa_expression] = REQ_CFA_DEF_CFA_EXPRESSION,
	[DW_CFA_expression] = REQ_CFA_EXPRESSION,
	[DW_CFA_offset_extended_sf] = REQ_CFA_OFFSET_EXTENDED_SF,
	[DW_CFA_def_cfa_sf] = REQ_CFA_DEF_CFA_SF,
	[DW_CFA_def_cfa_offset_sf] = REQ_CFA_DEF_CFA_OFFSET_SF,
	[DW_CFA_val_offset] = REQ_CFA_VAL_OFFSET,
	[DW_CFA_val_offset_sf] = REQ_CFA_VAL_OFFSET_SF,
	[DW_CFA_val_expression] = REQ_CFA_VAL_EXPRESSION,
	[DW_CFA_GNU_args_size] = REQ_CFA_GNU_ARGS_SIZE,
	[DW_CFA_GNU_negative_offset_extended] = REQ_CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
	[CFA_AARCH64_NEGATE_RA_STATE_WITH_PC] = REQ_CFA_NEGATE_RA_STATE_WITH_PC,
	[OPCODE_VALUE_IN_CIE] = REQ_CIE_VALUE_RULE,
	[OPCODE_REGISTER_FIRST] = REQ_CFA_REGISTER_FIRST,
	[OPCODE_NAMED_HIGH_COLUMN] = REQ_HIGH_REGISTER_NUMBER,
	[OPCODE_RESTORED_CIE_RULE] = REQ_RESTORE_TO_CIE,
	[61] = REQ_CFA_ADVANCE_LOC,
	[62] = REQ_CFA_OFFSET,
	[63] = REQ_CFA_RESTORE,
	[DW_CFA_nop] = REQ_CFA_NOP,
	[DW_CFA_MIPS_advance_loc8] = REQ_CFA_MIPS_ADVANCE_LOC8,
};

_Static_assert(REQ_OP_BRANCH_TO_END - REQ_OP_ADDR < 64, "a derivation has a bit for each");

uint64_t operation_bit(uint8_t opcode)
{
	return operations[opcode] ? UINT64_C(1) << (operations[opcode] - REQ_OP_ADDR) : 0;
}

static void add_if(struct features *features, enum requirement_id id, bool holds)
{
	if (holds)
		features_add(features, id);
}

static void add_derivation(struct features *features, const struct checker *checker,
			   const struct derivation *d)
{
	const struct regset usual =
		regset_or(regset_or(REGSET_PC_SP, checker->link), checker->unchanged);

	for (uint64_t left = d->operations; left; left &= left - 1)
		features_add(features, REQ_OP_ADDR + __builtin_ctzll(left));
	add_if(features, REQ_READS_CONSTANT_REGISTER,
	       regset_any(regset_and(d->regs_read, checker->constant)));
	add_if(features, REQ_READS_SCRATCH_REGISTER, regset_any(regset_minus(d->regs_read, usual)));
}

/* Only .eh_frame has a choice of them. */
static void add_address_encoding(struct features *features, uint8_t encoding,
				 const struct arch *arch)
{
	const uint8_t format = encoding & 7;

	features_add(features, (encoding & 0x70) == DW_EH_PE_pcrel ? REQ_ADDRESS_PCREL
								   : REQ_ADDRESS_ABSOLUTE);
	add_if(features, REQ_ADDRESS_8_BYTES,
	       format == DW_EH_PE_udata8 || (!format && arch->word_size == 8));
}

static void add_cie(struct features *features, const struct cie *cie)
{
	const uint8_t personality = cie->personality_encoding;

	features_add(features, cie->version == 1   ? REQ_CIE_VERSION_1
			       : cie->version == 3 ? REQ_CIE_VERSION_3
						   : REQ_CIE_VERSION_4);
	add_if(features, REQ_CIE_64_BIT, cie->is_64_bit);
	add_if(features, REQ_CIE_LONG_RETURN_COLUMN, cie->has_long_return_column);
	add_if(features, REQ_CIE_CODE_FACTOR, cie->code_alignment != 1);
	add_if(features, REQ_CIE_B_KEY, cie->has_b_key);
	add_if(features, REQ_CIE_TAGGED_FRAME, cie->has_tagged_frames);
	add_if(features, REQ_CIE_LSDA, cie->has_lsda);
	if (personality == DW_EH_PE_omit)
		return;
	features_add(features, REQ_CIE_PERSONALITY);
	add_if(features, REQ_PERSONALITY_INDIRECT, personality & DW_EH_PE_indirect);
	add_if(features, REQ_PERSONALITY_ALIGNED, (personality & 0x70) == DW_EH_PE_aligned);
	add_if(features, REQ_PERSONALITY_TEXTREL, (personality & 0x70) == DW_EH_PE_textrel);
	add_if(features, REQ_PERSONALITY_DATAREL, (personality & 0x70) == DW_EH_PE_datarel);
	add_if(features, REQ_PERSONALITY_FUNCREL, (personality & 0x70) == DW_EH_PE_funcrel);
}

struct features table_features(enum table_kind kind)
{
	static const enum requirement_id ranges[TABLE_KINDS][2] = {
		[TABLE_EH_FRAME] = {REQ_EH_FRAME_UNINDEXED, REQ_EH_FRAME_INDEXED},
		[TABLE_DEBUG_FRAME] = {REQ_DEBUG_FRAME_BESIDE_EH_FRAME, REQ_DEBUG_FRAME},
		[TABLE_EXIDX] = {REQ_EXIDX, REQ_EXIDX},
		[TABLE_SFRAME] = {REQ_SFRAME_REPEATING, REQ_SFRAME}};
	struct features features = {0};

	for (enum requirement_id id = ranges[kind][0]; id <= ranges[kind][1]; id++)
		features_add(&features, id);
	return features;
}

static void add_sframe(struct features *features, const struct sframe_form *form,
		       const struct cfi_row *row)
{
	features_add(features, REQ_SFRAME);
	features_add(features, REQ_SFRAME_VERSION_1 + form->version - 1);
	add_if(features, REQ_SFRAME_REPEATING, form->period);
	add_if(features, REQ_SFRAME_FLEXIBLE, form->is_flexible);
	add_if(features, REQ_SFRAME_WIDE_START, form->start_size > 1);
	add_if(features, REQ_SFRAME_WIDE_OFFSET, row->operand_size > 1);
	add_if(features, REQ_SFRAME_START_PCREL, form->start_is_pcrel);
}

static void add_table(struct features *features, const struct step *step)
{
	const struct cfi_section *section = step->entry->section;
	const struct arch *arch = section->image->arch;

	if (section->kind == TABLE_SFRAME) {
		add_sframe(features, &step->entry->sframe, &step->row);
		return;
	}
	features_add(features, section->kind == TABLE_DEBUG_FRAME ? REQ_DEBUG_FRAME
			       : section->kind == TABLE_EXIDX	  ? REQ_EXIDX
			       : has_search_table(section->image) ? REQ_EH_FRAME_INDEXED
								  : REQ_EH_FRAME_UNINDEXED);
	if (section->kind != TABLE_EXIDX)
		add_cie(features, &step->entry->cie);
	if (section->kind == TABLE_EH_FRAME)
		add_address_encoding(features, step->entry->cie.pointer_encoding, arch);
	/* An .eh_frame of four bytes is only its terminator. */
	add_if(features, REQ_DEBUG_FRAME_BESIDE_EH_FRAME,
	       section->kind == TABLE_DEBUG_FRAME &&
		       section->image->tables[TABLE_EH_FRAME].size > 4);
	for (uint64_t left = step->row.opcodes; left; left &= left - 1)
		add_if(features, instructions[__builtin_ctzll(left)],
		       instructions[__builtin_ctzll(left)]);
	add_if(features,
	       arch->has_register_windows ? REQ_CFA_GNU_WINDOW_SAVE : REQ_CFA_NEGATE_RA_STATE,
	       step->row.opcodes >> DW_CFA_GNU_window_save & 1);
}

static void add_rule(struct features *features, const struct derivation *d)
{
	static const enum requirement_id kinds[] = {[RULE_SAME] = REQ_RULE_SAME_VALUE,
						    [RULE_VAL_OFFSET] = REQ_RULE_VAL_OFFSET,
						    [RULE_REGISTER] = REQ_RULE_REGISTER,
						    [RULE_EXPRESSION] = REQ_RULE_EXPRESSION,
						    [RULE_VAL_EXPRESSION] = REQ_RULE_VAL_EXPRESSION,
						    [RULE_AT_REGISTER] = REQ_SFRAME_FLEXIBLE};

	add_if(features, kinds[d->rule], kinds[d->rule]);
}

/* Whether REG's rule reads another preserved register that has a rule of its own. */
static bool reads_restored(const struct checker *checker, const struct step *step, int reg)
{
	struct regset own = regset_minus(step->regs[reg].regs_read, step->cfa.regs_read);

	regset_remove(&own, reg);
	return regset_any(regset_and(own, regset_and(step->derived, checker->preserved)));
}

static void add_frame_rules(struct features *features, const struct checker *checker,
			    const struct step *step, bool is_in_call)
{
	const struct cfi_row *row = &step->row;
	const struct derivation *pc = &step->regs[REG_PC];
	const int link = regset_next(checker->link, 0);
	const bool usual_column =
		(int)row->return_column == checker->arch->regs[MAX(link, REG_PC)].dwarf;

	features_add(features, row->cfa.kind == CFA_IS_EXPRESSION    ? REQ_CFA_BY_EXPRESSION
			       : row->cfa.kind == CFA_IS_AT_REGISTER ? REQ_SFRAME_FLEXIBLE
			       : (int)row->cfa.column == checker->arch->regs[REG_SP].dwarf
				       ? REQ_CFA_BY_SP
				       : REQ_CFA_BY_OTHER_REGISTER);
	add_if(features, REQ_CFA_BY_PRESERVED_REGISTER,
	       row->cfa.kind == CFA_IS_REGISTER && checker->frame_pointer >= 0 &&
		       regset_any(regset_minus(regset_and(step->cfa.regs_read, checker->preserved),
					       regset_of(checker->frame_pointer))));
	add_if(features,
	       pc->rule == RULE_OFFSET		       ? REQ_RETURN_SAVED
	       : pc->rule == RULE_SAME && usual_column ? REQ_RETURN_IN_LINK
						       : REQ_RETURN_IN_OTHER_REGISTER,
	       pc->rule == RULE_OFFSET || pc->rule == RULE_SAME || pc->rule == RULE_REGISTER);
	add_if(features, REQ_RETURN_IN_OTHER_SLOT,
	       link < 0 && pc->rule == RULE_OFFSET && !row->signal_frame &&
		       cfi_row_rule(row, row->return_column)->offset !=
			       -(int64_t)checker->arch->word_size);
	add_if(features, REQ_LINK_ACROSS_CALL,
	       features_has(features, REQ_RETURN_IN_LINK) && is_in_call);
	add_if(features, REQ_RETURN_BY_VALUE, pc->rule == RULE_VAL_EXPRESSION);
	add_if(features, REQ_RETURN_COLUMN, !usual_column && !row->signal_frame);
	add_if(features, REQ_READS_RESTORED_REGISTER, reads_restored(checker, step, REG_PC));
	add_if(features, REQ_RETURN_SIGNED, row->return_address_signed);
	add_if(features, REQ_TRAMPOLINE_BY_CFI, row->signal_frame);
	add_if(features, REQ_PC_AS_RETURN_COLUMN,
	       row->signal_frame && link >= 0 &&
		       (int)row->return_column == checker->arch->regs[REG_PC].dwarf);
	if (pc->rule != RULE_SAME && pc->rule != RULE_REGISTER)
		add_rule(features, pc);
	if (cfi_row_rule(row, (uint64_t)checker->arch->regs[REG_SP].dwarf))
		add_rule(features, &step->regs[REG_SP]);
	else
		add_if(features, REQ_BIASED_CFA, checker->arch->cfa_bias);
	add_derivation(features, checker, pc);
	add_derivation(features, checker, &step->regs[REG_SP]);
}

static void add_slots(struct features *features, const struct stepper *stepper,
		      const struct step *step)
{
	const int pointer = stepper->checker->frame_pointer;
	const struct true_frame *caller = stepper->sample->frames[step->frame]->caller;

	for (unsigned i = 0; i < step->row.rule_count && !step->frame; i++)
		add_if(features, REQ_SLOT_BELOW_SP,
		       step->row.rules[i].kind == RULE_OFFSET &&
			       step->cfa.value + (uint64_t)step->row.rules[i].offset <
				       stepper->state.value[REG_SP]);
	if (pointer < 0 || !caller || !regset_has(caller->regs.known, pointer))
		return;
	add_if(features, REQ_SAVED_ZERO_FRAME_POINTER, !caller->regs.value[pointer]);
	add_if(features, REQ_SAVED_DATA_FRAME_POINTER,
	       step->row.cfa.kind == CFA_IS_REGISTER && regset_has(step->cfa.regs_read, pointer) &&
		       caller->regs.value[pointer] &&
		       caller->regs.value[pointer] <= stepper->state.value[pointer]);
}

/* Whether the row is one that the ABI alone would give. FEATURES has those of its rules. */
static bool is_row_of_call(const struct checker *checker, const struct step *step,
			   const struct features *features)
{
	const bool has_link = regset_any(checker->link);

	return features_has(features, REQ_CFA_BY_SP) &&
	       !features_has(features, REQ_RETURN_COLUMN) &&
	       features_has(features, has_link ? REQ_RETURN_IN_LINK : REQ_RETURN_SAVED) &&
	       step->row.cfa.offset ==
		       (int64_t)(has_link ? checker->arch->cfa_bias : checker->arch->word_size);
}

static void add_place(struct features *features, const struct stepper *stepper,
		      const struct step *step)
{
	const struct true_frame *frame = stepper->sample->frames[step->frame],
				*caller = frame->caller;
	const struct mapping *mapping = step->mapping;
	const uint64_t address = frame->regs.value[REG_PC] - mapping->bias;
	/* The rules may say so falsely. */
	const bool is_end = !caller || regset_has(step->undefined, REG_PC) ||
			    (step->regs[REG_PC].status == DERIVED && !step->regs[REG_PC].value &&
			     !step->row.signal_frame);

	add_if(features, step->frame ? REQ_INTERRUPTED_FIRST_INSTRUCTION : REQ_FIRST_INSTRUCTION,
	       address == step->entry->start);
	add_if(features, REQ_ENTERED_WITHOUT_CALL,
	       address == step->entry->start && frame->interrupted &&
		       !is_row_of_call(stepper->checker, step, features));
	add_if(features, REQ_FIRST_OF_ROW, frame->interrupted && address == step->row.start);
	add_if(features, REQ_CALL_ENDS_FUNCTION, !frame->interrupted && address == step->row.end);
	add_if(features, REQ_SHORT_CALL,
	       !frame->interrupted && address - step->row.start < USUAL_CALL);
	add_if(features, REQ_FIRST_FRAME_BY_CFI, !step->frame);
	add_if(features, REQ_FUNCTION_IN_PARTS,
	       module_is_among_parts(mapping->module, step->entry->start));
	add_if(features, REQ_INTERRUPTED_FRAME, step->frame && frame->interrupted);
	add_if(features, REQ_DEEP_STACK, step->frame >= DEEP_STACK - 1);
	add_if(features, REQ_RELOCATED_MODULE, mapping->bias);
	add_if(features, REQ_REPLACED_MODULE, mapping->module == stepper->checker->replacement);
	add_if(features, REQ_END_OF_STACK, is_end);
	add_if(features, REQ_END_IN_FIRST_FRAME, is_end && !step->frame);
	add_if(features, REQ_LARGE_FRAME,
	       (caller && !caller->interrupted &&
		caller->regs.value[REG_SP] - frame->regs.value[REG_SP] >= LARGE_FRAME) ||
		       (step->row.cfa.kind == CFA_IS_REGISTER &&
			step->row.cfa.offset - (int64_t)stepper->checker->arch->cfa_bias >=
				LARGE_FRAME));
	add_if(features, REQ_OTHER_MODULE,
	       caller && frame_lookup_pc(caller) - mapping->start >= mapping->end - mapping->start);
}

/* Whether REG is a condition field that has the rule of another. */
static bool shares_rule(const struct checker *checker, const struct step *step, int reg)
{
	const struct arch *arch = checker->arch;

	for (size_t i = 0; regset_has(checker->fields, reg) && i < arch->alias_count; i++) {
		if (step->row.aliased >> i & 1 && (int)arch->aliases[i].to == arch->regs[reg].dwarf)
			return true;
	}
	return false;
}

static void add_unusual_rule(struct step_facts *facts, const struct checker *checker, int reg,
			     const struct step *step)
{
	const struct derivation *d = &step->regs[reg];
	struct unusual_rule rule = {.reg = reg, .reads = d->regs_read};

	add_rule(&rule.features, d);
	add_if(&rule.features, REQ_ONE_RULE_FOR_FIELDS, shares_rule(checker, step, reg));
	add_if(&rule.features, REQ_SAVED_FIELD, d->rule == RULE_OFFSET);
	add_if(&rule.features, REQ_READS_RESTORED_REGISTER, reads_restored(checker, step, reg));
	add_derivation(&rule.features, checker, d);
	facts->unusual = g_renew(struct unusual_rule, facts->unusual, facts->unusual_count + 1);
	facts->unusual[facts->unusual_count++] = rule;
}

struct step_facts facts_of_sample(const struct checker *checker, const struct sample *sample)
{
	struct step_facts facts = {.initial = true};

	add_if(&facts.common, REQ_OTHER_THREAD, sample->tid > 1);
	add_if(&facts.common, REQ_BIG_ENDIAN, checker->arch->big_endian);
	add_sample_shapes(&facts.common, checker, sample);
	return facts;
}

struct step_facts facts_of_step(const struct stepper *stepper, const struct step *step)
{
	const struct checker *checker = stepper->checker;
	struct step_facts facts = facts_of_sample(checker, stepper->sample);

	facts.initial = false;
	add_if(&facts.common, REQ_TRAMPOLINE_BY_CODE, step->by_signal_frame);
	add_if(&facts.common, REQ_TRAMPOLINE_WITHOUT_SIGINFO,
	       step->by_signal_frame && step->by_signal_frame->lacks_siginfo);
	if (step->status != ROW_FOUND && !step->by_signal_frame) {
		/* To look for an entry that is not there, an unwinder may read them all. */
		add_if(&facts.common, REQ_RARE_ENTRY_BESIDE,
		       step->mapping && step->mapping->module &&
			       module_has_rare_entry(step->mapping->module, TABLE_EH_FRAME));
		return facts;
	}
	add_step_shapes(&facts.common, stepper, step);
	facts.frame_reads = regset_or(step->regs[REG_PC].regs_read, step->regs[REG_SP].regs_read);
	facts.derived = facts.saved = regset_and(step->derived, checker->preserved);
	if (step->by_signal_frame)
		return facts;
	add_table(&facts.common, step);
	add_frame_rules(&facts.common, checker, step,
			!stepper->sample->frames[step->frame]->interrupted);
	add_place(&facts.common, stepper, step);
	add_slots(&facts.common, stepper, step);
	regset_each (reg, facts.derived) {
		if (step->regs[reg].rule == RULE_OFFSET && !shares_rule(checker, step, reg))
			continue;
		regset_remove(&facts.saved, reg);
		add_unusual_rule(&facts, checker, reg, step);
	}
	return facts;
}

struct rule_group facts_take(const struct step_facts *facts, const struct checker *checker,
			     struct regset *regs)
{
	const int first = regset_next(*regs, 0);
	const struct regset classes[] = {
		regset_minus(
			checker->preserved,
			regset_or(checker->floats, regset_or(checker->vectors, checker->fields))),
		checker->floats, checker->vectors, checker->fields};
	struct rule_group group = {
		.regs = regset_of(first), .features = facts->common, .reads = facts->frame_reads};
	unsigned class = 0;

	while (class < ARRAY_LEN(classes) && !regset_has(classes[class], first))
		class ++;
	if (class < ARRAY_LEN(classes)) {
		const struct regset alike = regset_and(*regs, classes[class]);

		add_if(&group.features, REQ_FLOAT_REGISTER + class - 1, class);
		add_if(&group.features, REQ_HIGH_REGISTER_NUMBER,
		       checker->arch->regs[first].dwarf >= HIGH_NUMBER);
		if (regset_has(facts->saved, first)) {
			group.regs = regset_and(alike, facts->saved);
			features_add(&group.features, REQ_SAVED_INTEGER + class);
		} else if (!regset_has(facts->derived, first)) {
			group.regs = regset_minus(alike, facts->derived);
			group.keeps_value = true;
			features_add(&group.features,
				     (facts->initial ? REQ_INITIAL_INTEGER : REQ_DEFAULT_INTEGER) +
					     class);
		}
	}
	for (unsigned i = 0; i < facts->unusual_count; i++) {
		if (facts->unusual[i].reg == first) {
			group.features = features_or(group.features, facts->unusual[i].features);
			group.reads = facts->unusual[i].reads;
		}
	}
	*regs = regset_minus(*regs, group.regs);
	return group;
}
