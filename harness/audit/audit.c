#include "harness/audit/audit.h"

#include "harness/audit/caveats.h"
#include "harness/audit/coverage.h"
#include "harness/audit/findings.h"
#include "harness/audit/inspect.h"
#include "harness/audit/suppressions.h"
#include "harness/known/names.h"

const char *const fault_names[FAULT_KIND_COUNT] = {"bad-cfi",	"abi-violation", "no-cfi",
						   "unproven",	"not-run",	 "truth-lost",
						   "switching", "unreadable",	 "no-sframe"};

void audit_options_init(struct audit_options *options)
{
	*options = (struct audit_options){
		{g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()},
		g_ptr_array_new_with_free_func(g_free),
		known_create(),
	};
}

void audit_options_deinit(struct audit_options *options)
{
	g_ptr_array_unref(options->scope.modules);
	g_ptr_array_unref(options->scope.functions);
	g_ptr_array_unref(options->scope.required);
	g_ptr_array_unref(options->registers);
	g_ptr_array_unref(options->suppressions);
}

struct audit *audit_create(const struct audit_options *options)
{
	struct audit *audit = g_new0(struct audit, 1);

	audit->options = options;
	audit->recordings = g_array_new(FALSE, FALSE, sizeof(struct audited_recording));
	audit->codes = g_ptr_array_new_with_free_func((GDestroyNotify)code_destroy);
	audit->code_index = g_hash_table_new(code_hash, code_equal);
	audit->texts = g_string_chunk_new(4096);
	audit->findings = g_array_new(FALSE, FALSE, sizeof(struct audit_finding));
	audit->missing = g_ptr_array_new();
	audit->caveats = g_array_new(FALSE, FALSE, sizeof(struct caveat));
	return audit;
}

void audit_destroy(struct audit *audit)
{
	if (!audit)
		return;
	g_array_unref(audit->recordings);
	g_hash_table_unref(audit->code_index);
	g_ptr_array_unref(audit->codes);
	g_string_chunk_free(audit->texts);
	g_array_unref(audit->findings);
	g_ptr_array_unref(audit->missing);
	g_array_unref(audit->caveats);
	g_free(audit);
}

const char *audit_keep(struct audit *audit, char *text)
{
	const char *copy = text ? g_string_chunk_insert_const(audit->texts, text) : NULL;

	g_free(text);
	return copy;
}

struct code_fault *audit_note(struct instruction *instruction, struct code_fault sighting)
{
	for (const GSList *link = instruction->faults; link; link = link->next) {
		const struct code_fault *known = link->data;

		if (known->kind == sighting.kind && known->reg == sighting.reg &&
		    known->table == sighting.table)
			return NULL;
	}
	sighting.has_sample = true;
	instruction->faults =
		g_slist_append(instruction->faults, g_memdup2(&sighting, sizeof(sighting)));
	return g_slist_last(instruction->faults)->data;
}

bool audit_add(struct audit *audit, const char *path, bool kept, struct fc_error *err)
{
	AUTO(reader) reader = reader_open(path, err);

	if (!reader)
		return false;
	const struct summary *summary = reader_summary(reader);
	const struct audited_recording recording = {
		.path = kept ? audit_keep(audit, g_strdup(path)) : NULL,
		.program = audit_keep(audit, g_strdup(summary_property(summary, "program"))),
		.ending = audit_keep(audit, g_strdup(summary_property(summary, "ending"))),
		.unrecorded = audit_keep(audit, g_strdup(summary_property(summary, "unrecorded"))),
		.lacked_features =
			audit_keep(audit, g_strdup(summary_property(summary, "lacked_features"))),
		.arch = summary->arch,
	};

	g_array_append_val(audit->recordings, recording);
	audit->has_several_targets |=
		g_array_index(audit->recordings, struct audited_recording, 0).arch != summary->arch;
	audit->has_canaries |= summary_property(summary, "canaries") != NULL;
	caveats_read(audit, summary);
	audit->instructions += summary->instruction_count;
	return inspect_recording(audit, reader, recording.path, err);
}

const char *audit_obstacle(const struct audit *audit)
{
	for (guint i = 0; i < audit->caveats->len; i++) {
		if (caveat_forms[caveat_at(audit, i)->kind].weight == NO_AUDIT)
			return caveat_at(audit, i)->text;
	}
	return NULL;
}

bool audit_has_scope(const struct audit *audit)
{
	const struct audit_scope *scope = &audit->options->scope;

	return scope->modules->len || scope->functions->len;
}

/* What was not found may be in what was not seen. */
static const char *unseen_hint(const struct audit *audit)
{
	for (guint i = 0; i < audit->codes->len; i++) {
		if (((const struct code *)audit->codes->pdata[i])->unreadable)
			return " (a module could not be read: audit without this option to see "
			       "why)";
	}
	return caveat_text(audit, CAVEAT_UNRECORDED) ? " (some of the program ran unrecorded)"
	       : caveat_text(audit, CAVEAT_DEATH)    ? " (the program died early)"
						     : "";
}

static bool check_module_pattern(const struct audit *audit, const char *pattern,
				 struct fc_error *err)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < audit->codes->len; i++) {
		const struct code *code = audit->codes->pdata[i];

		if (module_name_matches(pattern, code->path))
			return true;
		g_string_append_printf(names, "%s%s", i ? ", " : "", code->name);
	}
	return error_set(err, "--module %s: no such module ran%s; choose among %s", pattern,
			 unseen_hint(audit), names->str);
}

static bool has_function(const struct audit *audit, const char *pattern)
{
	for (guint i = 0; i < audit->codes->len; i++) {
		const struct code *code = audit->codes->pdata[i];

		for (guint k = 0; code->selected && k < code->functions->len; k++) {
			if (function_matches(code->functions->pdata[k], pattern))
				return true;
		}
	}
	return false;
}

static bool check_register_name(const struct audit *audit, const char *name, struct fc_error *err)
{
	for (guint i = 0; i < audit->recordings->len; i++) {
		const struct arch *arch =
			g_array_index(audit->recordings, struct audited_recording, i).arch;

		for (int reg = 0; reg < arch->reg_count; reg++) {
			if (regset_has(arch_frame_regs(arch), reg) &&
			    register_name_matches(name, arch, reg))
				return true;
		}
	}
	return error_set(err, "--registers %s: no such register; name pc, sp or a preserved one",
			 name);
}

/* A misspelt name must not turn into a clean result. */
static bool check_patterns(struct audit *audit, struct fc_error *err)
{
	const struct audit_scope *scope = &audit->options->scope;

	for (guint i = 0; i < audit->options->registers->len; i++) {
		if (!check_register_name(audit, audit->options->registers->pdata[i], err))
			return false;
	}
	for (guint i = 0; i < scope->modules->len; i++) {
		if (!check_module_pattern(audit, scope->modules->pdata[i], err))
			return false;
	}
	for (guint i = 0; i < scope->functions->len; i++) {
		const char *pattern = scope->functions->pdata[i];

		if (!has_function(audit, pattern))
			return error_set(err,
					 "--function %s: no selected module that ran has such a "
					 "function%s; check the name, and that it is not stripped",
					 pattern, unseen_hint(audit));
	}
	for (guint i = 0; i < scope->required->len; i++) {
		if (!has_function(audit, scope->required->pdata[i]))
			g_ptr_array_add(audit->missing, scope->required->pdata[i]);
	}
	return true;
}

struct seen {
	bool truth, row;
};

/* Returns what any of the selected instructions had. */
static struct seen count_selected(struct audit *audit)
{
	struct seen seen = {0};

	for (guint i = 0; i < audit->codes->len; i++) {
		GHashTableIter all;
		const struct instruction *instruction;

		for (g_hash_table_iter_init(&all,
					    ((struct code *)audit->codes->pdata[i])->instructions);
		     g_hash_table_iter_next(&all, (void **)&instruction, NULL);) {
			if (!instruction->function->selected)
				continue;
			audit->selected_ran += instruction->ran;
			audit->selected_judged += instruction->judged && !instruction->excused;
			audit->selected_excused += instruction->excused;
			seen.truth |= instruction->checked;
			seen.row |= instruction->judged;
		}
	}
	return seen;
}

static bool has_failing_finding(const struct audit *audit)
{
	for (guint i = 0; i < audit->findings->len; i++) {
		if (g_array_index(audit->findings, struct audit_finding, i).fails)
			return true;
	}
	return audit->missing->len;
}

static bool explain_nothing_ran(const struct audit *audit, struct fc_error *err)
{
	const char *death = caveat_text(audit, CAVEAT_DEATH);

	if (death)
		return error_set(err,
				 "nothing was judged, as none of the selected code had run when "
				 "%s; mend that first",
				 death);
	return error_set(
		err,
		"nothing was judged, as none of the selected code ran with a known truth; "
		"give the program input that reaches it%s",
		caveat_text(audit, CAVEAT_CPU_FEATURES)
			? ", or use --engine native if it needs a CPU feature that QEMU lacks"
			: "");
}

static bool conclude(struct audit *audit, struct fc_error *err)
{
	for (guint i = 0; i < audit->codes->len; i++)
		code_sort(audit->codes->pdata[i]);
	if (!check_patterns(audit, err))
		return false;
	for (guint i = 0; i < audit->codes->len; i++) {
		struct code *code = audit->codes->pdata[i];

		if (code->selected && !coverage_measure(code, audit_has_scope(audit), err))
			return false;
	}
	const struct seen seen = count_selected(audit);

	findings_collect(audit);
	caveats_collect(audit);
	if (seen.row || has_failing_finding(audit))
		return true;
	if (!seen.truth)
		return explain_nothing_ran(audit, err);
	caveat_add(
		audit, CAVEAT_NOTHING_JUDGED,
		"nothing was judged, as none of the selected code that ran has CFI; compile with "
		"-fasynchronous-unwind-tables, or make each such function a finding with --strict");
	return true;
}

bool audit_finish(struct audit *audit, struct fc_error *err)
{
	/* Whatever else is amiss may follow from that. */
	return conclude(audit, err) ||
	       (audit_obstacle(audit) && error_set(err, "%s", audit_obstacle(audit)));
}

bool audit_fails(const struct audit *audit)
{
	for (guint i = 0; i < audit->caveats->len; i++) {
		if (caveat_fails(audit, caveat_at(audit, i)->kind))
			return true;
	}
	return has_failing_finding(audit);
}
