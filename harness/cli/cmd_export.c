#include <errno.h>

#include "harness/base/text.h"
#include "harness/cli/command.h"
#include "harness/export/core.h"
#include "harness/export/perf_data.h"
#include "harness/report/sample_view.h"
#include "harness/vectors/vectors.h"

enum {
	OPT_FORMAT = 0x200,
	OPT_SAMPLE,
	OPT_STACK_BYTES,
	OPT_LAYOUT,
	OPT_TABLES,
};

struct export
{
	GPtrArray *paths;
	const char *folder, *format;
	const char *vector_option; /* one that was given, and is for vectors alone */
	struct vector_options vectors;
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
	 "core (default with --sample), perf (default without) or vectors", 0},
	{"output", 'o', "DIR", 0, "The folder to write into", 0},
	{"sample", OPT_SAMPLE, "N", 0, "Only this sample; they are numbered from 0", 0},
	{"stack-bytes", OPT_STACK_BYTES, "N", 0,
	 "At most N bytes of each stack (default: 65000 for perf, all for vectors)", 0},
	{"layout", OPT_LAYOUT, "NAME", 0,
	 "For vectors: the registers, as full (default), perf, minimal, shuffled or sparse", 0},
	{"tables", OPT_TABLES, "LIST", 0,
	 "For vectors: the tables that decide what is owed (default eh_frame,debug_frame,exidx)",
	 0},
	{0},
};

static bool is_core(const struct export *export)
{
	return export->format ? g_str_equal(export->format, "core") : export->has_sample;
}

static bool is_vectors(const struct export *export)
{
	return g_strcmp0(export->format, "vectors") == 0;
}

static void parse_tables(struct argp_state *state, const char *list, table_order *tables)
{
	g_auto(GStrv) names = text_split_list(list);

	*tables = 0;
	for (char **name = names; *name; name++) {
		if (!tables_add(tables, *name))
			usage_error(state,
				    "'%s' is no table, or is named twice; use eh_frame, "
				    "debug_frame, exidx or sframe",
				    *name);
	}
	if (!*tables)
		usage_error(state, "--tables names no table");
}

static void check_options(struct argp_state *state, const struct export *export)
{
	if (!export->paths->len || !export->folder || !*export->folder)
		usage_error(state, "name a recording, and a folder with -o");
	if (is_vectors(export))
		return;
	if (export->paths->len > 1)
		usage_error(state, "name only one recording");
	if (export->vector_option)
		usage_error(state, "%s is for --format vectors", export->vector_option);
	if (is_core(export) && !export->has_sample)
		usage_error(state, "a core file holds one sample, so it needs --sample");
	if (is_core(export) && export->stack_bytes)
		usage_error(state, "--stack-bytes is for --format perf and vectors");
	if (export->stack_bytes > PERF_MAX_STACK_BYTES)
		usage_error(state, "--stack-bytes may be at most %d for perf",
			    PERF_MAX_STACK_BYTES);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct export *export = state->input;

	switch (key) {
	case OPT_FORMAT:
		if (!g_str_equal(arg, "core") && !g_str_equal(arg, "perf") &&
		    !g_str_equal(arg, "vectors"))
			usage_error(state, "unknown format '%s'; use core, perf or vectors", arg);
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
			(size_t)option_number(state, "--stack-bytes", arg, 1, INT32_MAX);
		break;
	case OPT_LAYOUT:
		export->vector_option = "--layout";
		export->vectors.layout = text_find_name(layout_names, LAYOUT_COUNT, arg);
		if (export->vectors.layout >= LAYOUT_COUNT)
			usage_error(
				state,
				"unknown layout '%s'; use full, perf, minimal, shuffled or sparse",
				arg);
		break;
	case OPT_TABLES:
		export->vector_option = "--tables";
		parse_tables(state, arg, &export->vectors.tables);
		break;
	case ARGP_KEY_ARG:
		g_ptr_array_add(export->paths, (char *)corpus_path(arg));
		break;
	case ARGP_KEY_END:
		check_options(state, export);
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

static bool make_empty_folder(const char *path, struct fc_error *err)
{
	if (g_mkdir_with_parents(path, 0777) != 0)
		return error_set(err, "cannot make %s: %s; name another folder", path,
				 g_strerror(errno));
	/* Another export's files would be left pointing at this one's modules. */
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	if (folder && g_dir_read_name(folder))
		return error_set(err, "%s is not empty; name a new folder", path);
	return true;
}

static bool export_vectors(struct export *export, struct fc_error *err)
{
	g_autoptr(GPtrArray) recordings = recordings_create();

	if (!recordings_add(recordings, export->paths, false, err))
		return false;
	if (export->has_sample && recordings->len > 1)
		return error_set(err, "--sample is for one recording; name only one");
	for (guint i = 0; i < recordings->len; i++) {
		const struct recording *recording = recordings->pdata[i];

		if (!layout_exists_on(export->vectors.layout, recording->arch))
			return error_set(err,
					 "perf samples no registers on %s; leave out %s, or choose "
					 "another layout",
					 recording->arch->name, recording->path);
		if (recording->probes && !export->has_sample &&
		    (export->stack_bytes || export->vectors.tables))
			return error_set(err,
					 "the probes of %s choose their own tables and stack; "
					 "leave out --tables and --stack-bytes",
					 recording->path);
	}
	export->vectors.stack_bytes = export->stack_bytes ?: SIZE_MAX;
	export->vectors.sample = export->has_sample ? &export->sample : NULL;
	return make_empty_folder(export->folder, err) &&
	       vectors_export(export->folder, recordings, &export->vectors, err);
}

static bool export_recording(struct export *export, struct fc_error *err)
{
	AUTO(reader) reader = export->reader = reader_open(export->paths->pdata[0], err);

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
	return make_empty_folder(export->folder, err) && write_files(export, chosen, err);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp argp = {
		options, parse, "-o DIR FILE.fcr\n--format=vectors -o DIR PATH...",
		"Write a sample as a core file, a recording as perf.data, or recordings and probes "
		"as test vectors, with the ELF files and the truth as JSON."
		"\vExamples:\n  framecheck export --sample 7 -o out run.fcr && gdb-multiarch -x "
		"out/core.gdb\n"
		"  framecheck export -o profile run.fcr && perf script -i profile/perf.data\n"
		"  framecheck export --format vectors -o vectors corpus/probes"};
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	struct export export = {.paths = paths};
	struct fc_error err;

	argp_parse(&argp, argc, argv, 0, NULL, &export);
	return (is_vectors(&export) ? export_vectors : export_recording)(&export, &err)
		       ? EXIT_CLEAN
		       : command_fail(&err);
}

const struct command command_export = {"export", "write a core file, perf.data or test vectors", 70,
				       run};
