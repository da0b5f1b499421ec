#include "harness/report/report.h"

#include <inttypes.h>

#include "harness/base/text.h"
#include "harness/results/document.h"
#include "harness/results/reglist.h"

void report_json(FILE *out, const struct results *results, const struct report_options *options)
{
	json_print_document(out, results_to_json(results, options->program));
}

static const struct {
	const char *name;
	report_writer *write;
} formats[] = {
	{"text", report_text},	 {"json", report_json}, {"tap", report_tap},
	{"junit", report_junit}, {"html", report_html},
};

report_writer *report_writer_named(const char *format, struct fc_error *err)
{
	const char *names[ARRAY_LEN(formats)];

	for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
		names[i] = formats[i].name;
		if (g_ascii_strcasecmp(format, names[i]) == 0)
			return formats[i].write;
	}
	g_autofree char *list = text_join_names(names, ARRAY_LEN(names));

	error_format(err, "unknown format '%s'; use one of %s", format, list);
	return NULL;
}

char *report_share(uint64_t part, uint64_t whole)
{
	if (part == 0 || part == whole)
		return g_strdup(part ? "100%" : "0%");
	const unsigned permille = (unsigned)CLAMP(part * 1000 / whole, 1, 999);

	return g_strdup_printf("%u.%u%%", permille / 10, permille % 10);
}

const char *tally_in_a_word(const struct tally *tally)
{
	for (int verdict = 0; tally_judged(tally) && !tally->whole_stacks && verdict < FAULT_KINDS;
	     verdict++) {
		if (tally->verdicts[verdict] == tally_judged(tally))
			return verdict_names[verdict];
	}
	return tally_judged(tally) ? NULL : verdict_names[VERDICT_NOT_RUN];
}

const char *finding_standing(const struct finding *finding)
{
	if (finding->stale)
		return finding->new_count	    ? "STALE"
		       : finding->example.recording ? "unseen"
						    : "fixed";
	return finding->new_count ? "NEW" : finding->expectation ? "known" : "noted";
}

char *group_fault_text(const struct finding_group *group)
{
	const struct finding *first = group->findings->pdata[0];
	g_autofree char *regs = reglist_text(first->cell.arch, group->regs, " ");

	return g_strjoin(" ", verdict_names[first->verdict],
			 verdict_names_register(first->verdict) ? regs : NULL, NULL);
}

char *group_extent_text(const struct finding_group *group)
{
	const struct finding *first = group->findings->pdata[0];
	g_autofree char *settings = settings_text(group->settings, ", ", "every layout");

	if (!first->example.recording)
		return g_strdup_printf("expected but never seen (%s)", settings);
	return g_strdup_printf("%s%" PRIu64 " sample%s%s (%s)",
			       group->findings->len > 1 ? "up to " : "", group->most,
			       group->most == 1 ? "" : "s",
			       first->stale ? " no longer affected" : "", settings);
}

char *bug_extent_text(const struct bug *bug)
{
	const struct bug_place *most = &g_array_index(bug->places, struct bug_place, 0),
			       *first = most;
	uint64_t judged = 0;

	if (bug_is_only_probed(bug))
		return g_strdup("only in probes");
	for (const struct bug_place *place = first; place < first + bug->places->len; place++) {
		if (!most->samples || place->samples * most->judged > most->samples * place->judged)
			most = place;
		judged += place->judged;
	}
	g_autofree char *share = report_share(most->samples, most->judged);
	const bool is_everywhere = most->samples == most->judged;
	bool all_alike = true;

	for (const struct bug_place *place = first; place < first + bug->places->len; place++)
		all_alike &= is_everywhere ? place->samples && place->samples == place->judged
					   : place->arch == first->arch;
	g_autofree char *where = most->setting->rule || strcmp(most->setting->name, "full") != 0
					 ? g_strconcat(" in ", most->setting->name,
						       bug->settings->len > 1 ? "…" : "", NULL)
					 : g_strdup("");

	if (!judged || (!is_everywhere && most->samples * 100 < most->judged))
		return g_strdup_printf("%" PRIu64 " sample%s%s", bug->samples,
				       bug->samples == 1 ? "" : "s", where);
	if (is_everywhere && all_alike)
		return g_strconcat("every sample", where, NULL);
	return g_strconcat(all_alike ? "" : "up to ", share, " of samples", where, NULL);
}

char *bug_unwinders_text(const struct bug *bug, const struct results *results)
{
	GString *text = g_string_new(NULL);
	bool all = true;

	for (guint i = 0; i < results->unwinders->len; i++) {
		const struct result_unwinder *unwinder = results_unwinder(results, i);

		if (bug_lies_in(bug, i, NULL))
			g_string_append_printf(text, "%s%s", text->len ? ", " : "", unwinder->name);
		else
			all &= unwinder->subject != bug->subject;
	}
	return g_string_free(g_string_truncate(text, all ? 0 : text->len), FALSE);
}

char *fully_judged_text(const struct results *results, const struct arch *arch, bool with_cases)
{
	struct tally least = results_sum(results, 0, arch, with_cases);

	for (guint u = 1; u < results->unwinders->len; u++) {
		const struct tally sum = results_sum(results, u, arch, with_cases);

		if (sum.samples == least.samples &&
		    sum.evidence[EVIDENCE_COMPLETE] < least.evidence[EVIDENCE_COMPLETE])
			least = sum;
	}
	return least.samples ? report_share(least.evidence[EVIDENCE_COMPLETE], least.samples)
			     : NULL;
}

static void append_item(GString *text, const char *first, const char *second)
{
	g_string_append_printf(text, "%s%s%s", text->len ? ", " : "", first, second);
}

char *undeclared_text(const struct results *results, guint unwinder)
{
	const json_t *declared = results_unwinder(results, unwinder)->declared;
	GString *text = g_string_new(NULL);

	for (size_t a = 0; declared && a < arch_count; a++) {
		const char *regs = json_string_value(
			json_object_get(json_object_get(declared, "left_out"), arches[a]->name));
		g_autofree char *on = g_strconcat(" on ", arches[a]->name, NULL);

		if (!results_sum(results, unwinder, arches[a], true).samples)
			continue;
		if (!json_object_get(json_object_get(declared, "registers"), arches[a]->name))
			append_item(text, arches[a]->name, "");
		else if (regs)
			append_item(text, regs, on);
	}
	for (guint i = 0; declared && i < results->tallies->len; i++) {
		const struct cell *cell = &((struct tally *)results->tallies->pdata[i])->cell;

		if (cell->unwinder == results_unwinder(results, unwinder)->name &&
		    !cell->setting->suite->has_cases && !strstr(text->str, cell->setting->name) &&
		    !json_has_text(json_object_get(declared, "layouts"), cell->setting->name))
			g_string_append_printf(text,
					       strstr(text->str, "layout") ? " %s"
					       : text->len		   ? ", layout %s"
									   : "layout %s",
					       cell->setting->name);
	}
	tables_each (kind, json_object_get(declared, "tables") ? USUAL_TABLES : 0) {
		if (!json_has_text(json_object_get(declared, "tables"), table_formats[kind]->name))
			append_item(text, table_formats[kind]->section, "");
	}
	if (json_is_integer(json_object_get(declared, "stack_bytes")))
		g_string_append_printf(
			text, "%sstacks past %" JSON_INTEGER_FORMAT " bytes", text->len ? ", " : "",
			json_integer_value(json_object_get(declared, "stack_bytes")));
	if (json_is_false(json_object_get(declared, "stop_reasons")))
		append_item(text, "stop reasons", "");
	if (json_is_false(json_object_get(declared, "interrupted")))
		append_item(text, "interrupted frames", "");
	return g_string_free(text, FALSE);
}
