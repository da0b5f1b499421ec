/* The audit's JSON. Fields may be added; none may change or go. */
#include "harness/audit/caveats.h"
#include "harness/audit/report.h"
#include "harness/audit/suppressions.h"
#include "harness/base/json.h"
#include "harness/known/names.h"

static json_t *function_json(const struct function *function)
{
	const char *demangled = name_demangled(function->name);

	return json_pack("{ss so so so}", "arch", function->code->arch->name, "module",
			 json_text(function->code->name), "function", json_text(function->name),
			 "demangled", json_text(demangled));
}

static json_t *offsets_json(const struct function *function, struct address_range range)
{
	return json_pack("[oo]", json_count(range.first - function->start),
			 json_count(range.last - function->start));
}

static json_t *finding_json(const struct audit_finding *finding)
{
	const struct function *function = finding->function;
	const struct code_fault *fault = &finding->fault;
	g_autofree char *source = audit_source_line(function, finding->range.first);
	json_t *object = json_pack("{ss}", "evidence", fault_names[fault->kind]);
	const char *reg =
		fault->reg == NO_REGISTER ? NULL : function->code->arch->regs[fault->reg].name;

	json_object_update_new(object, function_json(function));
	json_object_set_new(object, "offsets", offsets_json(function, finding->range));
	json_object_set_new(object, "address", json_hex(finding->range.first));
	json_object_set_new(object, "register", json_text(reg));
	json_object_set_new(object, "source", json_text(source));
	json_object_set_new(object, "table", json_text(audit_table_of(finding)));
	json_object_set_new(object, "rule", json_text(fault->rule));
	json_object_set_new(object, "gives", json_text(fault->gives));
	json_object_set_new(object, "truth", json_text(fault->truth));
	json_object_set_new(object, "hint", json_text(fault->hint));
	json_object_set_new(object, "recording", json_text(fault->recording));
	json_object_set_new(object, "sample",
			    fault->has_sample ? json_count(fault->sample) : json_null());
	json_object_set_new(object, "fails", json_boolean(finding->fails));
	if (finding->suppression) {
		json_object_set_new(object, "suppression", json_text(finding->suppression->place));
		json_object_set_new(object, "reason", json_text(finding->suppression->reason));
	}
	return object;
}

static const char *list_for(const struct audit_finding *finding)
{
	if (finding->suppression)
		return "suppressed";
	if (!finding->fails &&
	    (finding->fault.kind == FAULT_TRUTH_LOST || finding->fault.kind == FAULT_SWITCHING))
		return "unjudged";
	if (!finding->fails && finding->fault.kind == FAULT_NO_SFRAME)
		return "without_sframe";
	return finding->fault.kind == FAULT_UNPROVEN && !finding->fails ? "unproven" : "findings";
}

static void add_findings(json_t *document, const struct audit *audit)
{
	static const char *const lists[] = {"findings", "unproven", "unjudged", "suppressed",
					    "without_sframe"};
	json_t *missing = json_array(), *unused = json_array();
	const GPtrArray *suppressions = audit->options->suppressions;

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		json_object_set_new(document, lists[i], json_array());
	for (guint i = 0; i < audit->findings->len; i++) {
		const struct audit_finding *finding =
			&g_array_index(audit->findings, struct audit_finding, i);

		json_array_append_new(json_object_get(document, list_for(finding)),
				      finding_json(finding));
	}
	for (guint i = 0; i < audit->missing->len; i++)
		json_array_append_new(missing, json_text(audit->missing->pdata[i]));
	for (guint i = 0; i < suppressions->len; i++) {
		const struct known_entry *suppression = suppressions->pdata[i];

		if (suppression_is_unused(suppression, audit))
			json_array_append_new(unused, json_text(suppression->place));
	}
	json_object_set_new(document, "unused_suppressions", unused);
	json_object_set_new(document, "missing_functions", missing);
}

static json_t *unseen_json(const struct function *function)
{
	static const char *const states[] = {
		[RUN_NEVER] = "never", [RUN_ENTERED] = "uncounted", [RUN_PARTLY] = "partly"};
	json_t *object = function_json(function), *ranges = json_array();

	for (guint i = 0; function->unseen && i < function->unseen->len; i++)
		json_array_append_new(
			ranges, offsets_json(function, g_array_index(function->unseen,
								     struct address_range, i)));
	json_object_set_new(object, "ran", json_string(states[function->state]));
	json_object_set_new(object, "checked", json_count(function->checked_count));
	json_object_set_new(object, "instructions",
			    function->unseen ? json_count(function->instruction_count)
					     : json_null());
	json_object_set_new(object, "offsets", ranges);
	return object;
}

static json_t *module_json(const struct code *code)
{
	return json_pack("{ss so so so so so so so sb so so so}", "arch", code->arch->name,
			 "module", json_text(code->name), "path", json_text(code->path),
			 "code_bytes", json_count(code->bytes), "checked_bytes",
			 json_count(code->checked_bytes), "checked_instructions",
			 json_count(code->checked_instructions), "functions",
			 json_count(code->known_functions), "entered_functions",
			 json_count(code->entered_functions), "pc_and_sp_only",
			 audit_runtime_of(code) != NULL, "unreadable", json_text(code->unreadable),
			 "judged_instructions", json_count(code->judged_instructions),
			 "excused_instructions", json_count(code->excused_instructions));
}

static void add_coverage(json_t *document, const struct audit *audit)
{
	json_t *modules = json_array(), *unseen = json_array();

	for (guint i = 0; i < audit->codes->len; i++) {
		const struct code *code = audit->codes->pdata[i];

		if (code->selected)
			json_array_append_new(modules, module_json(code));
		for (guint k = 0; k < code->functions->len; k++) {
			if (audit_lists_as_unseen(audit, code->functions->pdata[k]))
				json_array_append_new(unseen,
						      unseen_json(code->functions->pdata[k]));
		}
	}
	json_object_set_new(document, "modules", modules);
	json_object_set_new(document, "unchecked", unseen);
}

static json_t *caveats_json(const struct audit *audit)
{
	json_t *caveats = json_array();

	for (guint i = 0; i < audit->caveats->len; i++) {
		const struct caveat *caveat = caveat_at(audit, i);

		json_array_append_new(caveats, json_pack("{ss so sb}", "name",
							 caveat_forms[caveat->kind].name, "text",
							 json_text(caveat->text), "fails",
							 caveat_fails(audit, caveat->kind)));
	}
	return caveats;
}

void audit_print_json(FILE *out, const struct audit *audit)
{
	json_t *recordings = json_array();
	json_t *document = json_pack(
		"{so so so so so so so so}", "instructions", json_count(audit->instructions),
		"selected_instructions", json_count(audit->selected_ran), "judged_instructions",
		json_count(audit->selected_judged), "partial",
		json_count(audit->truths[TRUTH_PARTIAL]), "samples", json_count(audit->samples),
		"switching", json_count(audit->truths[TRUTH_SWITCHING]), "truth_lost",
		json_count(audit->truths[TRUTH_LOST]), "recordings", recordings);

	for (guint i = 0; i < audit->recordings->len; i++) {
		const struct audited_recording *recording =
			&g_array_index(audit->recordings, struct audited_recording, i);

		json_array_append_new(
			recordings,
			json_pack("{so so ss so so}", "path", json_text(recording->path), "program",
				  json_text(recording->program), "arch", recording->arch->name,
				  "ending", json_text(recording->ending), "unrecorded",
				  json_text(recording->unrecorded)));
	}
	json_object_set_new(document, "excused_instructions", json_count(audit->selected_excused));
	json_object_set_new(document, "caveats", caveats_json(audit));
	add_findings(document, audit);
	add_coverage(document, audit);
	json_print_document(out, document);
}
