/* The adapter for lldb: `lldb PROGRAM`. One lldb runs lldb_agent.py, and loads a core for each
 * sample. */
#include <inttypes.h>
#include <jansson.h>

#include "arch/peers.h"
#include "harness/base/outfile.h"
#include "harness/export/core.h"
#include "harness/replicas/backtrace.h"
#include "harness/replicas/tool.h"

/* Built in, so that the adapter is one file wherever it is installed. */
__asm__(".pushsection .rodata\n"
	"agent: .incbin \"harness/replicas/lldb_agent.py\"\n"
	".byte 0\n"
	".popsection");
extern const char agent[] __attribute__((visibility("hidden")));

static const char *program;
static struct tool lldb;

/* lldb has no register for a condition field, and gives a vector in another form. */
static struct regset reported_regs(const struct arch *arch)
{
	struct regset regs = arch_frame_regs(arch);

	regset_each (index, arch_frame_regs(arch)) {
		if (index != REG_PC &&
		    (arch->regs[index].field ||
		     (arch->first_vector && arch->regs[index].dwarf >= arch->first_vector)))
			regset_remove(&regs, index);
	}
	return regs;
}

static void describe(struct kit_reply *reply)
{
	g_autofree char *version = NULL;
	struct fc_error err = {"lldb did not run its agent; it must have Python"};

	/* As a file of commands, the input would be lldb's own. */
	g_setenv("FRAMECHECK_AGENT", agent, TRUE);
	if (!tool_start(&lldb,
			(const char *[]){program, "--no-lldbinit", "--batch", "--source-quietly",
					 "--one-line",
					 "script import os; exec(os.environ['FRAMECHECK_AGENT'])",
					 NULL},
			&err) ||
	    getline(&version, &(size_t){0}, lldb.out) < 0 || !g_ascii_isdigit(*version)) {
		fprintf(stderr, "%s\n", err.message);
		exit(2);
	}
	kit_declare(reply, "name", "lldb");
	kit_declare(reply, "version", g_strchomp(version));
	kit_declare(reply, "loaded", program);
	kit_declare(reply, "layouts", "full");
	kit_declare(reply, "medium", "core");
	for (size_t i = 0; i < arch_count; i++) {
		if (peers_of(arches[i])->lldb_reads_cores)
			declare_arch(reply, arches[i], reported_regs(arches[i]));
	}
}

/* A core has no list of libraries, since that is in data which was not recorded. */
static json_t *modules_json(const struct space *space, const struct saved_modules *saved)
{
	json_t *modules = json_array();

	for (const struct mapping *m = space->mappings; m < space->mappings + space->count; m++) {
		if (m->module)
			json_array_append_new(
				modules, json_pack("[sIb]", saved_module_path(saved, m->module),
						   (json_int_t)m->bias,
						   m->module->image->debug_elf != NULL));
	}
	return modules;
}

static void unwind(const struct sample_message *message, struct kit_reply *reply)
{
	const struct arch *arch = arch_by_name(message->arch);
	AUTO(sample) sample = replica_sample(message, arch);
	const struct saved_modules *saved = backtrace_prepare(message, sample, arch, reply);

	if (!saved)
		return;
	json_t *names = json_object();

	regset_each (index, regset_minus(reported_regs(arch), REGSET_PC_SP)) {
		const char *name = arch->regs[index].name;

		json_object_set_new(
			names, name,
			json_string(g_strcmp0(name, peers_of(arch)->lldb_fp) ? name : "fp"));
	}
	json_auto_t *request = json_pack(
		"[s+soIo]", saved->folder, "/core",
		saved_module_path(saved, core_program(sample->space)->module),
		modules_json(sample->space, saved), (json_int_t)message->frame_limit, names);

	if (!request) {
		replica_unable(reply, &(struct fc_error){"lldb needs paths in UTF-8; set TMPDIR"});
		return;
	}
	json_dumpf(request, lldb.in, JSON_COMPACT);
	putc('\n', lldb.in);
	fflush(lldb.in);
	if (!backtrace_read(lldb.out, arch, reply))
		replica_follow(tool_finish(&lldb));
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s LLDB\n", argv[0]);
		return 2;
	}
	program = argv[1];
	const int status =
		replica_serve((struct kit_adapter){.describe = describe, .unwind = unwind});

	tool_finish(&lldb);
	return status;
}
