/* A step by any CFI row: the path for all that a simple plan cannot express. */
#include "harness/unwind/walk.h"

bool walk_read_register(struct walk *walk, uint64_t column, uint64_t *value)
{
	return frame_get(&walk->frame, target_reg(walk->frame.target, (int64_t)column), value) ||
	       walk_fail(walk, FC_STOP_REGISTER_MISSING);
}

bool walk_read_stack(struct walk *walk, uint64_t address, size_t size, uint64_t *value)
{
	const uint64_t offset = address - walk->stack_address;

	if (offset >= walk->stack_size || size > walk->stack_size - offset)
		return walk_fail(walk, FC_STOP_STACK_CUT);
	*value = load_uint(walk->stack + offset, size, walk->arch->big_endian);
	return true;
}

bool walk_read_memory(struct walk *walk, uint64_t address, size_t size, uint64_t *value)
{
	const struct fc_module *module = walk->frame.module;

	return walk_read_stack(walk, address, size, value) ||
	       image_read_constant(module->file->image, address - module->bias, size, value);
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
	return rule->kind == CFA_IS_REGISTER ||
	       walk_read_memory(walk, *cfa, walk->arch->word_size, cfa);
}

static bool apply_rule(struct walk *walk, const struct cfi_rule *rule, uint64_t cfa, size_t size,
		       uint64_t *value)
{
	switch (rule->kind) {
	case RULE_SAME:
		return walk_read_register(walk, rule->column, value);
	case RULE_REGISTER:
	case RULE_AT_REGISTER:
		if (!walk_read_register(walk, rule->source, value))
			return false;
		*value += (uint64_t)rule->offset;
		return rule->kind == RULE_REGISTER || walk_read_memory(walk, *value, size, value);
	case RULE_OFFSET:
	case RULE_VAL_OFFSET:
		*value = (cfa + (uint64_t)rule->offset) & arch_word_mask(walk->arch);
		return rule->kind == RULE_VAL_OFFSET || walk_read_stack(walk, *value, size, value);
	case RULE_EXPRESSION:
	case RULE_VAL_EXPRESSION:
		return walk_evaluate(walk, rule->expression, &cfa, value) &&
		       (rule->kind == RULE_VAL_EXPRESSION ||
			walk_read_memory(walk, *value, size, value));
	default:
		return walk_fail(walk, FC_STOP_REGISTER_MISSING);
	}
}

bool walk_step_general(struct walk *walk, const struct plan *plan)
{
	const struct plan_general *general = plan_body(plan);
	const struct arch *arch = walk->arch;
	struct fc_frame *frame = &walk->frame;
	struct regset lost = {0};
	struct regs found; /* every rule reads the callee's values, so none is stored at once */
	uint64_t cfa, pc, value;

	if (!compute_cfa(walk, &general->cfa, &cfa) ||
	    !apply_rule(walk, &general->return_rule, cfa, arch->word_size, &pc))
		return false;
	pc &= arch_word_mask(arch) & ~(plan->return_address_signed ? walk->signature_mask : 0);
	if (pc == 0 && !plan->signal_frame)
		return walk_fail(walk, FC_STOP_END_OF_STACK);
	found.known = (struct regset){0};
	regs_set(&found, REG_PC, plan->signal_frame ? pc : arch_return_address(arch, pc));
	regs_set(&found, REG_SP, (cfa - arch->cfa_bias) & arch_word_mask(arch));
	for (unsigned i = 0; i < plan->count; i++) {
		const int index = target_reg(frame->target, general->rules[i].column);

		if (apply_rule(walk, &general->rules[i], cfa, arch->regs[index].size, &value))
			regs_set(&found, index, value & reg_mask(&arch->regs[index]));
		else if (index == REG_SP)
			return false;
		else
			regset_add(&lost, index);
	}
	frame->known =
		regset_minus(regset_and(frame->known, plan->forgets ? frame->target->constant
								    : frame->target->unchanged),
			     lost);
	walk->popped = plan->forgets ? (struct regset){0} : regset_minus(walk->popped, lost);
	regset_each (index, found.known)
		frame_set(frame, index, found.value[index]);
	frame->interrupted = plan->signal_frame;
	frame->method = plan->method;
	return true;
}
