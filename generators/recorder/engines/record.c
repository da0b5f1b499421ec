#include "generators/recorder/engines/record.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "generators/recorder/engines/engine.h"

/* Best first. The native engine runs only when it is asked for. */
static const struct engine *const engines[] = {&plugin_engine, &stub_engine};

const struct engine *engine_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(engines); i++) {
		if (strcmp(engines[i]->name, name) == 0)
			return engines[i];
	}
	return strcmp(native_engine.name, name) == 0 ? &native_engine : NULL;
}

const struct engine *engine_for(const struct arch *arch, char **tool, struct fc_error *why)
{
	for (size_t i = 0; i < ARRAY_LEN(engines); i++) {
		if (engines[i]->examine(arch, tool, why))
			return engines[i];
		g_clear_pointer(tool, g_free);
	}
	return NULL;
}

/* The first string of .comment, which is where compilers leave their name. */
static const char *compiler_of(Elf *elf)
{
	size_t names;
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL;
	     elf_getshdrstrndx(elf, &names) == 0 && (scn = elf_nextscn(elf, scn));) {
		const char *name =
			gelf_getshdr(scn, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
		Elf_Data *data =
			name && strcmp(name, ".comment") == 0 ? elf_getdata(scn, NULL) : NULL;

		if (data && data->d_buf) {
			struct cursor c = cursor_over(data->d_buf, data->d_size, false);
			const char *first = cursor_string(&c);

			return *first ? first : cursor_string(&c);
		}
	}
	return NULL;
}

static void describe_patterns(struct writer *writer, const char *key, const GPtrArray *patterns)
{
	for (guint i = 0; patterns && i < patterns->len; i++)
		writer_property(writer, key, patterns->pdata[i]);
}

static void describe_origin(const struct engine_run *run, const char *tool,
			    const struct record_result *result)
{
	const struct launch *launch = run->launch;
	struct writer *writer = run->writer;
	const struct record_options *options = launch->options;
	g_autofree char *program = g_path_get_basename(launch->program);
	g_autofree char *every = options->settings.every == EVERY_NEW
					 ? g_strdup("new")
					 : g_strdup_printf("%" PRIu64, options->settings.every);

	writer_property(writer, "label", options->label);
	writer_property(writer, "program", program);
	writer_property(writer, "compiler", compiler_of(launch->image->elf));
	writer_property(writer, result->engine->tool_property, tool);
	writer_property(writer, "cpu", options->cpu);
	writer_property(writer, "engine", result->engine->name);
	writer_property(writer, "every", every);
	writer_property(writer, "resample", options->settings.resample_paths ? "yes" : NULL);
	writer_property(writer, "canaries", options->canaries ? "yes" : NULL);
	if (result->engine == &native_engine) {
		describe_patterns(writer, "only_module", options->scope.modules);
		describe_patterns(writer, "only_function", options->scope.functions);
	}
	writer_property(writer, "ending", result->ending);
	writer_property(writer, "unrecorded", result->unrecorded);
	for (guint i = 0; options->notes && i < options->notes->len; i++) {
		g_auto(GStrv) note = g_strsplit(options->notes->pdata[i], "=", 2);

		writer_property(writer, note[0], note[1]);
	}
}

static bool check_options(const struct record_options *options, struct fc_error *err)
{
	const bool is_native = options->engine == &native_engine;

	if (is_native && (options->sysroot || options->qemu || options->cpu))
		return error_set(err, "--sysroot, --qemu and --cpu are QEMU's; leave them out with "
				      "--engine native");
	if ((options->max_call_steps || options->max_idle_calls) &&
	    (!is_native || record_scope_is_empty(&options->scope)))
		return error_set(err,
				 "--max-call-steps and --max-idle-calls limit the calls of chosen "
				 "code; add --engine native, and --function or --module");
	return !options->canaries || (options->scope.functions && options->scope.functions->len) ||
	       error_set(err, "--canaries needs to know which functions get them; add --function");
}

static enum engine_outcome try_engine(const struct engine *engine, struct engine_run *run,
				      struct record_result *result, struct fc_error *err)
{
	result->engine = engine;
	if (engine != &plugin_engine || !run->launch->options->canaries)
		return engine->run(run, err);
	error_format(err, "the plugin cannot set registers, as --canaries does");
	return ENGINE_UNAVAILABLE;
}

static bool run_engine(struct engine_run *run, struct record_result *result, struct fc_error *err)
{
	const struct engine *wanted = run->launch->options->engine;
	enum engine_outcome outcome = try_engine(wanted ?: engines[0], run, result, err);

	for (size_t i = 1; outcome == ENGINE_UNAVAILABLE && i < ARRAY_LEN(engines); i++) {
		result->fallback = *err;
		if (wanted)
			return error_set(err, "%s; use --engine %s", result->fallback.message,
					 engines[wanted == engines[0]]->name);
		outcome = try_engine(engines[i], run, result, err);
	}
	return outcome == ENGINE_DONE;
}

static bool is_same_file(const char *left, const char *right)
{
	struct stat a, b;

	return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

char *engine_run_ending(const struct engine_run *run)
{
	const struct record_options *options = run->launch->options;

	if (writer_limit(run->writer))
		return g_strdup_printf("was stopped at the format's limit of %s",
				       writer_limit(run->writer));
	if (run->counts->out_of_instructions)
		return g_strdup_printf("was stopped at the limit of %" PRIu64 " instructions",
				       options->settings.max_instructions);
	if (run->counts->out_of_time)
		return g_strdup_printf("was stopped at the limit of %g seconds",
				       options->max_seconds);
	return child_describe_status(run->process.status);
}

static void add_count(GString *text, unsigned count, const char *one, const char *many)
{
	if (count)
		g_string_append_printf(text, "%s%u %s", text->len ? " and " : "", count,
				       count == 1 ? one : many);
}

static void describe_unrecorded(const struct engine_run *run, struct record_result *result)
{
	const struct tree_counts *tree = &result->tree;
	g_autoptr(GString) text = g_string_new(NULL);

	add_count(text, result->counts.forks, "child process", "child processes");
	add_count(text, tree->missed_execs, "program started by exec", "programs started by exec");
	if (*tree->missed_program)
		g_string_append_printf(text, " (%s%s)", tree->missed_program,
				       tree->missed_execs > 1 ? ", ..." : "");
	add_count(text, tree->left_running, "process that outlived the recording",
		  "processes that outlived the recording");
	if (writer_limit(run->writer))
		g_string_append_printf(text, "%swhatever came past the format's limit of %s",
				       text->len ? " and " : "", writer_limit(run->writer));
	if (text->len)
		g_snprintf(result->unrecorded, sizeof(result->unrecorded), "%s ran unrecorded",
			   text->str);
}

static bool record_launched(const struct launch *launch, struct record_result *result,
			    struct fc_error *err)
{
	const struct record_options *options = launch->options;

	if (is_same_file(options->output, launch->program))
		return error_set(err, "%s is the program itself; give -o another name",
				 options->output);
	AUTO(writer)
	writer = writer_create(options->output, launch->machine->arch,
			       launch->machine->signature_mask, options->share_modules, err);
	AUTO(finder) finder = finder_create(writer, launch->machine->arch);
	struct engine_run run = {.launch = launch,
				 .writer = writer,
				 .finder = finder,
				 .counts = &result->counts,
				 .tree = &result->tree};

	if (options->max_seconds)
		run.deadline =
			g_get_monotonic_time() + (gint64)(options->max_seconds * G_USEC_PER_SEC);
	const bool ran = writer && run_engine(&run, result, err);
	g_autofree char *tool = run.tool;
	g_autoptr(GPtrArray) left_out = run.left_out;

	if (!ran)
		return false;
	g_autofree char *ending = engine_run_ending(&run);

	result->arch = launch->machine->arch;
	result->stopped_by_limit = result->counts.out_of_time ||
				   result->counts.out_of_instructions || writer_limit(writer);
	result->samples = writer_sample_count(writer);
	g_snprintf(result->ending, sizeof(result->ending), "%s%s",
		   result->counts.in_exec ? "called exec, and the new program " : "", ending);
	result->tree.missed_execs += result->counts.in_exec;
	describe_unrecorded(&run, result);
	describe_origin(&run, tool, result);
	for (guint i = 0; left_out && i < left_out->len; i++) {
		writer_property(writer, "left_out", left_out->pdata[i]);
		g_strlcat(result->left_out, i ? "\n" : "", sizeof(result->left_out));
		g_strlcat(result->left_out, left_out->pdata[i], sizeof(result->left_out));
	}
	return writer_finish(writer, result->counts.instructions, err);
}

bool record_program(const struct record_options *options, struct record_result *result,
		    struct fc_error *err)
{
	struct launch launch;

	*result = (struct record_result){0};
	bool recorded = launch_init(&launch, options, err) && check_options(options, err) &&
			record_launched(&launch, result, err);

	launch_deinit(&launch);
	return recorded;
}
