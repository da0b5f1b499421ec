#include "harness/audit/findings.h"

#include "harness/audit/proofs.h"
#include "harness/audit/suppressions.h"

static void add_finding(struct audit *audit, const struct function *function,
			const struct fault *fault, struct address_range range)
{
	const struct audit_finding finding = {function, *fault, range, 1};

	g_array_append_val(audit->findings, finding);
}

/* Missing CFI is summed up by function; other ranges end at the first instruction that is right. */
static struct audit_finding *range_to_extend(GArray *findings, guint first,
					     const struct fault *fault, uint64_t previous)
{
	for (guint i = findings->len; i-- > first;) {
		struct audit_finding *finding = &g_array_index(findings, struct audit_finding, i);

		if (finding->fault.kind == fault->kind && finding->fault.reg == fault->reg &&
		    g_strcmp0(finding->fault.rule, fault->rule) == 0)
			return fault->kind != FAULT_BAD_CFI || finding->range.last == previous
				       ? finding
				       : NULL;
	}
	return NULL;
}

static void collect_faults(struct audit *audit, const struct function *function,
			   enum fault_kind kind)
{
	const guint first = audit->findings->len;
	uint64_t previous = 0;

	for (guint i = 0; i < function->instructions->len; i++) {
		const struct instruction *instruction = function->instructions->pdata[i];
		const uint64_t address = instruction->address;

		for (const GSList *link = instruction->faults; link; link = link->next) {
			struct fault fault = *(const struct fault *)link->data;

			if (fault.kind != kind)
				continue;
			struct audit_finding *open =
				range_to_extend(audit->findings, first, &fault, previous);

			if (open) {
				open->range.last = address;
				open->instruction_count++;
				open->fault.count += fault.count;
				continue;
			}
			if (kind == FAULT_BAD_CFI && fault.reg == REG_SP && fault.hint &&
			    fault.count < instruction->visits)
				fault.hint = audit_keep(
					audit,
					g_strconcat(fault.hint,
						    ", but the rule is right on another path",
						    NULL));
			add_finding(audit, function, &fault,
				    (struct address_range){address, address});
		}
		if (instruction->visits)
			previous = address;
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
	struct fault fault = {FAULT_NOT_RUN, NO_REGISTER, .hint = "required, but it never ran"};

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

static bool is_failure(const struct audit_options *options, const struct audit_finding *finding)
{
	switch (finding->fault.kind) {
	case FAULT_NO_CFI:
		return options->strict || options->selection.functions->len ||
		       finding->function->required;
	case FAULT_UNPROVEN:
		return options->require_proof;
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
		if (kind == FAULT_UNPROVEN)
			collect_unproven(audit, function);
		else if (kind == FAULT_NOT_RUN)
			collect_not_run(audit, function);
		else
			collect_faults(audit, function, kind);
	}
}

void findings_collect(struct audit *audit)
{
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
