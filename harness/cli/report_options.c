#include "harness/cli/report_options.h"

#include "harness/known/gaps.h"
#include "harness/results/baseline.h"
#include "harness/results/document.h"
#include "harness/suites/suite.h"

enum {
	OPT_FORMAT = 0x400,
	OPT_CFI_GAPS,
	OPT_KNOWN_GAPS,
	OPT_TESTS,
	OPT_BASELINE,
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct report_arguments *arguments = state->input;
	struct fc_error err;

	if (key == ARGP_KEY_INIT) {
		*arguments = (struct report_arguments){.write = report_text,
						       .options.program = invoked_as};
	} else if (key == OPT_FORMAT) {
		arguments->write = report_writer_named(arg, &err);
		if (!arguments->write)
			usage_error(state, "%s", err.message);
	} else if (key == 'v') {
		arguments->options.verbose = true;
	} else if (key == OPT_TESTS) {
		arguments->options.by_requirement = g_ascii_strcasecmp(arg, "requirements") == 0;
		if (!arguments->options.by_requirement && g_ascii_strcasecmp(arg, "settings") != 0)
			usage_error(state,
				    "unknown kind of tests '%s'; use settings or requirements",
				    arg);
	} else if (key == OPT_BASELINE) {
		results_destroy(arguments->baseline);
		arguments->baseline = results_create(suites_settings());
		json_auto_t *document = results_load(arguments->baseline, arg, &err);

		if (!document)
			usage_error(state, "%s", err.message);
	} else if (key == OPT_CFI_GAPS) {
		arguments->options.list_gaps = true;
	} else if (key == OPT_KNOWN_GAPS) {
		arguments->known_gaps = arguments->known_gaps ?: known_create();
		if (!known_gaps_read(arguments->known_gaps, corpus_path(arg), &err))
			usage_error(state, "%s", err.message);
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_option options[] = {
	{"baseline", OPT_BASELINE, "OLD.json", 0,
	 "Fail on any sample or probe that got worse since this output of --format json, and "
	 "without --expect on nothing else",
	 0},
	{"cfi-gaps", OPT_CFI_GAPS, NULL, 0, "List the functions whose own CFI is wrong or missing",
	 0},
	{"known-gaps", OPT_KNOWN_GAPS, "FILE", 0, "Fail on bad CFI that FILE does not list", 0},
	{"verbose", 'v', NULL, 0,
	 "In the text report: each bug's reason, every finding, and the evidence", 0},
	{"tests", OPT_TESTS, "KIND", 0,
	 "What TAP and JUnit have a test for: settings (default), which are layouts and cases, or "
	 "requirements",
	 0},
	{"format", OPT_FORMAT, "FORMAT", 0, "text (default), json, tap, junit or html", 0},
	{0},
};

const struct argp report_options_argp = {.options = options, .parser = parse};
const struct argp format_option_argp = {.options = options + ARRAY_LEN(options) - 2,
					.parser = parse};

enum exit_status report_print(struct report_arguments *arguments, struct results *results)
{
	AUTO(results) baseline = g_steal_pointer(&arguments->baseline);
	struct fc_error err;

	if (arguments->known_gaps)
		known_gaps_apply(arguments->known_gaps, results);
	g_clear_pointer(&arguments->known_gaps, g_ptr_array_unref);
	if (baseline && !baseline_apply(results, baseline, &err))
		return command_fail(&err);
	results_charge(results);
	arguments->write(stdout, results, &arguments->options);
	return results_fail(results) ? EXIT_FINDINGS : EXIT_CLEAN;
}
