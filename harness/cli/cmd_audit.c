#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "generators/recorder/engines/qemu_features.h"
#include "harness/audit/report.h"
#include "harness/audit/suppressions.h"
#include "harness/base/io.h"
#include "harness/base/text.h"
#include "harness/cli/record_options.h"
#include "harness/format/recordings.h"
#include "harness/report/test_report.h"

enum {
	OPT_FORMAT = 0x200,
	OPT_MODULE,
	OPT_FUNCTION,
	OPT_REGISTERS,
	OPT_REQUIRE_RUN,
	OPT_REQUIRE_PROOF,
	OPT_REQUIRE_JUDGED,
	OPT_REQUIRE_SFRAME,
	OPT_STRICT,
	OPT_SUPPRESSIONS,
};

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_TAP,
	FORMAT_JUNIT,
	FORMAT_COUNT
};

static const struct argp_option options[] = {
	{NULL, 0, NULL, 0, "What to audit (each may be repeated; a PATTERN has * and ?):", 1},
	{"module", OPT_MODULE, "PATTERN", 0, "Only these modules, by file name or path", 0},
	{"function", OPT_FUNCTION, "PATTERN", 0, "Only these functions, which must have CFI", 0},
	{"registers", OPT_REGISTERS, "LIST", 0,
	 "Only these registers: pc,sp suits code that preserves no others, such as Go's", 0},
	{"suppressions", OPT_SUPPRESSIONS, "FILE", 0, "Accept the findings that FILE lists", 0},
	{NULL, 0, NULL, 0, "What else fails the audit:", 2},
	{"strict", OPT_STRICT, NULL, 0, "Any code that ran without CFI", 0},
	{"require-run", OPT_REQUIRE_RUN, "PATTERN", 0,
	 "These functions, unless each of their instructions was checked", 0},
	{"require-proof", OPT_REQUIRE_PROOF, NULL, 0,
	 "A rule that may be right by chance, such as a save slot that only ever held zero", 0},
	{"require-judged", OPT_REQUIRE_JUDGED, NULL, 0,
	 "Selected code that ran only truth-lost, switching or excused, anything that ran "
	 "unrecorded, and a guest that dies",
	 0},
	{"require-sframe", OPT_REQUIRE_SFRAME, NULL, 0, "Code that ran with CFI but without SFrame",
	 0},
	{NULL, 0, NULL, 0, "Output:", 3},
	{"format", OPT_FORMAT, "FORMAT", 0, "text (default), json, tap or junit", 0},
	{"verbose", 'v', NULL, 0, "Show the faulty instructions, and cut no list short", 0},
	{"output", 'o', "FILE.fcr", 0, "Keep the program's recording", 0},
	{0},
};

struct request {
	struct audit_options audit;
	struct record_options record;
	GPtrArray *paths, *suppression_files;
	enum format format;
	bool verbose;
};

static void add_registers(struct argp_state *state, GPtrArray *registers, const char *list)
{
	g_auto(GStrv) names = text_split_list(list);

	if (!*names)
		usage_error(state, "--registers takes names, such as pc,sp");
	for (char **name = names; *name; name++)
		g_ptr_array_add(registers, g_strdup(*name));
}

static bool has_record_options(const struct record_options *record)
{
	return record->output || record->engine || record->settings.every || record->sysroot ||
	       record->qemu || record->cpu || record->environment->len || record->max_seconds ||
	       record->settings.max_instructions || record->canaries || record->max_call_steps ||
	       record->max_idle_calls;
}

static enum format format_named(const char *name, const struct argp_state *state)
{
	static const char *const names[FORMAT_COUNT] = {"text", "json", "tap", "junit"};
	const int format = text_find_name(names, FORMAT_COUNT, name);

	if (format < 0)
		usage_error(state, "--format takes text, json, tap or junit, not '%s'", name);
	return (enum format)format;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->record;
		break;
	case OPT_MODULE:
		g_ptr_array_add(request->audit.scope.modules, arg);
		break;
	case OPT_FUNCTION:
		g_ptr_array_add(request->audit.scope.functions, arg);
		break;
	case OPT_REQUIRE_RUN:
		g_ptr_array_add(request->audit.scope.required, arg);
		break;
	case OPT_REGISTERS:
		add_registers(state, request->audit.registers, arg);
		break;
	case OPT_SUPPRESSIONS:
		g_ptr_array_add(request->suppression_files, arg);
		break;
	case OPT_STRICT:
		request->audit.strict = true;
		break;
	case OPT_REQUIRE_PROOF:
		request->audit.require_proof = true;
		break;
	case OPT_REQUIRE_JUDGED:
		request->audit.require_judged = true;
		break;
	case OPT_REQUIRE_SFRAME:
		request->audit.require_sframe = true;
		break;
	case OPT_FORMAT:
		request->format = format_named(arg, state);
		break;
	case 'v':
		request->verbose = true;
		break;
	case 'o':
		request->record.output = arg;
		break;
	case ARGP_KEY_ARG:
		if (!state->quoted || state->next <= state->quoted) {
			g_ptr_array_add(request->paths, (char *)corpus_path(arg));
			break;
		}
		request->record.argv = (const char *const *)state->argv + state->next - 1;
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		if (!request->record.argv && !request->paths->len)
			usage_error(state, "name recordings, or a program: -- PROGRAM [ARG...]");
		if (!request->record.argv && has_record_options(&request->record))
			usage_error(state,
				    "options for recording need a program: -- PROGRAM [ARG...]");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static bool is_program(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	g_autofree char *in_path = fd < 0 ? g_find_program_in_path(path) : NULL;
	char start[SELFMAG];

	return in_path ||
	       (pread(fd, start, SELFMAG, 0) == SELFMAG && !memcmp(start, ELFMAG, SELFMAG));
}

static bool add_recordings(struct audit *audit, const GPtrArray *paths, struct fc_error *err)
{
	g_autoptr(GPtrArray) recordings = recordings_create();

	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];

		if (is_program(path))
			return error_set(err, "%s is a program, not a recording; put -- before it",
					 path);
	}
	if (!recordings_add(recordings, paths, false, err))
		return false;
	for (guint i = 0; i < recordings->len; i++) {
		const struct recording *recording = recordings->pdata[i];

		if (!audit_add(audit, recording->path, true, err))
			return false;
	}
	return true;
}

static bool record_and_add(struct audit *audit, const struct record_options *record, bool kept,
			   struct fc_error *err)
{
	struct record_result result;

	if (!record_program(record, &result, err))
		return false;
	record_result_report(record, &result);
	return audit_add(audit, record->output, kept, err);
}

static bool add_program(struct audit *audit, struct record_options record, struct fc_error *err)
{
	g_autofree char *lacked = qemu_lacked_features(&record);

	if (lacked)
		g_ptr_array_add(
			record.notes,
			(char *)audit_keep(audit, g_strconcat("lacked_features=", lacked, NULL)));
	record.scope = (struct record_scope){.modules = audit->options->scope.modules,
					     .functions = audit->options->scope.functions,
					     .required = audit->options->scope.required};
	record.guest_output_to_stderr = true;
	record.settings.resample_paths = record.settings.every == EVERY_NEW;
	if (record.output)
		return record_and_add(audit, &record, true, err);
	g_autofree char *name = g_build_filename(g_get_tmp_dir(), "framecheck-XXXXXX.fcr", NULL);
	AUTO_CLOSE int fd = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0600);

	/* A file without a name is gone however we end. */
	if (fd < 0 || unlink(name) != 0)
		return error_set(err, "%s: %s; set TMPDIR, or keep the recording with -o",
				 g_get_tmp_dir(), g_strerror(errno));
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	record.output = path;
	return record_and_add(audit, &record, false, err);
}

static enum exit_status serve(struct request *request)
{
	struct fc_error err;

	for (guint i = 0; i < request->suppression_files->len; i++) {
		if (!suppressions_read(request->audit.suppressions,
				       request->suppression_files->pdata[i], &err))
			return command_fail(&err);
	}
	AUTO(audit) audit = audit_create(&request->audit);

	if (!add_recordings(audit, request->paths, &err) ||
	    (request->record.argv && !add_program(audit, request->record, &err)) ||
	    !audit_finish(audit, &err))
		return command_fail(&err);
	g_autoptr(GArray) records =
		request->format >= FORMAT_TAP ? audit_test_records(audit) : NULL;

	if (request->format == FORMAT_TEXT)
		audit_print_text(stdout, audit, request->verbose);
	else if (request->format == FORMAT_JSON)
		audit_print_json(stdout, audit);
	else if (request->format == FORMAT_TAP)
		test_records_print_tap(stdout, records);
	else
		test_records_print_junit(stdout, records);
	if (audit_obstacle(audit)) {
		fflush(stdout);
		error_format(&err, "%s", audit_obstacle(audit));
		return command_fail(&err);
	}
	return audit_fails(audit) ? EXIT_FINDINGS : EXIT_CLEAN;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {
		{.argp = &record_options_argp, .header = "Running the program:", .group = 4}, {0}};
	static const struct argp argp = {
		options, parse, "-- PROGRAM [ARG...]\nFILE.fcr...",
		"Check a program's own CFI at every instruction that it runs."
		"\vExamples:\n  framecheck audit -- ./program input\n"
		"  framecheck audit --function 'aes_*' --require-run 'aes_*' -- ./tests\n"
		"  framecheck audit --module libfoo.so.1 short.fcr long.fcr",
		.children = children};
	struct request request = {.paths = g_ptr_array_new(),
				  .suppression_files = g_ptr_array_new()};

	audit_options_init(&request.audit);
	record_options_init(&request.record);
	request.record.follow = true;
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &request);
	const enum exit_status status = serve(&request);

	record_options_deinit(&request.record);
	audit_options_deinit(&request.audit);
	g_ptr_array_unref(request.paths);
	g_ptr_array_unref(request.suppression_files);
	return status;
}

const struct command command_audit = {
	"audit", "check a program's own CFI at every instruction that it runs", 35, run};
