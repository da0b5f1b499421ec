#include "harness/checker/faults.h"

struct insn image_classify(const struct image *image, uint64_t address)
{
	const struct cursor file = image_bytes_at(image, address);
	uint8_t bytes[MAX_INSN_SIZE] = {0};

	if (file.left)
		memcpy(bytes, file.at, MIN(file.left, sizeof(bytes)));
	return machine_of(image->arch)->classify(bytes);
}

/*
 * A leaf on s390x keeps sp in a register and may have no rule that uses the CFA. Debuggers and
 * libgcc still tell frames apart by it. Where rules do use it, it may point anywhere that suits
 * them.
 */
static bool has_wrong_idle_cfa(const struct arch *arch, const struct step *step,
			       const struct true_frame *caller)
{
	if (!caller || caller->interrupted ||
	    !cfi_row_rule(&step->row, (uint64_t)arch->regs[REG_SP].dwarf) ||
	    step->cfa.value == caller->regs.value[REG_SP] + arch->cfa_bias)
		return false;
	for (unsigned i = 0; i < step->row.rule_count; i++) {
		const enum rule_kind kind = step->row.rules[i].kind;

		if (kind != RULE_REGISTER && kind != RULE_SAME && kind != RULE_UNDEFINED)
			return false;
	}
	return !regset_has(step->undefined, REG_PC);
}

static bool follows_a_call(const struct mapping *mapping, uint64_t pc)
{
	const struct image *image = mapping->module->image;

	for (unsigned size = 1; size < MAX_INSN_SIZE; size++) {
		const struct insn insn = image_classify(image, pc - mapping->bias - size);

		if (insn.kind == INSN_CALL && insn.size == size)
			return true;
	}
	return false;
}

/*
 * No call made such a caller, so the truth has none; yet the row may be right. A stale address
 * follows a call.
 */
static bool finds_planted_caller(const struct sample *sample, const struct step *step)
{
	const struct derivation *pc = &step->regs[REG_PC];
	const struct mapping *mapping =
		pc->status == DERIVED ? space_find(sample->space, pc->value) : NULL;

	return mapping && mapping->module &&
	       runtime_excuses(module_runtime_at(mapping->module, pc->value - mapping->bias),
			       EXCUSES_PLANTED_CALLER) &&
	       !follows_a_call(mapping, pc->value);
}

static struct regset only_sp_if_among(struct regset regs)
{
	return regset_has(regs, REG_SP) ? regset_of(REG_SP) : regs;
}

struct row_faults row_faults_of(const struct stepper *stepper, const struct step *step,
				struct regset wanted)
{
	const struct checker *checker = stepper->checker;
	const struct true_frame *frame = stepper->sample->frames[step->frame],
				*caller = frame->caller;

	/* QEMU's stand-in for the vDSO's signal trampoline is nobody's to fix. */
	if (step->status != ROW_FOUND)
		return (struct row_faults){.judged = !mapping_is_qemu_sigreturn(space_find(
						   stepper->sample->space, frame_own_pc(frame)))};
	if (!caller && finds_planted_caller(stepper->sample, step))
		return (struct row_faults){.judged = false};
	if (!regset_any(step->wrong) && has_wrong_idle_cfa(checker->arch, step, caller))
		return (struct row_faults){
			.judged = true, .idle_cfa = true, .wrong = regset_of(REG_SP)};
	if (runtime_excuses(module_runtime_at(step->mapping->module,
					      frame_lookup_pc(frame) - step->mapping->bias),
			    EXCUSES_REGISTERS))
		wanted = regset_and(wanted, REGSET_PC_SP);
	const struct regset wrong = only_sp_if_among(
		caller ? regset_minus(step->wrong, caller->violated) : step->wrong);
	const struct regset borrowed =
		regset_and(step->borrowed, regset_or(REGSET_PC_SP, checker->preserved));

	return (struct row_faults){
		.judged = true,
		.wrong = regset_and(wrong, regset_or(wanted, regset_of(REG_SP))),
		/* A table that cannot name a register is not at fault for that. */
		.undefined = regset_and(regset_and(step->undefined, step->derived), wanted),
		.borrowed = only_sp_if_among(regset_and(borrowed, wanted)),
	};
}
