#include <errno.h>

#include "harness/base/outfile.h"
#include "harness/cli/replay_options.h"
#include "harness/report/sample_view.h"

enum {
	OPT_JSON = 0x200,
	OPT_FUNCTION,
	OPT_INPUT,
	OPT_MODULES
};

struct show {
	struct replay_arguments arguments;
	bool json, input;
	const char *function, *modules_folder;
	struct presentation how;
	GHashTable *saved; /* from a module to the path it was saved at */
};

static const struct argp_option options[] = {
	{"json", OPT_JSON, NULL, 0, "One JSON object a line", 0},
	{"function", OPT_FUNCTION, "NAME", 0, "Only samples taken in this function", 0},
	{"input", OPT_INPUT, NULL, 0, "With --json: add what an unwinder is given", 0},
	{"modules", OPT_MODULES, "DIR", 0, "With --input: save the samples' ELF files here", 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct show *show = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &show->arguments;
		break;
	case OPT_JSON:
		show->json = true;
		break;
	case OPT_FUNCTION:
		show->function = arg;
		break;
	case OPT_INPUT:
		show->input = true;
		break;
	case OPT_MODULES:
		show->modules_folder = arg;
		break;
	case ARGP_KEY_END:
		replay_arguments_need_single(&show->arguments, state);
		if ((show->input && !show->json) || (show->modules_folder && !show->input))
			usage_error(state, "--input needs --json, and --modules needs both");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* Returns its path, or NULL. The number keeps two modules of one name apart. */
static const char *save_module(struct show *show, struct module *module, struct fc_error *err)
{
	char *path = g_hash_table_lookup(show->saved, module);

	if (path)
		return path;
	path = g_strdup_printf("%s/%u-%s", show->modules_folder, g_hash_table_size(show->saved),
			       module_base_name(module));
	g_hash_table_insert(show->saved, module, path);
	g_mkdir_with_parents(show->modules_folder, 0777);
	return outfile_save(path, module->image->bytes, module->image->size, err) ? path : NULL;
}

static bool add_input(struct show *show, json_t *object, const struct sample *sample,
		      struct fc_error *err)
{
	struct input input;

	input_build(&input, sample, &show->how);
	json_t *described = input_json(&input, sample);

	json_object_set_new(object, "input", described);
	for (size_t i = 0; show->modules_folder && i < sample->space->count; i++) {
		struct module *module = sample->space->mappings[i].module;
		const char *path = module ? save_module(show, module, err) : NULL;

		if (module && !path)
			return false;
		json_object_set_new(json_array_get(json_object_get(described, "mappings"), i),
				    "file", json_text(path));
	}
	return true;
}

static bool show_sample(struct show *show, const struct reader *reader, const struct sample *sample,
			struct fc_error *err)
{
	const char *thread_name = reader_thread_name(reader, sample->tid);

	if (show->function &&
	    g_strcmp0(space_function(sample->space, sample->sampled.regs.value[REG_PC], NULL),
		      show->function) != 0)
		return true;
	if (show->json) {
		json_auto_t *object = sample_json(sample, show->how.arch, thread_name);

		if (show->input && !add_input(show, object, sample, err))
			return false;
		json_print_line(stdout, json_incref(object));
	} else if (show->function || show->arguments.has_sample) {
		print_sample_frames(stdout, sample, show->how.arch, thread_name);
	} else {
		print_sample_line(stdout, sample);
	}
	return true;
}

static bool show_recording(struct show *show, struct fc_error *err)
{
	AUTO(reader) reader = reader_open(show->arguments.paths->pdata[0], err);

	if (!reader || !replay_arguments_presentation(&show->arguments, reader_summary(reader),
						      &show->how, err))
		return false;
	if (show->arguments.has_sample) {
		AUTO(sample) sample = reader_seek(reader, show->arguments.sample, err);

		return sample && show_sample(show, reader, sample, err);
	}
	if (!show->json)
		print_summary(stdout, reader_summary(reader));
	while (!ferror(stdout)) {
		AUTO(sample) sample = NULL;

		if (!reader_next(reader, &sample, err) ||
		    (sample && !show_sample(show, reader, sample, err)))
			return false;
		if (!sample)
			break;
	}
	return true;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &input_options_argp}, {0}};
	static const struct argp argp = {
		options, parse, "FILE.fcr",
		"Print a recording's samples with their true frames."
		"\vExamples:\n  framecheck show --function main run.fcr\n  framecheck show --json "
		"--input --layout perf --sample 7 run.fcr",
		.children = children};
	struct show show = {.saved = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
	struct fc_error err;

	replay_arguments_init(&show.arguments);
	argp_parse(&argp, argc, argv, 0, NULL, &show);
	bool shown = show_recording(&show, &err);

	g_hash_table_unref(show.saved);
	replay_arguments_deinit(&show.arguments);
	return shown ? EXIT_CLEAN : command_fail(&err);
}

const struct command command_show = {"show", "print a recording's samples", 20, run};
