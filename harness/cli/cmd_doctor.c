#include <unistd.h>

#include "arch/native.h"
#include "generators/recorder/engines/engine.h"
#include "generators/recorder/engines/native_start.h"
#include "generators/recorder/engines/qemu.h"
#include "harness/base/home.h"
#include "harness/cli/command.h"
#include "harness/report/disassembly.h"
#include "harness/report/table.h"
#include "harness/subject/unwinder.h"

static void add_gap(GPtrArray *gaps, const char *format, ...) PRINTF_LIKE(2, 3);

static void add_gap(GPtrArray *gaps, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_ptr_array_add(gaps, g_strdup_vprintf(format, args));
	va_end(args);
}

/* A target that this CPU does not run is no gap. */
static bool examine_native(GPtrArray *gaps, const struct arch *arch)
{
	g_autofree char *kernel = NULL;
	struct fc_error why;

	if (native_engine.examine(arch, &kernel, &why))
		return true;
	if (native_of(arch)->is_host || arch == native_arch_of("/proc/self/exe"))
		add_gap(gaps, "No --engine native for %s: %s.", arch->name, why.message);
	return false;
}

static void examine_engines(struct table *table, GPtrArray *gaps, const struct arch *arch)
{
	g_autofree char *qemu = NULL;
	struct fc_error why;
	const struct engine *engine = engine_for(arch, &qemu, &why);
	const bool has_native = examine_native(gaps, arch);

	if (!engine) {
		table_cell(table, "-");
		table_cell(table, has_native ? "native" : "-");
		add_gap(gaps, "%s: %s programs %s. Install qemu-user.", why.message, arch->name,
			has_native ? "can be recorded or audited only with --engine native"
				   : "cannot be recorded or audited");
		return;
	}
	g_autofree char *line = qemu_version(qemu);
	const char *version = strstr(line, "version ") + strlen("version ");

	table_cell(table, "%s %.*s", qemu, (int)strcspn(version, " "), version);
	table_cell(table, "%s%s", engine->name, has_native ? ", native" : "");
	if (engine == &stub_engine)
		add_gap(gaps,
			"%s cannot run the plugin (%s): recording uses the gdb stub, which is "
			"thousands "
			"of times slower and refuses threads. Run 'make setup ARCHES=%s'.",
			qemu, why.message, arch->name);
}

static void examine_target(struct table *table, GPtrArray *gaps, const struct arch *arch)
{
	const struct toolchain *toolchain = toolchain_of(arch);
	g_autofree char *compiler = g_find_program_in_path(toolchain->compiler);
	g_autofree char *objdump = disassembler_find(arch);

	table_row(table);
	table_cell(table, "%s", arch->name);
	examine_engines(table, gaps, arch);
	table_cell(table, "%s", compiler ? toolchain->compiler : "-");
	table_cell(table, "%s", objdump ? strrchr(objdump, '/') + 1 : "-");
	if (!compiler)
		add_gap(gaps,
			"No %s: fixtures cannot be built for %s, though its committed corpus can "
			"be checked. Run 'make setup ARCHES=%s', or install %s.",
			toolchain->compiler, arch->name, arch->name, toolchain->packages);
	if (!objdump)
		add_gap(gaps,
			"No objdump for %s: 'explain' shows no disassembly. Install "
			"binutils-multiarch.",
			arch->name);
}

static void examine_unwinder(struct table *table, GPtrArray *gaps, char *argument)
{
	g_autoptr(GPtrArray) arguments = g_ptr_array_new();
	struct fc_error err;

	g_ptr_array_add(arguments, argument);
	g_autoptr(GPtrArray) opened = unwinders_open(arguments, &err);

	if (!opened) {
		add_gap(gaps, "%s", err.message);
		return;
	}
	const struct unwinder *unwinder = opened->pdata[0];
	const GPtrArray *loaded = unwinder->description.loaded;

	for (guint i = 0; i < MAX(loaded->len, 1); i++) {
		table_row(table);
		table_cell(table, "%s", i ? "" : unwinder->name);
		table_cell(table, "%s", loaded->len ? (char *)loaded->pdata[i] : unwinder->argv[0]);
	}
}

static void examine_installation(GPtrArray *gaps)
{
	g_autofree char *plugin = home_path("framecheck-plugin.so");
	g_autoptr(GPtrArray) builds = libdw_builds_find();
	bool has_sample_api = false;

	if (access(plugin, R_OK) != 0)
		add_gap(gaps,
			"No %s: recording uses the gdb stub, thousands of times slower. Run "
			"'make'.",
			plugin);
	for (guint i = 0; i < builds->len; i++)
		has_sample_api |= ((struct libdw_build *)builds->pdata[i])->has_sample_api;
	if (!has_sample_api)
		add_gap(gaps, "No libdw has dwflst_sample_getframes: only elfutils-callbacks can "
			      "test elfutils. Run 'make setup'.");
}

struct request {
	bool only_engines;
	GPtrArray *targets; /* of struct arch; all of them if none is named */
};

enum {
	OPT_ENGINES = 256
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == OPT_ENGINES)
		request->only_engines = true;
	else if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	else if (arch_by_name(arg))
		g_ptr_array_add(request->targets, (void *)arch_by_name(arg));
	else
		argp_failure(state, EXIT_TROUBLE, 0,
			     "unknown target '%s'; 'framecheck doctor' lists them", arg);
	return 0;
}

static void print_engine(const struct arch *arch)
{
	g_autofree char *qemu = NULL;
	struct fc_error why;
	const struct engine *engine = engine_for(arch, &qemu, &why);

	printf("%s %s %s\n", arch->name, engine ? engine->name : "none",
	       engine == &plugin_engine ? qemu : why.message);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"engines", OPT_ENGINES, NULL, 0,
		 "Only each target's engine, with its QEMU or the reason", 0},
		{0},
	};
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.args_doc = "[TARGET...]",
		.doc = "Show the emulators, compilers and unwinders at hand, and what each gap "
		       "costs.\vExample:\n  framecheck doctor"};
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	struct request request = {.targets = chosen};

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	for (size_t i = chosen->len ? arch_count : 0; i < arch_count; i++)
		g_ptr_array_add(chosen, (void *)arches[i]);
	if (request.only_engines) {
		for (guint i = 0; i < chosen->len; i++)
			print_engine(chosen->pdata[i]);
		return EXIT_CLEAN;
	}
	g_autoptr(GPtrArray) gaps = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) names = unwinder_defaults(true);
	g_autoptr(GPtrArray) others = unwinders_on_request();
	AUTO(table) targets = table_create();
	AUTO(table) unwinders = table_create();

	if (!g_ptr_array_find_with_equal_func(names, "gdb", g_str_equal, NULL))
		add_gap(gaps, "No gdb: there is no second opinion on the evidence. Install "
			      "gdb-multiarch.");
	table_row(targets);
	for (const char *const *title = (const char *const[]){"target", "QEMU", "engine",
							      "compiler", "disassembler", NULL};
	     *title; title++)
		table_cell(targets, "%s", *title);
	for (guint i = 0; i < chosen->len; i++)
		examine_target(targets, gaps, chosen->pdata[i]);
	table_row(unwinders);
	table_cell(unwinders, "unwinder");
	table_cell(unwinders, "runs");
	for (guint i = 0; i < names->len; i++)
		examine_unwinder(unwinders, gaps, names->pdata[i]);
	for (guint i = 0; i < others->len; i++)
		examine_unwinder(unwinders, gaps, others->pdata[i]);
	examine_installation(gaps);

	table_print(targets, stdout, "");
	putchar('\n');
	table_print(unwinders, stdout, "");
	puts(gaps->len ? "\nGaps:" : "\nNothing is missing.");
	for (guint i = 0; i < gaps->len; i++)
		printf("- %s\n", (char *)gaps->pdata[i]);
	return EXIT_CLEAN;
}

const struct command command_doctor = {"doctor", "show what is installed, and what each gap costs",
				       90, run};
