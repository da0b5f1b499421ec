#include <errno.h>

#include "harness/cli/command.h"
#include "harness/export/core.h"
#include "harness/export/perf_data.h"
#include "harness/report/sample_view.h"

enum {
	OPT_FORMAT = 0x200,
	OPT_SAMPLE,
	OPT_STACK_BYTES
};

struct export
{
	const char *recording, *folder, *format;
	bool has_sample;
	uint64_t sample;
	size_t stack_bytes;
	struct reader *reader;
	const struct arch *arch;
	struct saved_modules saved;
	struct outfile truth;
};

static const struct argp_option options[] = {
	{"format", OPT_FORMAT, "FORMAT", 0,
	 "core (default with --sample) or perf (default without)", 0},
	{"output", 'o', "DIR", 0, "The folder to write into", 0},
	{"sample", OPT_SAMPLE, "N", 0, "Only this sample; they are numbered from 0", 0},
	{"stack-bytes", OPT_STACK_BYTES, "N", 0,
	 "For perf: at most N bytes of each stack (default 65000)", 0},
	{0},
};

static bool is_core(const struct export *export)
{
	return export->format ? g_str_equal(export->format, "core") : export->has_sample;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct export *export = state->input;

	switch (key) {
	case OPT_FORMAT:
		if (!g_str_equal(arg, "core") && !g_str_equal(arg, "perf"))
			usage_error(state, "unknown format '%s'; use core or perf", arg);
		export->format = arg;
		break;
	case 'o':
		export->folder = arg;
		break;
	case OPT_SAMPLE:
		export->has_sample = true;
		export->sample = option_number(state, "--sample", arg, 0, UINT64_MAX);
		break;
	case OPT_STACK_BYTES:
		export->stack_bytes =
			(size_t)option_number(state, "--stack-bytes", arg, 1, PERF_MAX_STACK_BYTES);
		break;
	case ARGP_KEY_ARG:
		if (export->recording)
			usage_error(state, "name only one recording");
		export->recording = corpus_path(arg);
		break;
	case ARGP_KEY_END:
		if (!export->recording || !export->folder || !*export->folder)
			usage_error(state, "name a recording, and a folder with -o");
		if (is_core(export) && !export->has_sample)
			usage_error(state, "a core file holds one sample, so it needs --sample");
		if (is_core(export) && export->stack_bytes)
			usage_error(state, "--stack-bytes is for --format perf");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static bool add_truth(struct export *export, const struct sample *sample, struct fc_error *err)
{
	json_auto_t *object =
		sample_json(sample, export->arch, reader_thread_name(export->reader, sample->tid));
	g_autofree char *text = json_dumps(object, JSON_COMPACT);

	return outfile_write(&export->truth, text, strlen(text), err) &&
	       outfile_write(&export->truth, "\n", 1, err);
}

static bool write_core(struct export *export, const struct sample *sample, struct fc_error *err)
{
	return core_export(sample, export->arch, reader_summary(export->reader)->signature_mask,
			   &export->saved, err) &&
	       add_truth(export, sample, err);
}

static bool add_to_perf(struct export *export, struct perf_data *data, const struct sample *sample,
			struct fc_error *err)
{
	return perf_data_add(data, sample, reader_thread_name(export->reader, sample->tid), err) &&
	       add_truth(export, sample, err);
}

/* CHOSEN is NULL for the whole recording. */
static bool write_perf(struct export *export, const struct sample *chosen, struct fc_error *err)
{
	AUTO(perf_data)
	data = perf_data_create(export->arch, &export->saved,
				export->stack_bytes ? export->stack_bytes : SIZE_MAX, err);

	if (!data || (chosen && !add_to_perf(export, data, chosen, err)))
		return false;
	for (bool more = !chosen; more;) {
		AUTO(sample) sample = NULL;

		if (!reader_next(export->reader, &sample, err) ||
		    (sample && !add_to_perf(export, data, sample, err)))
			return false;
		more = sample;
	}
	return perf_data_finish(data, err);
}

static bool write_files(struct export *export, const struct sample *chosen, struct fc_error *err)
{
	g_autofree char *truth = g_build_filename(
		export->folder, is_core(export) ? "core.json" : "perf.jsonl", NULL);

	saved_modules_init(&export->saved, export->folder);
	const bool written = outfile_open(&export->truth, truth, err) &&
			     (chosen && is_core(export) ? write_core(export, chosen, err)
							: write_perf(export, chosen, err)) &&
			     outfile_commit(&export->truth, err);

	outfile_close(&export->truth);
	saved_modules_deinit(&export->saved);
	return written;
}

static bool export_recording(struct export *export, struct fc_error *err)
{
	AUTO(reader) reader = export->reader = reader_open(export->recording, err);

	if (!reader)
		return false;
	export->arch = reader_summary(reader)->arch;
	if (!is_core(export) && !layout_exists_on(LAYOUT_PERF, export->arch))
		return error_set(
			err, "perf samples no registers on %s; export a core file with --sample",
			export->arch->name);
	AUTO(sample) chosen = export->has_sample ? reader_seek(reader, export->sample, err) : NULL;

	if (export->has_sample && !chosen)
		return false;
	if (g_mkdir_with_parents(export->folder, 0777) != 0)
		return error_set(err, "cannot make %s: %s; name another folder", export->folder,
				 g_strerror(errno));
	/* Another export's files would be left pointing at this one's modules. */
	g_autoptr(GDir) folder = g_dir_open(export->folder, 0, NULL);

	if (folder && g_dir_read_name(folder))
		return error_set(err, "%s is not empty; name a new folder", export->folder);
	return write_files(export, chosen, err);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp argp = {
		options, parse, "-o DIR FILE.fcr",
		"Write a sample as a core file, or a recording as perf.data, with its ELF files "
		"and "
		"the truth as JSON."
		"\vExamples:\n  framecheck export --sample 7 -o out run.fcr && gdb-multiarch -x "
		"out/core.gdb\n"
		"  framecheck export -o profile run.fcr && perf script -i profile/perf.data"};
	struct export export = {0};
	struct fc_error err;

	argp_parse(&argp, argc, argv, 0, NULL, &export);
	return export_recording(&export, &err) ? EXIT_CLEAN : command_fail(&err);
}

const struct command command_export = {"export", "write a core file or perf.data, with the truth",
				       70, run};
