/* The adapter for libdw: `elfutils ENTRY [LIBDIR]`, where ENTRY is sample, perf or callbacks. */
#include <stdio.h>
#include <sys/resource.h>

#include "harness/adapters/declare.h"
#include "harness/adapters/elfutils/callbacks.h"
#include "harness/adapters/elfutils/client.h"
#include "harness/adapters/elfutils/fault.h"
#include "harness/adapters/elfutils/queries.h"

enum entry {
	ENTRY_SAMPLE,
	ENTRY_PERF,
	ENTRY_CALLBACKS,
	ENTRY_COUNT
};

static const struct {
	const char *argument, *name;
} entries[ENTRY_COUNT] = {
	{"sample", "elfutils"}, {"perf", "elfutils-perf"}, {"callbacks", "elfutils-callbacks"}};

static enum entry entry;

struct report {
	struct kit_reply *reply;
	const struct arch *arch;
	struct regset regs;
	size_t frame_count;
	int stop_value; /* what the callback returns at the frame limit */
	bool has_stopped, ignored_stop;
};

static struct regset reported_regs(const struct arch *arch, bool with_scratch)
{
	struct regset regs = regset_minus(arch_frame_regs(arch), regset_of(REG_PC));

	if (with_scratch)
		regs = regset_or(regs, arch_regs_with_role(arch, ROLE_SCRATCH));
	regset_each (index, regs) {
		if (!libdw_tracks(arch, index))
			regset_remove(&regs, index);
	}
	return regs;
}

static void describe(struct kit_reply *reply)
{
	kit_declare(reply, "name", entries[entry].name);
	kit_declare(reply, "version", libdw.dwfl_version(NULL));
	kit_declare(reply, "stop-reasons", "yes");
	kit_declare(reply, "interrupted", "yes");
	kit_declare(reply, "loaded", libdw.libdw_path);
	kit_declare(reply, "loaded", libdw.libelf_path);
	if (entry == ENTRY_PERF)
		kit_declare(reply, "layouts", "perf");
	if (entry != ENTRY_CALLBACKS)
		kit_declare(reply, "tracker", "yes");
	declare_host(reply);
	for (size_t i = 0; i < arch_count; i++)
		declare_arch_width(reply, arches[i], reported_regs(arches[i], false),
				   arches[i]->word_size);
	for (size_t i = 0; entry == ENTRY_PERF && i < arch_count; i++)
		queries_declare(reply, arches[i]);
}

static enum frame_method method_of(Dwfl_Frame *frame)
{
	/* By Dwfl_Unwound_Source: none, the first frame, .eh_frame, .debug_frame, the backend. */
	static const enum frame_method methods[] = {METHOD_UNSTATED, METHOD_REGISTERS, METHOD_CFI,
						    METHOD_CFI, METHOD_GUESS};
	unsigned source = libdw.dwfl_frame_unwound_source
				  ? (unsigned)libdw.dwfl_frame_unwound_source(frame)
				  : 0;

	return source < ARRAY_LEN(methods) ? methods[source] : METHOD_UNSTATED;
}

static int report_frame(Dwfl_Frame *frame, void *arg)
{
	struct report *report = arg;
	Dwarf_Word value;

	report->ignored_stop = report->has_stopped;
	if (report->ignored_stop)
		return DWARF_CB_ABORT;
	if (!libdw.dwfl_frame_pc(frame, &value, NULL))
		return -1;
	bool more = kit_frame(report->reply, value, method_of(frame));

	bool interrupted = false;

	/* To tell, libdw takes the next step; that must not happen past the frame limit. */
	if (more && libdw.dwfl_frame_pc(frame, &value, &interrupted) && interrupted)
		kit_interrupted(report->reply);
	report->frame_count++;
	regset_each (index, report->regs) {
		const int dwarf = report->arch->regs[index].dwarf;

		if (libdw.dwfl_frame_reg(frame, (unsigned)dwarf, &value) == 0)
			kit_register(report->reply, dwarf, value);
	}
	report->has_stopped = !more;
	return more ? DWARF_CB_OK : report->stop_value;
}

static int stop_at_once(UNUSED Dwfl_Frame *frame, UNUSED void *arg)
{
	return DWARF_CB_ABORT;
}

/*
 * In 0.194 the perf entry point crashes unless the other one has attached the Dwfl. One case shows
 * that; the others ask for this call, so that they can see what lies behind it.
 */
static void warm_up(const struct sample_message *sample, struct process *process, Elf *elf,
		    const struct arch *arch)
{
	static const Dwarf_Word zeros[2];
	static _Thread_local int mapping[2];
	GElf_Ehdr header;
	uint64_t mask;

	if (!(sample->flags & SAMPLE_MAY_WARM_UP) || process->attached)
		return;
	process->attached = true;
	mapping[0] = sample->pc_number;
	mapping[1] = arch->regs[REG_SP].dwarf;
	/* On a target without support, this call would abort where the perf one only refuses. */
	if (libdw.gelf_getehdr(elf, &header) && query_perf_mask(header.e_machine, &mask) && mask)
		libdw.dwflst_sample_getframes(process->dwfl, elf, (pid_t)sample->pid,
					      (pid_t)sample->tid, zeros, 0, zeros, 2, mapping, 2,
					      stop_at_once, NULL);
}

static int getframes(const struct sample_message *sample, struct process *process, Elf *elf,
		     struct report *report)
{
	if (entry == ENTRY_CALLBACKS)
		return callbacks_getframes(process, elf, report->arch, sample, report_frame,
					   report);
	if (entry == ENTRY_PERF)
		return libdw.dwflst_perf_sample_getframes(
			process->dwfl, elf, (pid_t)sample->pid, (pid_t)sample->tid, sample->stack,
			sample->stack_size, sample->regs, (uint32_t)sample->n_regs,
			sample->perf_mask, sample->perf_abi, report_frame, report);
	return libdw.dwflst_sample_getframes(
		process->dwfl, elf, (pid_t)sample->pid, (pid_t)sample->tid, sample->stack,
		sample->stack_size, sample->regs, (uint32_t)sample->n_regs, sample->regs_mapping,
		sample->n_regs_mapping, report_frame, report);
}

/* The header lets a callback stop with any value, and promises to return it. */
static int stop_value(uint32_t frame_limit)
{
	return frame_limit == 2 ? 42 : frame_limit == 3 ? -7 : DWARF_CB_ABORT;
}

/* A failure's detail is dwfl_errmsg, and is empty if no error was set. */
static void report_stop(const struct report *report, int result)
{
	static _Thread_local char words[80];

	if (entry == ENTRY_CALLBACKS && callbacks_held_threads()) {
		kit_stop(report->reply, STOP_ERROR, "thread_detach was not called exactly once");
	} else if (report->has_stopped && result == report->stop_value && !report->ignored_stop) {
		kit_stop(report->reply, STOP_FRAME_LIMIT, NULL);
	} else if (report->has_stopped || (result != 0 && result != -1)) {
		snprintf(words, sizeof(words), "the callback returned %d, and the call %s %d",
			 report->has_stopped ? report->stop_value : DWARF_CB_OK,
			 report->ignored_stop ? "went on, to return" : "returned", result);
		kit_stop(report->reply, STOP_ERROR, words);
	} else if (result == 0) {
		kit_stop(report->reply, STOP_END_OF_STACK, NULL);
	} else {
		kit_stop(report->reply, report->frame_count ? STOP_ERROR : STOP_REFUSED,
			 libdw.dwfl_errmsg(0));
	}
}

static void unwind(const struct sample_message *sample, struct kit_reply *reply)
{
	static _Thread_local const struct arch *latest_arch;
	static _Thread_local struct regset latest_regs;
	const struct arch *arch = arch_by_name(sample->arch);
	struct process *process;
	Elf *elf;

	if (client_is_active()) {
		process = client_prepare(sample->pid, &elf);
	} else {
		process = process_prepare(sample);
		elf = process_lend_elf(process, sample->module_address);
	}
	if (!arch || !elf) {
		kit_stop(reply, STOP_REFUSED,
			 arch ? "the process has no module" : "unknown architecture");
		return;
	}
	if (arch != latest_arch)
		latest_regs = reported_regs(latest_arch = arch, false);
	struct report report = {.reply = reply,
				.arch = arch,
				.regs = sample->flags & SAMPLE_WANTS_SCRATCH
						? reported_regs(arch, true)
						: latest_regs,
				.stop_value = stop_value(sample->frame_limit)};

	if (entry == ENTRY_PERF)
		warm_up(sample, process, elf, arch);
	libdw.dwfl_errno(); /* which clears it */
	fault_watch(sample);
	kit_time_start(reply);
	const int result = getframes(sample, process, elf, &report);

	kit_time_stop(reply);
	fault_watch(NULL);
	report_stop(&report, result);
}

static void on_map(const struct map_message *map)
{
	(client_is_active() ? client_map : process_map)(map);
}

static void on_exit_message(uint32_t pid)
{
	(client_is_active() ? client_exit : process_exit)(pid);
}

static bool start(int argc, char **argv, struct fc_error *err)
{
	while (entry < ENTRY_COUNT && (argc < 2 || strcmp(argv[1], entries[entry].argument) != 0))
		entry++;
	if (entry == ENTRY_COUNT || argc > 3)
		return error_set(err, "usage: %s sample|perf|callbacks [LIBDIR]", argv[0]);
	if (!libdw_load(argv[2], err))
		return false;
	if (entry == ENTRY_CALLBACKS)
		return true;
	if (!libdw.dwflst_sample_getframes)
		return error_set(
			err,
			"%s is version %s and has no dwflst_sample_getframes; run 'make setup'",
			libdw.libdw_path, libdw.dwfl_version(NULL));
	process_use_tracker();
	return true;
}

/* It holds one for each mapping. */
static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int main(int argc, char **argv)
{
	struct fc_error err;

	if (!start(argc, argv, &err)) {
		fprintf(stderr, "%s\n", err.message);
		return 2;
	}
	allow_many_descriptors();
	fault_install();
	return kit_serve(
		&(struct kit_adapter){.describe = describe,
				      .map = on_map,
				      .unmap = process_unmap,
				      .exit = on_exit_message,
				      .unwind = unwind,
				      .tracker = entry == ENTRY_CALLBACKS ? NULL : client_command});
}
