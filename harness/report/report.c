#include "harness/report/report.h"

#include <inttypes.h>

#include "harness/base/text.h"
#include "harness/known/reglist.h"
#include "harness/results/document.h"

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
		return "STALE";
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
