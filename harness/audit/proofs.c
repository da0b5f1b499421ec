#include "harness/audit/proofs.h"

#include <inttypes.h>

#include "harness/report/cfi_text.h"

static bool names_a_place(const struct cfi_rule *rule)
{
	return rule && (rule->kind == RULE_OFFSET || rule->kind == RULE_REGISTER ||
			rule->kind == RULE_AT_REGISTER || rule->kind == RULE_EXPRESSION);
}

static bool same_rule(const struct cfi_rule *a, const struct cfi_rule *b)
{
	if (a->column != b->column || a->kind != b->kind)
		return false;
	return a->kind == RULE_EXPRESSION ? a->expression.size == b->expression.size
					  : a->offset == b->offset && (a->kind == RULE_OFFSET ||
								       a->source == b->source);
}

static struct proof *proof_of(const struct instruction *instruction, const struct cfi_rule *rule)
{
	struct function *function = instruction->function;
	const struct proof fresh = {*rule, .range = {instruction->address, instruction->address}};

	if (!function->proofs)
		function->proofs = g_array_new(FALSE, FALSE, sizeof(struct proof));
	for (guint i = 0; i < function->proofs->len; i++) {
		if (same_rule(&g_array_index(function->proofs, struct proof, i).rule, rule))
			return &g_array_index(function->proofs, struct proof, i);
	}
	g_array_append_val(function->proofs, fresh);
	return &g_array_index(function->proofs, struct proof, function->proofs->len - 1);
}

/* Another register that has a rule and the same true value, or -1. */
static int twin_of(const struct arch *arch, const struct step *step, const struct regs *truth,
		   int reg)
{
	const struct regset saved =
		regset_and(regset_minus(step->derived, REGSET_PC_SP), truth->known);

	regset_each (other, saved) {
		if (other != reg && truth->value[other] == truth->value[reg] &&
		    names_a_place(cfi_row_rule(&step->row, (uint64_t)arch->regs[other].dwarf)))
			return other;
	}
	return -1;
}

void proofs_observe(struct audit *audit, const struct instruction *instruction,
		    const struct sample *sample, const struct step *step, struct regset regs,
		    const char *recording)
{
	const struct arch *arch = instruction->function->code->arch;
	const struct regs *truth = &sample->frames[step->frame]->caller->regs;

	regs = regset_and(regs, regset_and(step->derived, truth->known));
	regset_each (reg, regs) {
		const struct cfi_rule *rule =
			cfi_row_rule(&step->row, (uint64_t)arch->regs[reg].dwarf);
		struct proof *proof = names_a_place(rule) ? proof_of(instruction, rule) : NULL;

		if (!proof || proof->settled)
			continue;
		const int twin = twin_of(arch, step, truth, reg);

		proof->settled = regset_has(step->wrong, reg) || (twin < 0 && truth->value[reg]);
		proof->range.first = MIN(proof->range.first, instruction->address);
		proof->range.last = MAX(proof->range.last, instruction->address);
		if (proof->settled || proof->fault.has_sample)
			continue;
		const char *value =
			audit_keep(audit, g_strdup_printf("0x%" PRIx64, truth->value[reg]));
		char *hint = twin < 0 ? g_strdup("any slot that holds zero would look right")
				      : g_strdup_printf("%s has the same value, so their slots "
							"could be swapped",
							arch->regs[twin].name);

		proof->fault = (struct code_fault){.kind = FAULT_UNPROVEN,
						   .reg = reg,
						   .rule = audit_keep(audit, rule_text(arch, rule)),
						   .gives = value,
						   .truth = value,
						   .hint = audit_keep(audit, hint),
						   .recording = recording,
						   .sample = sample->number,
						   .has_sample = true,
						   .table = step->table};
	}
}
