/* The JSON report. Fields may be added; none may change or go. */
#include "harness/report/results_json.h"

/* Counts of zero are left out. */
static json_t *counts_json(const uint64_t *counts, const char *const *names, size_t size)
{
	json_t *object = json_object();

	for (size_t i = 0; i < size; i++) {
		if (counts[i])
			json_object_set_new(object, names[i], json_count(counts[i]));
	}
	return object;
}

static json_t *cell_json(const struct cell *cell)
{
	return json_pack("{ss ss ss ss ss so}", "unwinder", cell->unwinder, "host", cell->host,
			 "arch", cell->arch->name, "layout", layout_names[cell->layout], "suite",
			 cell_suite_name(cell), "case",
			 json_text(cell->test ? cell->test->name : NULL));
}

static json_t *tally_json(const struct tally *tally)
{
	json_t *object = cell_json(&tally->cell);

	json_object_set_new(object, "samples", json_count(tally->samples));
	json_object_set_new(object, "evidence",
			    counts_json(tally->evidence, evidence_names, EVIDENCE_COUNT));
	json_object_set_new(object, "verdicts",
			    counts_json(tally->verdicts, verdict_names, VERDICT_COUNT));
	json_object_set_new(object, "whole_stacks", json_count(tally->whole_stacks));
	json_object_set_new(object, "register_evidence",
			    counts_json(tally->register_evidence, evidence_names, EVIDENCE_COUNT));
	json_object_set_new(object, "through_qemu_sigreturn", json_count(tally->qemu_sigreturn));
	json_object_set_new(object, "inputs", json_count(tally->inputs));
	return object;
}

static void add_example(json_t *object, const struct example *example)
{
	json_object_set_new(object, "recording", json_text(example->recording));
	json_object_set_new(object, "sample",
			    example->recording ? json_count(example->sample) : json_null());
}

json_t *finding_json(const struct results *results, const struct finding *finding,
		     const struct report_options *options)
{
	g_autofree char *command = report_example_command(results, finding, options);
	const struct contract_rule *rule = finding_rule(finding);
	json_t *object = cell_json(&finding->cell);

	json_object_set_new(object, "verdict", json_string(verdict_names[finding->verdict]));
	json_object_set_new(object, "register", json_text(finding_register_name(finding)));
	json_object_set_new(object, "count", json_count(finding->count));
	json_object_set_new(object, "unexpected", json_count(finding->new_count));
	json_object_set_new(object, "through_qemu_sigreturn", json_count(finding->qemu_sigreturn));
	json_object_set_new(object, "rule", json_text(rule ? rule->name : NULL));
	json_object_set_new(object, "rule_source",
			    json_text(rule ? rule_source_names[rule->source] : NULL));
	json_object_set_new(object, "mutation", json_text(finding->mutation));
	add_example(object, &finding->example);
	json_object_set_new(object, "detail", json_text(finding->detail));
	json_object_set_new(object, "expectation", json_text(finding->expectation));
	json_object_set_new(object, "reason", json_text(finding->reason));
	json_object_set_new(object, "command", json_text(command));
	return object;
}

static json_t *gap_json(const struct cfi_gap *gap)
{
	json_t *object = json_pack("{ss ss so so so so}", "arch", gap->arch->name, "evidence",
				   evidence_names[gap->evidence], "module", json_text(gap->module),
				   "function", json_text(gap->function), "register",
				   json_text(gap->reg < 0 ? NULL : gap->arch->regs[gap->reg].name),
				   "count", json_count(gap->count));

	add_example(object, &gap->example);
	return object;
}

json_t *results_json(const struct results *results, const struct report_options *options)
{
	json_t *unwinders = json_array(), *tallies = json_array(), *findings = json_array(),
	       *stale = json_array(), *gaps = json_array();

	for (guint i = 0; i < results->unwinders->len; i++) {
		const struct result_unwinder *unwinder =
			&g_array_index(results->unwinders, struct result_unwinder, i);

		json_array_append_new(unwinders,
				      json_pack("{ss so sb sb}", "name", unwinder->name, "argument",
						json_text(unwinder->argument), "gated",
						!unwinder->ungated, "thinned", unwinder->thinned));
	}
	for (guint i = 0; i < results->tallies->len; i++)
		json_array_append_new(tallies, tally_json(results->tallies->pdata[i]));
	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		json_array_append_new(finding->stale ? stale : findings,
				      finding_json(results, finding, options));
	}
	for (guint i = 0; i < results->gaps->len; i++)
		json_array_append_new(gaps, gap_json(results->gaps->pdata[i]));
	json_t *arguments = json_array();

	for (guint i = 0; i < results->replay_arguments->len; i++)
		json_array_append_new(arguments, json_text(results->replay_arguments->pdata[i]));
	return json_pack("{so so so so so so}", "unwinders", unwinders, "results", tallies,
			 "findings", findings, "stale", stale, "cfi_gaps", gaps, "replay_arguments",
			 arguments);
}

void report_json(FILE *out, const struct results *results, const struct report_options *options)
{
	json_print_document(out, results_json(results, options));
}
