/* The frame loop: from one frame's registers and its CFI row to the caller's. */
#include "harness/unwind/walk.h"

_Static_assert(FC_DWARF_PC == DWARF_PC, "the public and the internal number of the pc differ");

/* Frames that may follow each other without sp rising: leaves, and changes of stack. */
enum {
	MAX_STALLS = 64
};

uint64_t fc_frame_pc(const struct fc_frame *frame)
{
	return frame->regs.value[REG_PC];
}

bool fc_frame_interrupted(const struct fc_frame *frame)
{
	return frame->interrupted;
}

bool fc_frame_reg(const struct fc_frame *frame, int dwarf, uint64_t *value)
{
	int index = arch_reg_by_dwarf(frame->arch, dwarf);

	if (index < 0 || !regset_has(frame->regs.known, index))
		return false;
	*value = frame->regs.value[index];
	return true;
}

bool walk_read_register(struct walk *walk, uint64_t column, uint64_t *value)
{
	return (column <= INT32_MAX && fc_frame_reg(walk->frame, (int)column, value)) ||
	       walk_fail(walk, FC_STOP_REGISTER_MISSING);
}

bool walk_read_memory(struct walk *walk, uint64_t address, size_t size, uint64_t *value)
{
	const struct fc_sample *sample = walk->sample;
	uint64_t offset = address - walk->stack_address;

	if (address >= walk->stack_address && offset < sample->stack_size &&
	    size <= sample->stack_size - offset) {
		*value = load_uint((const uint8_t *)sample->stack + offset, size,
				   walk->arch->big_endian);
		return true;
	}
	return image_read_constant(walk->mapping->module.image, address - walk->mapping->bias, size,
				   value) ||
	       walk_fail(walk, FC_STOP_STACK_CUT);
}

static bool compute_cfa(struct walk *walk, const struct cfa_rule *rule, uint64_t *cfa)
{
	if (rule->kind == CFA_IS_EXPRESSION)
		return walk_evaluate(walk, rule->expression, NULL, cfa);
	if (rule->kind == CFA_IS_UNDEFINED)
		return walk_fail(walk, FC_STOP_BAD_CFI);
	if (!walk_read_register(walk, rule->column, cfa))
		return false;
	*cfa = (*cfa + (uint64_t)rule->offset) & arch_word_mask(walk->arch);
	return true;
}

static bool apply_rule(struct walk *walk, const struct cfi_rule *rule, uint64_t cfa, size_t size,
		       uint64_t *value)
{
	switch (rule->kind) {
	case RULE_SAME:
		return walk_read_register(walk, rule->column, value);
	case RULE_REGISTER:
		return walk_read_register(walk, rule->source, value);
	case RULE_OFFSET:
	case RULE_VAL_OFFSET:
		*value = (cfa + (uint64_t)rule->offset) & arch_word_mask(walk->arch);
		return rule->kind == RULE_VAL_OFFSET || walk_read_memory(walk, *value, size, value);
	case RULE_EXPRESSION:
	case RULE_VAL_EXPRESSION:
		return walk_evaluate(walk, rule->expression, &cfa, value) &&
		       (rule->kind == RULE_VAL_EXPRESSION ||
			walk_read_memory(walk, *value, size, value));
	default:
		return walk_fail(walk, FC_STOP_REGISTER_MISSING);
	}
}

/* Fills CALLER, or returns false with the reason in walk->failure. */
static bool step(struct walk *walk, struct regset kept, struct fc_frame *caller)
{
	const struct arch *arch = walk->arch;
	const struct fc_frame *frame = walk->frame;
	/* A return address may lie past the end of a function whose last call never returns. */
	const uint64_t pc = fc_frame_pc(frame) - !frame->interrupted;
	struct unwind_mapping *mapping = process_find_mapping(walk->process, pc);
	struct cfi_row row;
	struct fde fde;
	uint64_t cfa, value, return_address;

	if (!mapping || mapping->module.image->arch != arch ||
	    !unwind_module_find_fde(&mapping->module, pc - mapping->bias, &fde))
		return walk_fail(walk, FC_STOP_NO_CFI);
	walk->mapping = mapping;
	if (!cfi_row_at(&fde, pc - mapping->bias, &row) || fde.cie.return_column > UINT32_MAX)
		return walk_fail(walk, FC_STOP_BAD_CFI);

	const struct cfi_rule unmoved = {.column = (uint32_t)fde.cie.return_column, RULE_SAME};
	const struct cfi_rule *return_rule = cfi_row_rule(&row, unmoved.column);

	if (return_rule && return_rule->kind == RULE_UNDEFINED)
		return walk_fail(walk, FC_STOP_END_OF_STACK);
	if (!compute_cfa(walk, &row.cfa, &cfa) ||
	    !apply_rule(walk, return_rule ? return_rule : &unmoved, cfa, arch->word_size,
			&return_address))
		return false;
	if (row.return_address_signed)
		return_address &= ~walk->sample->signature_mask;
	if (return_address == 0 && !fde.cie.signal_frame)
		return walk_fail(walk, FC_STOP_END_OF_STACK);

	*caller = *frame;
	caller->interrupted = fde.cie.signal_frame;
	caller->regs.known = regset_and(frame->regs.known, kept);
	regs_set(&caller->regs, REG_SP, (cfa - arch->cfa_bias) & arch_word_mask(arch));
	for (unsigned i = 0; i < row.rule_count; i++) {
		int index = arch_reg_by_dwarf(arch, row.rules[i].column);

		if (index < 0)
			continue;
		if (apply_rule(walk, &row.rules[i], cfa, arch->regs[index].size, &value))
			regs_set(&caller->regs, index, value & reg_mask(&arch->regs[index]));
		else if (index == REG_SP)
			return false;
		else
			regset_remove(&caller->regs.known, index);
	}
	regs_set(&caller->regs, REG_PC, return_address & arch_word_mask(arch));
	return true;
}

static void load_registers(const struct fc_sample *sample, struct fc_frame *frame)
{
	for (size_t i = 0; i < sample->n_regs && i < sample->n_regs_mapping; i++) {
		int index = arch_reg_by_dwarf(frame->arch, sample->regs_mapping[i]);

		if (index >= 0)
			regs_set(&frame->regs, index,
				 sample->regs[i] & reg_mask(&frame->arch->regs[index]));
	}
}

enum fc_stop fc_unwind(struct fc_process *process, const struct fc_sample *sample,
		       bool (*callback)(const struct fc_frame *frame, void *arg), void *arg)
{
	const struct arch *arch = arch_by_name(sample->arch);
	struct fc_frame frame = {.arch = arch, .interrupted = true}, caller;
	struct walk walk = {.arch = arch, .process = process, .sample = sample, .frame = &frame};

	if (!arch)
		return FC_STOP_UNKNOWN_ARCH;
	const struct regset kept = arch_unchanged_regs(arch);

	load_registers(sample, &frame);
	if (!regset_has(frame.regs.known, REG_PC))
		return FC_STOP_REGISTER_MISSING;
	walk.stack_address = frame.regs.value[REG_SP];
	for (unsigned stalls = 0;; frame = caller) {
		if (!callback(&frame, arg))
			return FC_STOP_CALLBACK;
		if (!regset_has(frame.regs.known, REG_SP))
			return FC_STOP_REGISTER_MISSING;
		if (!step(&walk, kept, &caller))
			return walk.failure;
		const uint64_t sp = caller.regs.value[REG_SP];

		if (sp == frame.regs.value[REG_SP] && fc_frame_pc(&caller) == fc_frame_pc(&frame))
			return FC_STOP_LOOP;
		if ((sp <= frame.regs.value[REG_SP] ||
		     sp - walk.stack_address > sample->stack_size) &&
		    ++stalls > MAX_STALLS)
			return FC_STOP_LOOP;
	}
}
