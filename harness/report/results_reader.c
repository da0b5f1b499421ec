#include "harness/report/results_reader.h"

#include <errno.h>

#include "harness/base/text.h"

json_t *report_load(const char *path, struct fc_error *err)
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

static void add_original(json_t *originals, const char *text)
{
	if (!text || g_utf8_validate(text, -1, NULL))
		return;
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_autofree char *escaped = g_strescape(text, NULL);

	json_object_set_new(originals, valid, json_string(escaped));
}

json_t *results_originals(const struct results *results)
{
	json_t *originals = json_object();

	for (guint i = 0; i < results->unwinders->len; i++)
		add_original(originals,
			     g_array_index(results->unwinders, struct result_unwinder, i).argument);
	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		add_original(originals, finding->example.recording);
		add_original(originals, finding->detail);
		add_original(originals, finding->expectation);
		add_original(originals, finding->reason);
	}
	for (guint i = 0; i < results->gaps->len; i++) {
		const struct cfi_gap *gap = results->gaps->pdata[i];

		add_original(originals, gap->example.recording);
		add_original(originals, gap->module);
		add_original(originals, gap->function);
	}
	return originals;
}

/* One JSON object. As with a cursor, the first failure is kept and later reads are harmless. */
struct fields {
	const json_t *object, *originals;
	const char *bad;
};

static void require(struct fields *fields, const char *name, bool holds)
{
	if (!holds && !fields->bad)
		fields->bad = name;
}

static bool fields_ok(const struct fields *fields, struct fc_error *err)
{
	return !fields->bad || error_set(err,
					 "a field \"%s\" is missing or wrong; run that shard again "
					 "with this version of framecheck",
					 fields->bad);
}

/* Interned, or NULL. */
static const char *optional_text(struct fields *fields, const char *name)
{
	const json_t *value = json_object_get(fields->object, name);
	const char *text = json_string_value(value);
	const char *escaped =
		text ? json_string_value(json_object_get(fields->originals, text)) : NULL;
	g_autofree char *original = escaped ? g_strcompress(escaped) : NULL;

	require(fields, name, text || json_is_null(value));
	return g_intern_string(original ? original : text);
}

static const char *text(struct fields *fields, const char *name)
{
	const char *value = optional_text(fields, name);

	require(fields, name, value);
	return value ? value : "";
}

static uint64_t count(struct fields *fields, const char *name)
{
	const json_t *value = json_object_get(fields->object, name);

	require(fields, name, json_is_integer(value) && json_integer_value(value) >= 0);
	return json_integer_value(value);
}

static int choice(struct fields *fields, const char *name, const char *const *names, size_t size)
{
	const int index = text_find_name(names, size, text(fields, name));

	require(fields, name, index >= 0);
	return MAX(index, 0);
}

/* Returns their sum. */
static uint64_t counts(struct fields *fields, const char *name, uint64_t *values,
		       const char *const *names, size_t size)
{
	struct fields inner = {json_object_get(fields->object, name)};
	uint64_t sum = 0;
	size_t found = 0;

	for (size_t i = 0; i < size; i++) {
		if (json_object_get(inner.object, names[i])) {
			sum += values[i] = count(&inner, names[i]);
			found++;
		}
	}
	require(fields, name,
		!inner.bad && json_is_object(inner.object) &&
			found == json_object_size(inner.object));
	return sum;
}

static const struct arch *read_arch(struct fields *fields)
{
	const struct arch *arch = arch_by_name(text(fields, "arch"));

	require(fields, "arch", arch);
	return arch ? arch : arches[0];
}

static int read_register(struct fields *fields, const struct arch *arch, int none)
{
	const char *name = optional_text(fields, "register");
	const int reg = name ? arch_reg_by_name(arch, name) : none;

	require(fields, "register", !name || reg >= 0);
	return reg;
}

static struct example read_example(struct fields *fields)
{
	const char *recording = optional_text(fields, "recording");

	return (struct example){recording, recording ? count(fields, "sample") : 0};
}

static struct cell read_cell(struct fields *fields, const struct results *results)
{
	const char *test = optional_text(fields, "case");
	struct fc_error unknown;
	const struct cell cell = {text(fields, "unwinder"), text(fields, "host"), read_arch(fields),
				  (enum layout)choice(fields, "layout", layout_names, LAYOUT_COUNT),
				  test ? case_named(test, &unknown) : NULL};

	require(fields, "case", !test || cell.test);
	require(fields, "unwinder", results_unwinder(results, cell.unwinder));
	return cell;
}

static struct finding read_finding(struct fields *fields, const struct results *results)
{
	const struct cell cell = read_cell(fields, results);

	return (struct finding){
		.cell = cell,
		.verdict = (enum verdict)choice(fields, "verdict", verdict_names, FAULT_KINDS),
		.reg = read_register(fields, cell.arch, REG_PC),
		.count = count(fields, "count"),
		.new_count = count(fields, "unexpected"),
		.example = read_example(fields),
		.detail = optional_text(fields, "detail"),
		.expectation = optional_text(fields, "expectation"),
		.reason = optional_text(fields, "reason"),
		.qemu_sigreturn = count(fields, "through_qemu_sigreturn"),
		.mutation = optional_text(fields, "mutation"),
	};
}

bool finding_read(struct finding *finding, const struct results *results, const json_t *object,
		  const json_t *originals, struct fc_error *err)
{
	struct fields fields = {object, originals};

	*finding = read_finding(&fields, results);
	return fields_ok(&fields, err);
}

static void add_unwinder(struct results *results, struct fields *fields)
{
	const struct result_unwinder unwinder = {
		text(fields, "name"), text(fields, "argument"),
		.ungated = json_is_false(json_object_get(fields->object, "gated")),
		.thinned = json_is_true(json_object_get(fields->object, "thinned"))};

	if (!results_unwinder(results, unwinder.name))
		g_array_append_val(results->unwinders, unwinder);
}

static void add_tally(struct results *results, struct fields *fields)
{
	struct tally tally = {
		.cell = read_cell(fields, results),
		.samples = count(fields, "samples"),
		.whole_stacks = count(fields, "whole_stacks"),
		.qemu_sigreturn = count(fields, "through_qemu_sigreturn"),
		.inputs = count(fields, "inputs"),
	};

	counts(fields, "evidence", tally.evidence, evidence_names, EVIDENCE_COUNT);
	counts(fields, "register_evidence", tally.register_evidence, evidence_names,
	       EVIDENCE_COUNT);
	require(fields, "verdicts",
		counts(fields, "verdicts", tally.verdicts, verdict_names, VERDICT_COUNT) ==
			tally.samples);
	results_add_tally(results, &tally);
}

static void add_finding_as(struct results *results, struct fields *fields, bool stale)
{
	struct finding finding = read_finding(fields, results);

	require(fields, "reason", !finding.expectation || finding.reason);
	finding.stale = stale;
	results_add_finding(results, &finding);
}

static void add_finding(struct results *results, struct fields *fields)
{
	add_finding_as(results, fields, false);
}

static void add_stale(struct results *results, struct fields *fields)
{
	add_finding_as(results, fields, true);
}

static void add_gap(struct results *results, struct fields *fields)
{
	const struct arch *arch = read_arch(fields);
	const struct cfi_gap gap = {
		.arch = arch,
		.evidence = (enum evidence_kind)choice(fields, "evidence", evidence_names,
						       EVIDENCE_COUNT),
		.module = text(fields, "module"),
		.function = optional_text(fields, "function"),
		.reg = read_register(fields, arch, -1),
		.count = count(fields, "count"),
		.example = read_example(fields),
	};

	require(fields, "recording", gap.example.recording);
	results_add_gap(results, &gap);
}

bool results_read(struct results *results, const json_t *document, const json_t *originals,
		  struct fc_error *err)
{
	static const struct {
		const char *name;
		void (*add)(struct results *results, struct fields *fields);
	} lists[] = {{"unwinders", add_unwinder},
		     {"results", add_tally},
		     {"findings", add_finding},
		     {"stale", add_stale},
		     {"cfi_gaps", add_gap}};
	const json_t *arguments = json_object_get(document, "replay_arguments");
	struct fields fields = {.originals = originals};

	for (size_t i = results->replay_arguments->len; i < json_array_size(arguments); i++) {
		const char *argument = json_string_value(json_array_get(arguments, i));

		require(&fields, "replay_arguments", argument);
		g_ptr_array_add(results->replay_arguments, g_strdup(argument));
	}
	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		const json_t *list = json_object_get(document, lists[i].name);

		require(&fields, lists[i].name, json_is_array(list));
		for (size_t j = 0; !fields.bad && j < json_array_size(list); j++) {
			fields.object = json_array_get(list, j);
			lists[i].add(results, &fields);
		}
	}
	require(&fields, "unwinders", results->unwinders->len);
	return fields_ok(&fields, err);
}
