#include <errno.h>

#include "harness/base/outfile.h"
#include "harness/cli/check_options.h"
#include "harness/maintainer/borrowed_pins.h"
#include "harness/maintainer/gate.h"
#include "harness/maintainer/locks.h"
#include "harness/results/document.h"
#include "harness/suites/suite.h"

enum {
	OPT_LIBDW = 0x900,
	OPT_INSTALLED,
	OPT_QUICK,
	OPT_TARGET,
	OPT_PINS,
	OPT_LOCK,
	OPT_REPORTS,
	OPT_LAST,
};

struct gate {
	struct check check;
	unsigned builds;
	GPtrArray *targets; /* struct arch */
	const char *pins, *reports, *last;
	bool installed, quick, lock;
};

static const struct argp_option options[] = {
	{"libdw", OPT_LIBDW, "BUILD", 0,
	 "The prefix that it is installed in, or a name such as src, 0.196 or 0.196:s390x", 0},
	{"installed", OPT_INSTALLED, NULL, 0,
	 "In place of --libdw: every libdw at hand, beside the other unwinders", 0},
	{"quick", OPT_QUICK, NULL, 0, "Fewer layouts and inputs, for the edit-and-test loop", 0},
	{"target", OPT_TARGET, "ARCH", 0, "Only this target's corpus; may be repeated", 0},
	{"pins", OPT_PINS, "DIR", 0, "Hold the build to the fixes that are locked into DIR", 0},
	{"lock", OPT_LOCK, NULL, 0, "If the gate passes, lock the build's fixes into that folder",
	 0},
	{"reports", OPT_REPORTS, "DIR", 0, "Write the report in every format there too", 0},
	{"last", OPT_LAST, "FILE", 0, "Say what changed since the report in FILE, and replace it",
	 0},
	{0},
};

static void add_corpus(struct gate *gate)
{
	GPtrArray *paths = gate->check.session.arguments.paths;

	for (size_t a = arch_count; a-- > 0;) {
		g_autofree char *folder = g_strconcat("corpus/", arches[a]->name, NULL);

		if (!gate->targets->len || g_ptr_array_find(gate->targets, arches[a], NULL))
			g_ptr_array_insert(paths, 0, (char *)corpus_path(g_intern_string(folder)));
	}
}

static void complete(struct gate *gate, const struct argp_state *state)
{
	struct replay_arguments *arguments = &gate->check.session.arguments;
	const struct run_options *run = &gate->check.session.run;
	const bool is_partial = gate->quick || arguments->names_layouts || arguments->has_sample ||
				run->selection.limit || run->is_shard ||
				arguments->replay.stack_bytes != SIZE_MAX ||
				run->settings->len < run->all_settings->len;

	if (gate->installed == (gate->builds > 0))
		usage_error(state, "name the build with --libdw PREFIX, or else give --installed");
	if (gate->lock && (!gate->pins || gate->builds != 1 || is_partial))
		usage_error(state, "--lock needs --pins DIR, one --libdw, and every suite, layout "
				   "and sample");
	if (!arguments->names_layouts)
		arguments->layouts = gate_layouts(gate->quick);
	arguments->names_layouts = true;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct gate *gate = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &gate->check;
		break;
	case OPT_LIBDW:
		for (int entry = 0; entry < LIBDW_ENTRIES; entry++)
			g_ptr_array_add(gate->check.session.arguments.unwinders,
					(char *)libdw_unwinder(entry, arg));
		gate->builds++;
		break;
	case OPT_INSTALLED:
		gate->installed = true;
		break;
	case OPT_QUICK:
		gate->quick = true;
		break;
	case OPT_TARGET:
		if (!arch_by_name(arg))
			usage_error(state, "unknown target '%s'; 'framecheck doctor' lists them",
				    arg);
		g_ptr_array_add(gate->targets, (void *)arch_by_name(arg));
		break;
	case OPT_PINS:
		gate->pins = arg;
		break;
	case OPT_LOCK:
		gate->lock = true;
		break;
	case OPT_REPORTS:
		gate->reports = arg;
		break;
	case OPT_LAST:
		gate->last = arg;
		break;
	case ARGP_KEY_NO_ARGS: /* always, since the paths go to a child; and before its end */
		add_corpus(gate);
		break;
	case ARGP_KEY_END:
		complete(gate, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static bool save_report(const char *path, report_writer *write, const struct results *results,
			const struct report_options *how, struct fc_error *err)
{
	g_autofree char *folder = g_path_get_dirname(path), *text = NULL;
	size_t size = 0;

	if (g_mkdir_with_parents(folder, 0777) != 0)
		return error_set(err, "cannot create %s: %s", folder, g_strerror(errno));
	FILE *out = open_memstream(&text, &size);

	if (out)
		write(out, results, how);
	return out && fclose(out) == 0 ? outfile_save(path, text, size, err)
				       : error_set(err, "no memory for %s", path);
}

static bool save_reports(const struct gate *gate, const struct results *results,
			 struct fc_error *err)
{
	static const struct {
		const char *name;
		report_writer *write;
	} files[] = {{"conformance.txt", report_text},
		     {"conformance.json", report_json},
		     {"conformance.tap", report_tap},
		     {"conformance.xml", report_junit},
		     {"conformance.html", report_html}};

	for (size_t i = 0; gate->reports && i < ARRAY_LEN(files); i++) {
		g_autofree char *path = g_build_filename(gate->reports, files[i].name, NULL);

		if (!save_report(path, files[i].write, results, &gate->check.report.options, err))
			return false;
	}
	return !gate->last ||
	       save_report(gate->last, report_json, results, &gate->check.report.options, err);
}

static struct results *run_gate(struct gate *gate, struct fc_error *err)
{
	struct run_options *run = &gate->check.session.run;
	const bool is_first_lock = gate->lock && !g_file_test(gate->pins, G_FILE_TEST_EXISTS);

	gate_plan(run, gate->quick);
	run->keeps_sample_verdicts =
		gate->last || gate->reports || gate->check.report.write == report_json;
	if (!check_session_open(&gate->check.session, false, err) || !pins_borrow(run, err) ||
	    (gate->pins && !is_first_lock && !locks_apply(gate->pins, run, err)))
		return NULL;
	gate_heed_build_options(run);
	AUTO(results) results = check_session_run(&gate->check.session, err);
	const bool for_merge =
		gate->reports || (run->is_shard && gate->check.report.write == report_json);

	if (!results ||
	    (gate->check.shard.count <= 1 && !results_judged_something(results, false, err)))
		return NULL;
	if ((for_merge || gate->check.report.write == report_html) &&
	    !suites_compare_examples(results, run, err))
		return NULL;
	return !for_merge || check_mark_as_shard(&gate->check, results, err)
		       ? g_steal_pointer(&results)
		       : NULL;
}

/* The whole text report is for a gate that fails, or for -v. */
static void report_if_needed(FILE *out, const struct results *results,
			     const struct report_options *how)
{
	if (!how->verbose && !how->list_gaps && !results_fail(results))
		return;
	report_text(out, results, how);
	fputc('\n', out);
}

static enum exit_status run_and_report(struct gate *gate)
{
	struct fc_error err;
	AUTO(results) results = run_gate(gate, &err);

	if (!results)
		return command_fail(&err);
	/* Another format keeps standard output to itself. */
	FILE *out = gate->check.report.write == report_text ? stdout : stderr;
	g_autofree char *html =
		gate->reports ? g_build_filename(gate->reports, "conformance.html", NULL) : NULL;

	if (gate->check.report.write == report_text)
		gate->check.report.write = report_if_needed;
	const enum exit_status status = report_print(&gate->check.report, results);

	if (gate->last) {
		json_auto_t *now = results_to_json(results, invoked_as);

		gate_compare(out, gate->last, results, now);
	}
	if (!save_reports(gate, results, &err))
		return command_fail(&err);
	gate_summarise(out, &(struct gate_summary){&gate->check.session.run, results, invoked_as,
						   html, gate->quick});
	if (!gate->lock)
		return status;
	if (status != EXIT_CLEAN) {
		fputs("Nothing was locked in.\n", out);
		return status;
	}
	if (!locks_write(gate->pins, &gate->check.session.run, results, &err))
		return command_fail(&err);
	fprintf(out, "%s now holds a build to what this one gets right.\n", gate->pins);
	return EXIT_CLEAN;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &check_argp}, {0}};
	static const struct argp argp = {
		options, parse, "--libdw BUILD [PATH...]",
		"Hold a build of libdw to the known bugs of the nearest release: every entry "
		"point, "
		"suite and layout, on every target's corpus and on any further recordings. A new "
		"fault fails; a fix does not."
		"\vExamples:\n  framecheck gate --libdw /opt/elfutils\n"
		"  framecheck gate --libdw src --quick --pins tests/framecheck\n"
		"  framecheck gate --libdw src --pins tests/framecheck --lock",
		.children = children};
	g_autoptr(GPtrArray) targets = g_ptr_array_new();
	struct gate gate = {.targets = targets};

	check_session_init(&gate.check.session);
	gate.check.session.expect_folder = "corpus/expectations";
	g_ptr_array_set_size(gate.check.session.run.settings, 0);
	suites_choose(gate.check.session.run.settings, "all", &(struct fc_error){""});
	argp_parse(&argp, argc, argv, 0, NULL, &gate);
	const enum exit_status status = run_and_report(&gate);

	check_session_deinit(&gate.check.session);
	return status;
}

const struct command command_gate = {"gate", "hold a build of libdw to its known bugs", 55, run};
