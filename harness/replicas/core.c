/*
 * The adapter for any tool that prints a core file's frames: `core [OPTION...] COMMAND...`. The
 * command runs once for each sample. docs/unwinders.md has its options and what it must print.
 */
#include <sys/wait.h>

#include "harness/base/text.h"
#include "harness/export/core.h"
#include "harness/replicas/backtrace.h"
#include "harness/replicas/tool.h"

static char **command;
static char *name, *registers, *tables;

static struct regset printed_regs(const struct arch *arch)
{
	g_auto(GStrv) names = text_split_list(registers ?: "");
	struct regset regs = {0};

	for (char **word = names; *word; word++) {
		const int index = strcmp(*word, "sp") == 0 ? REG_SP : arch_reg_by_name(arch, *word);

		if (strcmp(*word, "all") == 0)
			return arch_frame_regs(arch);
		if (index >= 0)
			regset_add(&regs, index);
	}
	return regs;
}

static void describe(struct kit_reply *reply)
{
	g_autofree char *program = g_path_get_basename(command[0]);

	kit_declare(
		reply, "name",
		name ?: g_strcanon(program, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-", '_'));
	kit_declare(reply, "loaded", command[0]);
	kit_declare(reply, "layouts", "full");
	kit_declare(reply, "medium", "core");
	if (tables)
		kit_declare(reply, "tables", tables);
	for (size_t i = 0; i < arch_count; i++)
		declare_arch(reply, arches[i], printed_regs(arches[i]));
}

/* Each word is filled in once: a path may have braces of its own. */
static gboolean put_path(const GMatchInfo *match, GString *word, void *paths)
{
	g_autofree char *key = g_match_info_fetch(match, 1);

	g_string_append(word, ((char **)paths)[strcmp(key, "program") == 0]);
	return FALSE;
}

static void report_frames(struct tool_output *output, const struct arch *arch,
			  struct kit_reply *reply)
{
	static char *reason;
	g_autoptr(GRegex) frame = g_regex_new("#\\d+:?\\s+0x[[:xdigit:]]", G_REGEX_RAW, 0, NULL);

	g_string_append_c(output->out, '\n');
	FILE *text = fmemopen(output->out->str, output->out->len, "r");

	if (!text)
		g_error("out of memory");
	backtrace_read(text, arch, reply);
	fclose(text);
	if (g_regex_match_full(frame, output->out->str, (gssize)output->out->len, 0, 0, NULL, NULL))
		return;
	g_autofree char *ending = child_describe_status(output->status);
	g_autofree char *said =
		text_printable(g_strdelimit(g_strstrip(output->complaint->str), "\n", ' '));

	g_free(reason);
	reason = g_strdup_printf("it printed no line of the form '#0 0xADDRESS', and %s%s%s",
				 ending, *said ? ": " : "", said);
	kit_stop(reply, STOP_REFUSED, reason);
}

static void unwind(const struct sample_message *message, struct kit_reply *reply)
{
	const struct arch *arch = arch_by_name(message->arch);
	AUTO(sample) sample = replica_sample(message, arch);
	const struct saved_modules *saved = backtrace_prepare(message, sample, arch, reply);

	if (!saved)
		return;
	g_autoptr(GRegex) place = g_regex_new("\\{(core|program)\\}", G_REGEX_RAW, 0, NULL);
	g_autofree char *core = g_build_filename(saved->folder, "core", NULL);
	const char *paths[] = {core, saved_module_path(saved, core_program(sample->space)->module)};
	g_auto(GStrv) argv = g_new0(char *, g_strv_length(command) + 1);
	struct fc_error err;
	__attribute__((cleanup(tool_output_deinit))) struct tool_output output;

	for (size_t i = 0; command[i]; i++)
		argv[i] = g_regex_replace_eval(place, command[i], -1, 0, 0, put_path, paths, NULL);
	if (!tool_run((const char *const *)argv, &output, &err)) {
		replica_unable(reply, &err);
		return;
	}
	/* A walk that ends early is a failure to eu-stack, and its frames count all the same. */
	if (WIFSIGNALED(output.status))
		replica_follow(output.status);
	report_frames(&output, arch, reply);
}

static bool names_core(char *const *words)
{
	while (*words && !strstr(*words, "{core}"))
		words++;
	return *words;
}

static bool knows_registers(void)
{
	g_auto(GStrv) names = text_split_list(registers ?: "");

	for (char **word = names; *word; word++) {
		bool known = strcmp(*word, "all") == 0 || strcmp(*word, "sp") == 0;

		for (size_t i = 0; i < arch_count; i++)
			known |= arch_reg_by_name(arches[i], *word) >= 0;
		if (!known)
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	const GOptionEntry options[] = {
		{.long_name = "name", .arg = G_OPTION_ARG_FILENAME, .arg_data = &name},
		{.long_name = "registers", .arg = G_OPTION_ARG_FILENAME, .arg_data = &registers},
		{.long_name = "tables", .arg = G_OPTION_ARG_FILENAME, .arg_data = &tables},
		{0}};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GError) error = NULL;

	g_option_context_set_strict_posix(context, TRUE);
	g_option_context_add_main_entries(context, options, NULL);
	const bool parsed = g_option_context_parse(context, &argc, &argv, &error);
	g_autofree char *program = argc > 1 ? g_find_program_in_path(argv[1]) : NULL;
	const char *problem = !parsed		      ? error->message
			      : !program	      ? "there is no such program"
			      : !names_core(argv + 1) ? "the command does not have {core}"
			      : !knows_registers()    ? "no target has one of those registers"
						      : NULL;

	if (problem) {
		fprintf(stderr, "%s; write it as 'core@eu-stack --core {core}'\n", problem);
		return 2;
	}
	command = argv + 1;
	return replica_serve((struct kit_adapter){.describe = describe, .unwind = unwind});
}
