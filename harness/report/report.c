#include "harness/report/report.h"

#include <inttypes.h>

#include "harness/base/text.h"
#include "harness/report/results_json.h"

void report_full_json(FILE *out, const struct results *results,
		      const struct report_options *options)
{
	json_t *document = results_json(results, options);

	if (options->sample_verdicts)
		json_object_set(document, "sample_verdicts", options->sample_verdicts);
	if (options->shard)
		json_object_set(document, "shard", options->shard);
	json_print_document(out, document);
}

static const struct {
	const char *name;
	report_writer *write;
} formats[] = {
	{"text", report_text},	 {"json", report_full_json}, {"tap", report_tap},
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

char *report_example_command(const struct results *results, const struct finding *finding,
			     const struct report_options *options)
{
	if (!finding->example.recording)
		return NULL;
	GString *command = g_string_new(NULL);

	text_append_word(command, options->program);
	g_string_append(command, " explain --unwinder");
	text_append_word(command, results_unwinder(results, finding->cell.unwinder)->argument);
	if (finding->cell.test)
		g_string_append_printf(command, " --case %s", finding->cell.test->name);
	else if (finding->cell.layout != LAYOUT_FULL)
		g_string_append_printf(command, " --layout %s", layout_names[finding->cell.layout]);
	for (guint i = 0; i < results->replay_arguments->len; i++)
		text_append_word(command, results->replay_arguments->pdata[i]);
	if (finding_register_name(finding))
		g_string_append_printf(command, " --register %s", finding_register_name(finding));
	g_string_append_printf(command, " --sample %" PRIu64 "%s", finding->example.sample,
			       *finding->example.recording == '-' ? " --" : "");
	text_append_word(command, finding->example.recording);
	return g_string_free(command, FALSE);
}

char *report_share(uint64_t part, uint64_t whole)
{
	if (part == 0 || part == whole)
		return g_strdup(part ? "100%" : "0%");
	const unsigned permille = (unsigned)CLAMP(part * 1000 / whole, 1, 999);

	return g_strdup_printf("%u.%u%%", permille / 10, permille % 10);
}

const char *finding_register_name(const struct finding *finding)
{
	if (!verdict_names_register(finding->verdict))
		return NULL;
	return finding->reg == REG_PC	? "pc"
	       : finding->reg == REG_SP ? "sp"
					: finding->cell.arch->regs[finding->reg].name;
}
