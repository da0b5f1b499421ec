#include "harness/audit/findings.h"

#include "harness/audit/proofs.h"
#include "harness/audit/suppressions.h"
#include "harness/audit/unreachable.h"

enum {
	LARGEST_RUN_GAP = 4096
};

static void add_finding(struct audit *audit, const struct function *function,
			const struct code_fault *fault, struct address_range range)
{
	const struct audit_finding finding = {function, *fault, range};

	g_array_append_val(audit->findings, finding);
}

/* Whether the row of FAULT's table is known to get REG right there. */
static bool is_confirmed(const struct instruction *instruction, const struct code_fault *fault,
			 int reg)
{
	for (int kind = 0; kind < TABLE_KINDS; kind++) {
		if (fault->table == table_formats[kind]->name)
			return regset_has(instruction->confirmed[kind], reg);
	}
	return false;
}

/* Whether a row in (AFTER, FUNCTION's instruction number END) is known not to have FAULT. */
static bool confirmed_between(const struct function *function, const struct code_fault *fault,
			      uint64_t after, guint end)
{
	while (fault->reg != NO_REGISTER && end-- > 0) {
		const struct instruction *instruction = function->instructions->pdata[end];

		if (instruction->address <= after)
			break;
		if (is_confirmed(instruction, fault, fault->reg))
			return true;
	}
	return false;
}

/*
 * The finding from FIRST on that FAULT, at instruction number INDEX, continues. Bad CFI ends with
 * its rule or at an instruction that is right; the other kinds are summed up by function.
 */
static struct audit_finding *range_to_extend(GArray *findings, guint first,
					     const struct code_fault *fault, guint index)
{
	for (guint i = findings->len; i-- > first;) {
		struct audit_finding *latest = &g_array_index(findings, struct audit_finding, i);

		if (latest->fault.reg != fault->reg || latest->fault.table != fault->table)
			continue;
		const struct instruction *at = latest->function->instructions->pdata[index];

		/* Such code may be many functions, or all of a module. */
		if (latest->function->section && at->address - latest->range.last > LARGEST_RUN_GAP)
			return NULL;
		const bool continues =
			fault->kind != FAULT_BAD_CFI ||
			(g_strcmp0(latest->fault.rule, fault->rule) == 0 &&
			 !confirmed_between(latest->function, fault, latest->range.last, index));

		return continues ? latest : NULL;
	}
	return NULL;
}

/* A frame with no caller has no CFA to compare, so there a wrong one shows as a wrong pc. */
static bool follows_from_wrong_cfa(const struct instruction *instruction,
				   const struct code_fault *fault)
{
	if (fault->kind != FAULT_BAD_CFI || is_confirmed(instruction, fault, REG_SP))
		return false;
	for (const GSList *link = instruction->faults; link; link = link->next) {
		const struct code_fault *other = link->data;

		if (other != fault && other->kind == FAULT_BAD_CFI && other->reg == REG_SP &&
		    other->table == fault->table)
			return true;
	}
	return false;
}

static void collect_faults(struct audit *audit, const struct function *function,
			   enum fault_kind kind)
{
	const guint first = audit->findings->len;

	for (guint i = 0; i < function->instructions->len; i++) {
		const struct instruction *instruction = function->instructions->pdata[i];
		const uint64_t address = instruction->address;

		for (const GSList *link = instruction->faults; link; link = link->next) {
			struct code_fault fault = *(const struct code_fault *)link->data;

			/* Another run of the instruction may have had a truth. */
			if ((kind == FAULT_TRUTH_LOST || kind == FAULT_SWITCHING) &&
			    instruction->checked)
				break;
			if (fault.kind != kind || follows_from_wrong_cfa(instruction, link->data))
				continue;
			struct audit_finding *open =
				range_to_extend(audit->findings, first, &fault, i);

			if (open) {
				open->range.last = address;
				continue;
			}
			if (fault.reg == REG_SP && fault.hint &&
			    is_confirmed(instruction, &fault, REG_SP))
				fault.hint = audit_keep(
					audit,
					g_strconcat(fault.hint,
						    ", but the rule is right on another path",
						    NULL));
			add_finding(audit, function, &fault,
				    (struct address_range){address, address});
		}
	}
}

static void collect_unproven(struct audit *audit, const struct function *function)
{
	for (guint i = 0; function->proofs && i < function->proofs->len; i++) {
		const struct proof *proof = &g_array_index(function->proofs, struct proof, i);

		if (!proof->settled)
			add_finding(audit, function, &proof->fault, proof->range);
	}
}

static void collect_not_run(struct audit *audit, const struct function *function)
{
	struct code_fault fault = {FAULT_NOT_RUN, NO_REGISTER,
				   .hint = "required, but it never ran"};

	if (!function->required)
		return;
	if (function->state == RUN_NEVER)
		add_finding(audit, function, &fault,
			    (struct address_range){function->start, function->end - 1});
	fault.hint = "required, but this part was not checked";
	for (guint i = 0; function->unseen && i < function->unseen->len; i++)
		add_finding(audit, function, &fault,
			    g_array_index(function->unseen, struct address_range, i));
}

static void collect_no_sframe(struct audit *audit, const struct function *function)
{
	const struct code_fault fault = {
		.kind = FAULT_NO_SFRAME, .reg = NO_REGISTER, .table = sframe_format.name};
	struct address_range range = {.first = UINT64_MAX};

	for (guint i = 0; i < function->instructions->len; i++) {
		const struct instruction *instruction = function->instructions->pdata[i];

		if (instruction->lacks_sframe)
			range = (struct address_range){MIN(range.first, instruction->address),
						       instruction->address};
	}
	if (range.first <= range.last)
		add_finding(audit, function, &fault, range);
}

static bool is_failure(const struct audit_options *options, const struct audit_finding *finding)
{
	switch (finding->fault.kind) {
	case FAULT_NO_CFI:
		return options->strict || options->scope.functions->len ||
		       finding->function->required;
	case FAULT_NO_SFRAME:
		return options->require_sframe;
	case FAULT_UNPROVEN:
		return options->require_proof;
	case FAULT_TRUTH_LOST:
	case FAULT_SWITCHING:
		return options->require_judged;
	default:
		return true;
	}
}

static void collect_kind(struct audit *audit, const struct code *code, enum fault_kind kind)
{
	for (guint i = 0; i < code->functions->len; i++) {
		const struct function *function = code->functions->pdata[i];

		if (!function->selected)
			continue;
		collect_faults(audit, function, kind);
		if (kind == FAULT_UNPROVEN)
			collect_unproven(audit, function);
		if (kind == FAULT_NOT_RUN)
			collect_not_run(audit, function);
		/* Where nothing has SFrame, nobody meant to use it. */
		if (kind == FAULT_NO_SFRAME &&
		    (audit->has_sframe || audit->options->require_sframe))
			collect_no_sframe(audit, function);
	}
}

void findings_collect(struct audit *audit)
{
	for (guint i = 0; i < audit->codes->len; i++)
		unreachable_note(audit->codes->pdata[i]);
	for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
		for (guint i = 0; i < audit->codes->len; i++)
			collect_kind(audit, audit->codes->pdata[i], kind);
	}
	for (guint i = 0; i < audit->findings->len; i++) {
		struct audit_finding *finding =
			&g_array_index(audit->findings, struct audit_finding, i);

		finding->suppression = suppressions_match(audit->options->suppressions, finding);
		finding->fails = !finding->suppression && is_failure(audit->options, finding);
	}
}
