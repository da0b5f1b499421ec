/*
 * The adapter for debuggers that take core files: `debugger lldb|drgn PROGRAM`. They take seconds
 * to start, so one process runs that debugger's agent, and loads a core for each sample.
 */
#include <jansson.h>

#include "arch/peers.h"
#include "harness/export/core.h"
#include "harness/replicas/backtrace.h"
#include "harness/replicas/tool.h"

/* Built in, so that the adapter is one file wherever it is installed. */
__asm__(".pushsection .rodata\n"
	"lldb_agent: .incbin \"harness/replicas/lldb_agent.py\"\n"
	".byte 0\n"
	"drgn_agent: .incbin \"harness/replicas/drgn_agent.py\"\n"
	".byte 0\n"
	".popsection");
extern const char lldb_agent[] __attribute__((visibility("hidden")));
extern const char drgn_agent[] __attribute__((visibility("hidden")));

/* As a file of commands, the input would be lldb's own. */
#define RUN_AGENT "import os; exec(os.environ['FRAMECHECK_AGENT'])"

static bool lldb_unwinds(const struct arch *arch, UNUSED const char *const *listed)
{
	return peers_of(arch)->lldb_reads_cores;
}

static bool drgn_unwinds(const struct arch *arch, const char *const *listed)
{
	return g_strv_contains(listed, peers_of(arch)->drgn_architecture ?: "");
}

static const struct debugger {
	const char *name, *agent;
	bool (*unwinds)(const struct arch *arch, const char *const *listed); /* by its agent */
	const char *arguments[6];
	const char *tables; /* NULL for the usual ones */
	bool has_floats;
} debuggers[] = {
	{"lldb",
	 lldb_agent,
	 lldb_unwinds,
	 {"--no-lldbinit", "--batch", "--source-quietly", "--one-line", ("script " RUN_AGENT)},
	 .has_floats = true},
	{"drgn", drgn_agent, drgn_unwinds, {"-c", RUN_AGENT}, "debug_frame eh_frame"},
};

static const struct debugger *debugger;
static const char *program;
static struct tool tool;

/* Neither has a register for a condition field, and lldb gives a vector in another form. */
static struct regset reported_regs(const struct arch *arch)
{
	const int end = debugger->has_floats ? arch->first_vector : arch->first_float;
	struct regset regs = arch_frame_regs(arch);

	regset_each (index, arch_frame_regs(arch)) {
		if (index != REG_PC &&
		    (arch->regs[index].field || (end && arch->regs[index].dwarf >= end)))
			regset_remove(&regs, index);
	}
	return regs;
}

/* Returns the words of the agent's first line: a version, and perhaps targets. */
static GStrv start_agent(void)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *line = NULL;
	struct fc_error err;

	g_strv_builder_add(builder, program);
	g_strv_builder_addv(builder, (const char **)debugger->arguments);
	g_auto(GStrv) argv = g_strv_builder_end(builder);

	error_format(&err, "%s did not run its agent; it must have Python", debugger->name);
	g_setenv("LLVM_DISABLE_SYMBOLIZATION", "1", TRUE); /* it takes seconds for each crash */
	g_setenv("FRAMECHECK_AGENT", debugger->agent, TRUE);
	if (!tool_start(&tool, (const char *const *)argv, &err) ||
	    getline(&line, &(size_t){0}, tool.out) < 0 || !g_ascii_isdigit(*line)) {
		fprintf(stderr, "%s\n", err.message);
		exit(2);
	}
	return g_strsplit(g_strchomp(line), " ", -1);
}

static void describe(struct kit_reply *reply)
{
	g_auto(GStrv) words = start_agent();

	kit_declare(reply, "name", debugger->name);
	kit_declare(reply, "version", words[0]);
	kit_declare(reply, "loaded", program);
	kit_declare(reply, "layouts", "full");
	kit_declare(reply, "medium", "core");
	if (debugger->tables)
		kit_declare(reply, "tables", debugger->tables);
	for (size_t i = 0; i < arch_count; i++) {
		if (debugger->unwinds(arches[i], (const char *const *)words + 1))
			declare_arch(reply, arches[i], reported_regs(arches[i]));
	}
}

/* drgn takes a module's bias from this, so it is not rounded to a page. */
static uint64_t start_of(const struct mapping *mapping)
{
	const GElf_Phdr *segment = mapping->module->image->segments;

	while (segment->p_type != PT_LOAD)
		segment++;
	return (mapping->bias + segment->p_vaddr) & arch_word_mask(mapping->module->image->arch);
}

/* A core has no list of libraries, since that is in data which was not recorded. */
static json_t *modules_json(const struct space *space, const struct saved_modules *saved)
{
	g_autoptr(GArray) regions = space_regions(space);
	const struct region *all = (void *)regions->data;
	json_t *modules = json_array();

	for (const struct region *r = all; r < all + regions->len; r++) {
		const struct mapping *m = r->mapping;

		if (r + 1 < all + regions->len && r[1].mapping == m)
			continue;
		json_array_append_new(modules, json_pack("{ss sI sI sI sb}", "path",
							 saved_module_path(saved, m->module),
							 "bias", (json_int_t)m->bias, "start",
							 (json_int_t)start_of(m), "end",
							 (json_int_t)r->end, "has_debug_file",
							 m->module->image->debug_elf != NULL));
	}
	return modules;
}

/* From the name under which each register is printed to the debugger's own. */
static json_t *names_json(const struct arch *arch, struct regset regs)
{
	json_t *names = json_object();

	regset_each (index, regset_minus(regs, regset_of(REG_PC))) {
		const char *name = arch->regs[index].name;

		json_object_set_new(
			names, index == REG_SP ? "sp" : name,
			json_string(g_strcmp0(name, peers_of(arch)->lldb_fp) ? name : "fp"));
	}
	return names;
}

static void unwind(const struct sample_message *message, struct kit_reply *reply)
{
	const struct arch *arch = arch_by_name(message->arch);
	AUTO(sample) sample = replica_sample(message, arch);
	const struct saved_modules *saved = backtrace_prepare(message, sample, arch, reply);

	if (!saved)
		return;
	const struct regset regs =
		message->flags & SAMPLE_WANTS_ONLY_SP ? REGSET_PC_SP : reported_regs(arch);
	json_auto_t *request = json_pack(
		"{ss+ ss so sI so sb}", "core", saved->folder, "/core", "program",
		saved_module_path(saved, core_program(sample->space)->module), "modules",
		modules_json(sample->space, saved), "limit", (json_int_t)message->frame_limit,
		"names", names_json(arch, regs), "is_timed", message->flags & SAMPLE_WANTS_TIME);

	if (!request) {
		replica_unable(reply, &(struct fc_error){"it needs paths in UTF-8; set TMPDIR"});
		return;
	}
	json_dumpf(request, tool.in, JSON_COMPACT);
	putc('\n', tool.in);
	fflush(tool.in);
	if (!backtrace_read(tool.out, arch, reply))
		replica_follow(tool_finish(&tool));
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < ARRAY_LEN(debuggers); i++)
		debugger = strcmp(argv[1], debuggers[i].name) == 0 ? &debuggers[i] : debugger;
	if (!debugger) {
		fprintf(stderr, "usage: %s lldb|drgn PROGRAM\n", argv[0]);
		return 2;
	}
	program = argv[2];
	const int status =
		replica_serve((struct kit_adapter){.describe = describe, .unwind = unwind});

	tool_finish(&tool);
	return status;
}
