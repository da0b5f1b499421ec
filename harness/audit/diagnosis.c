#include "harness/audit/diagnosis.h"

#include <inttypes.h>

#include "harness/report/cfi_text.h"

enum {
	/* Some ABIs save registers in the caller's frame, this far above its sp at most. */
	CALLERS_SAVE_AREA = 160
};

static char *hex(uint64_t value)
{
	return g_strdup_printf("0x%" PRIx64, value);
}

uint64_t stored_return_address(const struct stepper *stepper, const struct step *step)
{
	const struct arch *arch = stepper->checker->arch;
	const struct rule_context context = {arch, stepper->sample, step->mapping,
					     &stepper->sample->sampled.regs};
	const struct cfi_rule same = {(uint32_t)step->row.return_column, .kind = RULE_SAME};
	const struct cfi_rule *rule = cfi_row_rule(&step->row, same.column);
	struct derivation stored;

	derive_rule(&context, rule ? rule : &same, &step->cfa, arch->word_size, &stored);
	return stored.value;
}

static char *right_cfa(const struct arch *arch, const struct true_frame *frame,
		       const struct step *step)
{
	const uint64_t cfa = frame->caller->regs.value[REG_SP] + arch->cfa_bias;
	const int named = step->row.cfa.kind == CFA_IS_REGISTER
				  ? arch_reg_by_dwarf(arch, step->row.cfa.column)
				  : -1;
	const int64_t limit = 1 << 24;

	if (step->cfa.status == DERIVED && step->cfa.value == cfa)
		return NULL;
	const bool keep_base =
		named >= 0 && regset_has(frame->regs.known, named) &&
		(uint64_t)((int64_t)(cfa - frame->regs.value[named]) + limit) < 2 * (uint64_t)limit;
	const int base = keep_base ? named : REG_SP;

	return g_strdup_printf("the CFA is %s%+" PRId64 " here", arch->regs[base].name,
			       (int64_t)(cfa - frame->regs.value[base]));
}

/* Registers first: a copy on the stack may be stale, and a slot is no use before it is written. */
static char *place_of_value(const struct arch *arch, const struct sample *sample,
			    const struct step *step, int reg, uint64_t value)
{
	const struct true_frame *frame = sample->frames[step->frame];
	const struct reg *wanted = &arch->regs[reg];
	const uint64_t top = frame->caller->regs.value[REG_SP] + CALLERS_SAVE_AREA;
	const struct regset live = regset_minus(frame->regs.known, REGSET_PC_SP);

	if (regset_has(live, reg) && frame->regs.value[reg] == value)
		return g_strdup_printf("the true value is in %s itself", wanted->name);
	if (!value)
		return NULL;
	uint64_t address = frame->regs.value[REG_SP] - (step->frame ? 0 : arch->red_zone);

	for (; address < top; address += arch->word_size) {
		struct cursor slot = sample_memory(sample, address, arch->big_endian);

		if ((cursor_uint(&slot, wanted->size) & reg_mask(wanted)) == value)
			return g_strdup_printf("the true value is at [CFA%+" PRId64 "]",
					       (int64_t)(address - step->cfa.value));
	}
	regset_each (other, live) {
		if (frame->regs.value[other] == value)
			return g_strdup_printf("the true value is in %s", arch->regs[other].name);
	}
	return NULL;
}

static char *hint_for(const struct stepper *stepper, const struct step *step, int reg)
{
	const struct arch *arch = stepper->checker->arch;
	const struct true_frame *frame = stepper->sample->frames[step->frame];

	if (!frame->caller)
		return g_strdup("the outermost frame must declare its return address undefined");
	const uint64_t truth = frame->caller->regs.value[reg];

	if (reg == REG_SP)
		return right_cfa(arch, frame, step);
	if (reg == REG_PC && step->regs[REG_PC].status == DERIVED &&
	    (step->regs[REG_PC].value & ~stepper->checker->signature_mask) == truth)
		return g_strdup(
			"the return address is signed here: .cfi_negate_ra_state is missing "
			"or misplaced");
	return place_of_value(arch, stepper->sample, step, reg, truth);
}

static char *rule_of(const struct arch *arch, const struct step *step, int reg)
{
	g_autofree char *rule = step_rule_text(arch, step, reg);

	if (reg != REG_SP)
		return g_steal_pointer(&rule);
	g_autofree char *cfa = cfa_rule_text(arch, &step->row.cfa);

	return strcmp(rule, "CFA") == 0 ? g_strconcat("CFA = ", cfa, NULL)
					: g_strconcat(rule, ", with CFA = ", cfa, NULL);
}

void diagnose(struct audit *audit, const struct stepper *stepper, const struct step *step,
	      struct code_fault *fault)
{
	const struct true_frame *frame = stepper->sample->frames[step->frame];
	const int reg = fault->reg;

	fault->rule = audit_keep(audit, rule_of(stepper->checker->arch, step, reg));
	fault->gives =
		audit_keep(audit, regset_has(step->derived, reg) ? derivation_text(&step->regs[reg])
								 : hex(frame->regs.value[reg]));
	fault->truth = frame->caller ? audit_keep(audit, hex(frame->caller->regs.value[reg]))
				     : "no caller";
	fault->hint = audit_keep(audit, hint_for(stepper, step, reg));
}

void diagnose_idle_cfa(struct audit *audit, const struct stepper *stepper, const struct step *step,
		       struct code_fault *fault)
{
	const struct arch *arch = stepper->checker->arch;
	const struct true_frame *frame = stepper->sample->frames[step->frame];
	g_autofree char *cfa = cfa_rule_text(arch, &step->row.cfa);

	fault->rule = audit_keep(audit, g_strconcat("CFA = ", cfa, NULL));
	fault->gives = audit_keep(audit, hex(step->cfa.value));
	fault->truth = audit_keep(audit, hex(frame->caller->regs.value[REG_SP] + arch->cfa_bias));
	fault->hint = audit_keep(audit, right_cfa(arch, frame, step));
}

void diagnose_missing_signature(struct audit *audit, uint64_t return_address,
				struct code_fault *fault)
{
	fault->rule = "signed";
	fault->gives = "an address that fails authentication";
	fault->truth = audit_keep(audit, hex(return_address));
	fault->hint = "the return address is not signed here: .cfi_negate_ra_state is missing or "
		      "misplaced";
}
