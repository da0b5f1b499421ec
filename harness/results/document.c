#include "harness/results/document.h"

#include <errno.h>

#include "harness/base/text.h"
#include "harness/results/bugs.h"
#include "harness/results/fields.h"
#include "harness/results/reglist.h"

static const char *const repeat_names[REPEAT_KINDS] = {"not asked", "alone", "after others",
						       "never"};

struct document {
	struct fields fields; /* of the record at hand */
	struct results *results;
	const char *program; /* for writing */
	/* For reading: the struct requirement_outcomes whose probes an earlier shard has given. */
	GPtrArray *probed;
};

/* Each of these writes RECORD; or, if that is NULL, reads one and adds it to the results. */
typedef void record_fields(struct document *d, const void *record);

/* For one that earlier releases did not write. */
static bool has_field(const struct fields *f, const char *name)
{
	return !f->reading || json_object_get(f->object, name);
}

static void unwinder_fields(struct document *d, const void *record)
{
	struct result_unwinder unwinder =
		record ? *(const struct result_unwinder *)record : (struct result_unwinder){0};
	struct fields *f = &d->fields;

	field_text(f, "name", &unwinder.name);
	field_text(f, "argument", &unwinder.argument);
	unwinder.ungated = !field_flag(f, "gated", !unwinder.ungated);
	unwinder.thinned = field_flag(f, "thinned", unwinder.thinned);
	unwinder.subject = unwinder.subject ?: unwinder.name;
	field_text(f, "subject", &unwinder.subject);
	field_optional_text(f, "inherits", &unwinder.inherits);
	field_derived(f, "declared", json_incref(unwinder.declared));
	if (results_unwinder_index(d->results, unwinder.name) < 0) {
		unwinder.declared = json_incref(json_object_get(f->object, "declared"));
		g_array_append_val(d->results->unwinders, unwinder);
	}
}

static void find_setting(struct document *d, struct cell *cell, const char *test)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	struct fc_error unknown;

	field_require(&d->fields, "case",
		      settings_choose(found, d->results->settings,
				      test ?: layout_names[cell->layout], test, &unknown));
	cell->setting = found->len ? found->pdata[0] : d->results->settings->pdata[0];
}

static void cell_fields(struct document *d, struct cell *cell)
{
	const char *test = cell->setting ? setting_case_name(cell->setting) : NULL;
	struct fields *f = &d->fields;

	field_text(f, "unwinder", &cell->unwinder);
	cell->host = cell->host ?: g_intern_static_string("any");
	field_text(f, "host", &cell->host);
	field_arch(f, &cell->arch);
	cell->layout = field_choice(f, "layout", cell->layout, layout_names, LAYOUT_COUNT);
	field_derived(f, "suite", json_text(cell->setting ? cell->setting->suite->name : NULL));
	field_optional_text(f, "case", &test);
	if (f->reading)
		find_setting(d, cell, test);
	if (results_unwinder_index(d->results, cell->unwinder) < 0) {
		field_require(f, "unwinder", f->lenient);
		g_array_append_vals(d->results->unwinders,
				    &(struct result_unwinder){.name = cell->unwinder,
							      .argument = cell->unwinder,
							      .subject = cell->unwinder},
				    1);
	}
}

/* Every shard asks the probes, and they count once. */
static bool is_repeated(const struct document *d, const struct cell *cell)
{
	return cell->setting == &probes_setting &&
	       g_ptr_array_find(d->probed,
				results_probed(d->results,
					       results_unwinder_index(d->results, cell->unwinder),
					       cell->arch),
				NULL);
}

static void tally_fields(struct document *d, const void *record)
{
	struct tally tally = record ? *(const struct tally *)record : (struct tally){0};
	struct fields *f = &d->fields;

	cell_fields(d, &tally.cell);
	field_count(f, "samples", &tally.samples);
	field_counts(f, "evidence", tally.evidence, evidence_names, EVIDENCE_COUNT);
	field_require(f, "verdicts",
		      field_counts(f, "verdicts", tally.verdicts, verdict_names, VERDICT_COUNT) ==
			      tally.samples);
	field_count(f, "whole_stacks", &tally.whole_stacks);
	field_counts(f, "register_evidence", tally.register_evidence, evidence_names,
		     EVIDENCE_COUNT);
	field_count(f, "through_qemu_sigreturn", &tally.qemu_sigreturn);
	field_count(f, "inputs", &tally.inputs);
	if (f->reading ? has_field(f, "timed_frames") : tally.timed_frames) {
		field_count(f, "nanoseconds", &tally.nanoseconds);
		field_count(f, "timed_frames", &tally.timed_frames);
	}
	if (!record && !is_repeated(d, &tally.cell))
		results_add_tally(d->results, &tally);
}

/* Writes NAME, which may be NULL. Returns the register's index, or NONE. */
static int register_field(struct fields *f, const struct arch *arch, const char *name, int none)
{
	field_optional_text(f, "register", &name);
	field_require(f, "register", !name || arch_reg_by_name(arch, name) >= 0);
	return name ? MAX(arch_reg_by_name(arch, name), 0) : none;
}

static void example_fields(struct fields *f, struct example *example)
{
	field_optional_text(f, "recording", &example->recording);
	if (example->recording)
		field_count(f, "sample", &example->sample);
	else
		field_derived(f, "sample", json_null());
}

static struct finding any_finding_fields(struct document *d, const struct finding *record,
					 bool stale)
{
	struct finding finding = record ? *record : (struct finding){.stale = stale};
	g_autofree char *command = finding_command(d->results, &finding, d->program);
	struct fields *f = &d->fields;

	cell_fields(d, &finding.cell);
	finding.verdict = field_choice(f, "verdict", finding.verdict, verdict_names, FAULT_KINDS);
	finding.reg = register_field(f, finding.cell.arch, finding_register_name(&finding), REG_PC);
	field_count(f, "count", &finding.count);
	field_count(f, "unexpected", &finding.new_count);
	field_count(f, "through_qemu_sigreturn", &finding.qemu_sigreturn);
	const struct requirement *rule = rule_broken(finding.cell.setting, finding.verdict);

	field_derived(f, "rule", json_text(rule ? rule->name : NULL));
	field_derived(f, "rule_source", json_text(rule ? rule_source_name(rule) : NULL));
	field_optional_text(f, "mutation", &finding.mutation);
	example_fields(f, &finding.example);
	if (has_field(f, "repeats")) {
		field_optional_text(f, "options", &finding.example.options);
		finding.example.repeat = field_choice(f, "repeats", finding.example.repeat,
						      repeat_names, REPEAT_KINDS);
	}
	field_optional_text(f, "detail", &finding.detail);
	field_optional_text(f, "expectation", &finding.expectation);
	field_optional_text(f, "reason", &finding.reason);
	field_require(f, "reason", !finding.expectation || finding.reason);
	field_derived(f, "command", json_text(command));
	return finding;
}

static void finding_fields(struct document *d, const void *record)
{
	const struct finding finding = any_finding_fields(d, record, false);

	if (!record && !is_repeated(d, &finding.cell))
		results_add_finding(d->results, &finding);
}

static void stale_fields(struct document *d, const void *record)
{
	const struct finding finding = any_finding_fields(d, record, true);

	if (!record && !is_repeated(d, &finding.cell))
		results_add_finding(d->results, &finding);
}

static void gap_fields(struct document *d, const void *record)
{
	struct cfi_gap gap = record ? *(const struct cfi_gap *)record : (struct cfi_gap){.reg = -1};
	struct fields *f = &d->fields;

	field_arch(f, &gap.arch);
	gap.evidence = field_choice(f, "evidence", gap.evidence, evidence_names, EVIDENCE_COUNT);
	field_text(f, "module", &gap.module);
	field_optional_text(f, "function", &gap.function);
	field_optional_text(f, "table", &gap.table);
	gap.reg =
		register_field(f, gap.arch, gap.reg < 0 ? NULL : gap.arch->regs[gap.reg].name, -1);
	field_count(f, "count", &gap.count);
	example_fields(f, &gap.example);
	field_require(f, "recording", gap.example.recording);
	if (d->results->unused_gap_entries)
		field_derived(f, "entry", json_text(gap.entry));
	if (!record)
		results_add_gap(d->results, &gap);
}

static void regs_field(struct fields *f, const char *name, const struct arch *arch,
		       struct regset *regs)
{
	g_autofree char *written = reglist_text(arch, *regs, " ");
	const char *text = written;

	field_text(f, name, &text);
	g_auto(GStrv) words = text_split_list(text);

	for (char **word = words; *word; word++)
		field_require(f, name, reglist_add(arch, *word, regs));
}

static void shortfall_fields(struct fields *f, struct sample_verdicts *row, struct shortfall lacks)
{
	g_autofree char *written = lacks.samples ? ranges_text(lacks.samples) : NULL;
	const char *samples = written;

	field_count(f, "frames", &lacks.frames);
	regs_field(f, "wrong", row->cell.arch, &lacks.wrong);
	regs_field(f, "lost", row->cell.arch, &lacks.lost);
	field_text(f, "samples", &samples);
	if (f->reading)
		field_require(
			f, "samples",
			samples && ranges_add_text(sample_verdicts_lacking(row, &lacks), samples));
}

static void shortfalls_field(struct fields *f, struct sample_verdicts *row)
{
	json_t *own = f->object;

	field_derived(f, "lacking", json_array());
	json_t *list = json_object_get(own, "lacking");

	for (guint i = 0; !f->reading && row->shortfalls && i < row->shortfalls->len; i++) {
		json_array_append_new(list, f->object = json_object());
		shortfall_fields(f, row, g_array_index(row->shortfalls, struct shortfall, i));
	}
	for (size_t i = 0; f->reading && i < json_array_size(list); i++) {
		f->object = json_array_get(list, i);
		shortfall_fields(f, row, (struct shortfall){0});
	}
	f->object = own;
}

static void sample_verdicts_fields(struct document *d, const void *record)
{
	struct sample_verdicts names =
		record ? *(const struct sample_verdicts *)record : (struct sample_verdicts){0};
	struct fields *f = &d->fields;

	field_text(f, "unwinder", &names.cell.unwinder);
	field_arch(f, &names.cell.arch);
	names.cell.layout =
		field_choice(f, "layout", names.cell.layout, layout_names, LAYOUT_COUNT);
	field_text(f, "recording", &names.recording);
	field_text(f, "key", &names.key);
	field_derived(f, "verdicts", json_object());
	if (!record)
		find_setting(d, &names.cell, NULL);
	const struct sample_verdicts *row =
		record
			?: results_sample_verdicts(d->results, names.cell, names.recording,
						   names.key);
	json_t *verdicts = json_object_get(f->object, "verdicts");

	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
		const char *read =
			json_string_value(json_object_get(verdicts, verdict_names[verdict]));

		field_require(f, "verdicts", ranges_add_text(row->samples[verdict], read ?: ""));
		g_autofree char *text = record ? ranges_text(row->samples[verdict]) : NULL;

		if (text && *text)
			json_object_set_new(verdicts, verdict_names[verdict], json_string(text));
	}
	shortfalls_field(f, (struct sample_verdicts *)row);
}

static void features_field(struct fields *f, struct features *features)
{
	g_autofree char *written = features_text(features, "+");
	const char *text = written;
	struct fc_error unknown;

	field_text(f, "features", &text);
	field_require(f, "features", features_parse(features, text, &unknown));
}

static void steps_fields(struct document *d, const void *record)
{
	static const char *const fates[STEP_FATES] = {"passed", "offered", "undeclared"};
	struct step_count steps =
		record ? *(const struct step_count *)record : (struct step_count){0};
	struct fields *f = &d->fields;

	field_text(f, "unwinder", &steps.unwinder);
	field_require(f, "unwinder", results_unwinder_index(d->results, steps.unwinder) >= 0);
	field_arch(f, &steps.arch);
	steps.fate = field_choice(f, "fate", steps.fate, fates, STEP_FATES);
	features_field(f, &steps.features);
	regs_field(f, "registers", steps.arch, &steps.regs);
	field_count(f, "count", &steps.count);
	if (!record)
		results_add_steps(d->results, &steps);
}

static void faults_fields(struct document *d, const void *record)
{
	struct fault_count faults =
		record ? *(const struct fault_count *)record : (struct fault_count){0};
	struct fields *f = &d->fields;

	faults.finding = any_finding_fields(d, record ? &faults.finding : NULL, false);
	features_field(f, &faults.features);
	regs_field(f, "registers", faults.finding.cell.arch, &faults.regs);
	faults.charged = field_flag(f, "charged", faults.charged);
	if (has_field(f, "astray"))
		faults.is_astray = field_flag(f, "astray", faults.is_astray);
	faults.example_is_plain = field_flag(f, "plain", faults.example_is_plain);
	field_optional_text(f, "module", &faults.module);
	field_optional_text(f, "function", &faults.function);
	field_count(f, "samples", &faults.samples);
	if (has_field(f, "frames_lost")) {
		field_count(f, "frames_lost", &faults.frames_lost);
		field_count(f, "stacks_lost", &faults.stacks_lost);
	}
	if (!record && !is_repeated(d, &faults.finding.cell))
		results_add_faults(d->results, &faults);
}

/* Takes TEXT. */
static json_t *words_json(char *text)
{
	g_auto(GStrv) words = text_split_list(text);

	g_free(text);
	return json_texts(&(GPtrArray){.pdata = (void **)words, .len = g_strv_length(words)});
}

/* This and the next follow from the rest, and so are only written. */
static void bug_fields(struct document *d, const void *record)
{
	const struct bug *bug = record;
	const struct finding *example = &bug->example.finding;
	g_autofree char *command = finding_command(d->results, example, d->program);
	g_autofree char *symptoms = bug_symptoms(bug);
	json_t *unwinders = json_array();

	for (guint i = 0; i < d->results->unwinders->len; i++) {
		if (bug_lies_in(bug, i, NULL))
			json_array_append_new(unwinders,
					      json_string(results_unwinder(d->results, i)->name));
	}
	json_object_update_new(
		d->fields.object,
		json_pack("{ss so so so so so so so so so so sb sb so so so}", "unwinder",
			  example->cell.unwinder, "subject", json_text(bug->subject), "unwinders",
			  unwinders, "id", json_text(bug->id), "title", json_text(bug->title),
			  "symptoms", json_text(symptoms), "requirements",
			  words_json(features_text(&bug->requirements, " ")), "arches",
			  words_json(bug_arches(bug)), "settings",
			  words_json(settings_text(bug->settings, " ", NULL)), "samples",
			  json_count(bug->samples), "faults", json_count(bug->faults), "known",
			  bug->entry != NULL, "fails", bug->is_new, "reason",
			  json_text(bug->reason), "detail", json_text(example->detail), "command",
			  json_text(command)));
	json_object_update_new(d->fields.object,
			       json_pack("{ss sb ss so so so}", "level", level_names[bug->level],
					 "history", example->example.repeat == REPEAT_AFTER_OTHERS,
					 "repeats", repeat_names[example->example.repeat],
					 "frames_lost", json_count(bug->frames_lost), "stacks_lost",
					 json_count(bug->stacks_lost), "hints",
					 json_text(bug->hints)));
}

static json_t *outcome_json(const struct results *results,
			    const struct requirement_outcomes *outcomes, int id)
{
	const struct requirement_outcome *outcome = &outcomes->of[id];

	return json_pack("{ss ss ss ss ss ss? sb so so}", "unwinder",
			 results_unwinder(results, outcomes->unwinder)->name, "arch",
			 outcomes->arch->name, "name", requirements[id].name, "level",
			 level_names[requirements[id].level], "outcome",
			 outcome_names[outcome->kind], "blocked_by",
			 outcome->blocked_by ? outcome->blocked_by->name : NULL, "probed",
			 outcome->is_probed, "steps", json_count(outcome->steps), "faults",
			 json_count(outcome->faults));
}

static json_t *outcomes_json(const struct results *results)
{
	json_t *list = json_array();

	for (guint i = 0; i < results->outcomes->len; i++) {
		for (int id = 0; id < REQUIREMENT_COUNT; id++) {
			if (outcome_is_listed(results->outcomes->pdata[i], id))
				json_array_append_new(
					list,
					outcome_json(results, results->outcomes->pdata[i], id));
		}
	}
	return list;
}

/* Only what probes decided is read. The rest follows from the steps, or was inferred by an earlier
 * release. */
static void read_outcome(struct document *d, UNUSED const void *record)
{
	struct fields *f = &d->fields;
	const int id = requirement_named(json_member_text(f->object, "name"));
	const int blocker = requirement_named(json_member_text(f->object, "blocked_by"));
	const int unwinder = results_unwinder_index(
		d->results, g_intern_string(json_member_text(f->object, "unwinder")));
	const struct arch *arch = NULL;

	if (!json_is_true(json_object_get(f->object, "probed")) || id < 0)
		return;
	field_require(f, "unwinder", unwinder >= 0);
	field_arch(f, &arch);
	struct requirement_outcomes *outcomes =
		results_outcomes(d->results, MAX(unwinder, 0), arch);

	outcomes->is_probed = true;
	outcomes->of[id] = (struct requirement_outcome){
		.kind = field_choice(f, "outcome", 0, outcome_names, OUTCOME_KINDS),
		.is_probed = true,
		.blocked_by = blocker < 0 ? NULL : &requirements[blocker]};
}

static json_t *write_record(struct document *d, record_fields *fields, const void *record)
{
	d->fields.object = json_object();
	fields(d, record);
	return d->fields.object;
}

static json_t *write_list(struct document *d, record_fields *fields, const GPtrArray *records)
{
	json_t *list = json_array();

	for (guint i = 0; i < records->len; i++)
		json_array_append_new(list, write_record(d, fields, records->pdata[i]));
	return list;
}

/* A shard says true of an entry that it met, null of one that did not apply, or else what is stale.
 */
static json_t *write_shard(struct document *d)
{
	json_t *shard = json_copy(d->results->shard), *list = json_array();

	for (guint i = 0; i < d->results->awaited->len; i++) {
		const struct awaited *awaited =
			&g_array_index(d->results->awaited, struct awaited, i);

		json_array_append_new(list, awaited->met ? json_true()
					    : awaited->stale.cell.unwinder
						    ? write_record(d, stale_fields, &awaited->stale)
						    : json_null());
	}
	json_object_set_new(shard, "steps", write_list(d, steps_fields, d->results->steps));
	json_object_set_new(shard, "faults", write_list(d, faults_fields, d->results->faults));
	json_object_update_new(shard, json_pack("{so sO sO}", "awaited", list, "originals",
						d->fields.originals, "comparisons",
						d->results->comparisons));
	return shard;
}

json_t *results_to_json(const struct results *results, const char *program)
{
	json_auto_t *originals = json_object();
	struct document d = {.fields.originals = originals,
			     .results = (struct results *)results,
			     .program = program};
	json_t *unwinders = json_array(), *findings[] = {json_array(), json_array()};

	for (guint i = 0; i < results->unwinders->len; i++)
		json_array_append_new(
			unwinders, write_record(&d, unwinder_fields, results_unwinder(results, i)));
	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		json_array_append_new(findings[finding->stale],
				      write_record(&d, finding_fields, finding));
	}
	json_t *tallies = write_list(&d, tally_fields, results->tallies);
	json_t *gaps = write_list(&d, gap_fields, results->gaps);
	json_t *verdicts = results->sample_verdicts ? write_list(&d, sample_verdicts_fields,
								 results->sample_verdicts)
						    : NULL;

	return json_pack("{so so so so so so so so* so so* sO* so*}", "unwinders", unwinders,
			 "bugs", write_list(&d, bug_fields, results->bugs), "requirements",
			 outcomes_json(results), "results", tallies, "findings", findings[false],
			 "stale", findings[true], "cfi_gaps", gaps, "unused_gap_entries",
			 json_texts(results->unused_gap_entries), "replay_arguments",
			 json_texts(results->replay_arguments), "sample_verdicts", verdicts,
			 "since_baseline", results->since_baseline, "shard",
			 results->shard ? write_shard(&d) : NULL);
}

json_t *document_load(const char *path, struct fc_error *err)
{
	FILE *file = fopen(path, "re");
	json_error_t error;

	if (!file) {
		error_format(err, "%s: %s; name the output of 'check --format json'", path,
			     strerror(errno));
		return NULL;
	}
	json_auto_t *document = json_loadf(file, JSON_REJECT_DUPLICATES, &error);

	fclose(file);
	if (!document)
		error_format(err, "%s:%d: %s; name the whole output of 'check --format json'", path,
			     MAX(error.line, 1), error.text);
	else if (!json_is_array(json_object_get(document, "results")) ||
		 !json_is_array(json_object_get(document, "findings")))
		error_format(err, "%s has no results; name the output of 'check --format json'",
			     path);
	else
		return json_incref(document);
	return NULL;
}

static void read_awaited(struct document *d, const json_t *list)
{
	for (guint i = 0; i < json_array_size(list); i++) {
		struct awaited awaited = {
			.met = json_is_true(d->fields.object = json_array_get(list, i))};

		if (json_is_object(d->fields.object))
			awaited.stale = any_finding_fields(d, NULL, true);
		results_add_awaited(d->results, i, &awaited);
	}
}

bool results_add_json(struct results *results, const json_t *document, bool whole,
		      struct fc_error *err)
{
	static const struct {
		const char *name;
		record_fields *fields;
		bool of_shard; /* only `merge` needs it */
	} lists[] = {{"unwinders", unwinder_fields}, {"results", tally_fields},
		     {"findings", finding_fields},   {"stale", stale_fields},
		     {"cfi_gaps", gap_fields},	     {"sample_verdicts", sample_verdicts_fields},
		     {"requirements", read_outcome}, {"steps", steps_fields, true},
		     {"faults", faults_fields, true}};
	const json_t *shard = json_object_get(document, "shard");
	const json_t *arguments = json_object_get(document, "replay_arguments");
	g_autoptr(GPtrArray) probed = g_ptr_array_new();
	struct document d = {.probed = probed,
			     .fields = {.reading = true,
					.lenient = !whole,
					.originals = json_object_get(shard, "originals")},
			     .results = results};

	g_ptr_array_extend(probed, results->outcomes, NULL, NULL);
	results_keep_sample_verdicts(results);
	for (size_t i = results->replay_arguments->len; i < json_array_size(arguments); i++) {
		const char *argument = json_string_value(json_array_get(arguments, i));

		field_require(&d.fields, "replay_arguments", argument);
		g_ptr_array_add(results->replay_arguments, g_strdup(argument));
	}
	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		const json_t *list =
			json_object_get(lists[i].of_shard ? shard : document, lists[i].name);

		field_require(&d.fields, lists[i].name, json_is_array(list) || (!list && !whole));
		for (size_t j = 0; !d.fields.bad && j < json_array_size(list); j++) {
			d.fields.object = json_array_get(list, j);
			lists[i].fields(&d, NULL);
		}
	}
	read_awaited(&d, json_object_get(shard, "awaited"));
	field_require(&d.fields, "unwinders", results->unwinders->len || !whole);
	return !d.fields.bad || error_set(err,
					  "a field \"%s\" is missing or wrong; check again with "
					  "this version of framecheck",
					  d.fields.bad);
}

json_t *results_load(struct results *results, const char *path, struct fc_error *err)
{
	json_auto_t *document = document_load(path, err);

	return document && (results_add_json(results, document, false, err) ||
			    error_prefix(err, "%s", path))
		       ? json_incref(document)
		       : NULL;
}
