#include <elfutils/libdwfl.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "harness/base/text.h"
#include "harness/cli/command.h"
#include "harness/unwind/framecheck.h"

enum {
	OPT_FRAME_POINTERS = 0x300
};

struct stack_arguments {
	pid_t pid;
	uint64_t frame_limit;
	bool frame_pointers;
};

static const struct argp_option options[] = {
	{"frames", 'n', "N", 0, "Show at most N frames of a thread (default: 1024; 0: all)", 0},
	{"frame-pointers", OPT_FRAME_POINTERS, NULL, 0,
	 "Guess by frame pointers or the back chain where there is no CFI", 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct stack_arguments *arguments = state->input;

	if (key == 'n')
		arguments->frame_limit = option_number(state, "--frames", arg, 0, UINT32_MAX);
	else if (key == OPT_FRAME_POINTERS)
		arguments->frame_pointers = true;
	else if (key == ARGP_KEY_ARG && !arguments->pid)
		arguments->pid = (pid_t)option_number(state, "PID", arg, 1, INT32_MAX);
	else if (key == ARGP_KEY_ARG || key == ARGP_KEY_NO_ARGS)
		usage_error(state, "name one process by its id");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

/* libdw only names functions here. It reads the machine's own debug files, and never a server's. */
static Dwfl *open_symbols(pid_t tid)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
						 .find_debuginfo = dwfl_build_id_find_debuginfo};
	Dwfl *symbols = dwfl_begin(&callbacks);

	if (symbols) {
		dwfl_linux_proc_report(symbols, tid);
		dwfl_report_end(symbols, NULL, NULL);
	}
	return symbols;
}

static void print_frame(size_t number, const struct fc_frame *frame, Dwfl *symbols)
{
	const uint64_t pc = fc_frame_pc(frame), inside = fc_frame_lookup_pc(frame);
	const struct fc_module *module = fc_frame_module(frame);
	const enum fc_method method = fc_frame_method(frame);
	GElf_Off offset = 0;
	GElf_Sym symbol;
	const char *name = dwfl_module_addrinfo(dwfl_addrmodule(symbols, inside), inside, &offset,
						&symbol, NULL, NULL, NULL);
	g_autofree char *function = text_printable(name ?: "?");

	printf("  #%-3zu 0x%016" PRIx64 " %s", number, pc, function);
	if (name)
		printf("+0x%" PRIx64, offset + pc - inside);
	if (module && *fc_module_name(module)) {
		g_autofree char *file = text_printable(fc_module_name(module));

		printf(" (%s+0x%" PRIx64 ")", file, pc - fc_module_bias(module));
	}
	if (method != FC_METHOD_REGISTERS && method != FC_METHOD_CFI)
		printf(" [by %s]", fc_method_string(method));
	puts(number && fc_frame_interrupted(frame) ? " [interrupted]" : "");
}

static bool explain(enum fc_status status, pid_t id, struct fc_error *err)
{
	if (status == FC_ERROR_GONE)
		return error_set(err, "process %d is gone; name one that is running", id);
	if (status == FC_ERROR_SYSTEM && (errno == EPERM || errno == EACCES))
		return error_set(err,
				 "may not trace %d; detach any debugger, and run as its owner with "
				 "kernel.yama.ptrace_scope at 0, or as root",
				 id);
	if (status == FC_ERROR_ARCH)
		return error_set(err,
				 "%d is not of this machine's architecture; use a framecheck "
				 "that was built for its own",
				 id);
	return error_set(err, "cannot read %d: %s; try again", id,
			 status == FC_ERROR_SYSTEM ? strerror(errno) : fc_status_string(status));
}

static void print_thread(const struct fc_thread *thread, enum fc_status status,
			 const struct fc_trace *trace, Dwfl *symbols)
{
	g_autofree char *name = text_printable(thread->name);

	printf("Thread %d \"%s\":\n", thread->tid, name);
	for (size_t i = 0; i < fc_trace_count(trace); i++)
		print_frame(i, fc_trace_frame(trace, i), symbols);
	if (status != FC_OK)
		printf("  %s\n", fc_status_string(status));
	else if (fc_trace_stop(trace) != FC_STOP_END_OF_STACK)
		printf("  stopped: %s\n", fc_stop_string(fc_trace_stop(trace)));
}

static bool print_threads(struct fc_tracker *tracker, pid_t pid, struct fc_trace *trace,
			  struct fc_error *err)
{
	const size_t count = fc_process_threads(tracker, pid, NULL, 0);
	g_autofree pid_t *tids = g_new0(pid_t, count + 1);
	bool printed = true;

	fc_process_threads(tracker, pid, tids, count);
	Dwfl *symbols = open_symbols(tids[0]);

	for (size_t i = 0; i < count && printed; i++) {
		struct fc_thread thread = {.size = sizeof(thread)};

		fc_thread_get(tracker, tids[i], &thread);
		const enum fc_status status = fc_live_trace(tracker, pid, tids[i], trace);

		if (status == FC_OK || status == FC_ERROR_GONE || status == FC_ERROR_TIMEOUT)
			print_thread(&thread, status, trace, symbols);
		else
			printed = explain(status, tids[i], err);
	}
	dwfl_end(symbols);
	return printed;
}

static bool print_process(struct fc_tracker *tracker, const struct stack_arguments *arguments,
			  struct fc_trace *trace, struct fc_error *err)
{
	const uint64_t fallbacks = FC_FALLBACK_SIGNAL_TRAMPOLINE | FC_FALLBACK_PLT |
				   (arguments->frame_pointers ? FC_FALLBACK_FRAME_POINTER : 0);
	struct fc_thread named = {.size = sizeof(named), .pid = arguments->pid};

	fc_tracker_set(tracker, FC_ATTR_FALLBACKS, &fallbacks, sizeof(fallbacks));
	fc_tracker_set(tracker, FC_ATTR_FRAME_LIMIT, &arguments->frame_limit, sizeof(uint64_t));
	/* A thread's id stands for its process. */
	if (fc_thread_read(tracker, 0, arguments->pid, 0) == FC_OK)
		fc_thread_get(tracker, arguments->pid, &named);
	fc_thread_remove(tracker, arguments->pid);
	const enum fc_status status = fc_process_read_threads(tracker, named.pid, 0);

	return status == FC_OK ? print_threads(tracker, named.pid, trace, err)
			       : explain(status, arguments->pid, err);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp argp = {
		options, parse, "PID",
		"Print the name and the call stack of every thread of a running process, by "
		"libframecheck. Each thread is stopped only while its registers and stack are "
		"copied."
		"\vExample:\n  framecheck stack 1234"};
	struct stack_arguments arguments = {.frame_limit = 1024};
	struct fc_error err;

	argp_parse(&argp, argc, argv, 0, NULL, &arguments);
	struct fc_tracker *tracker = fc_tracker_create();
	struct fc_trace *trace = fc_trace_create();
	const bool printed = tracker && trace ? print_process(tracker, &arguments, trace, &err)
					      : explain(FC_ERROR_MEMORY, arguments.pid, &err);

	fc_trace_destroy(trace);
	fc_tracker_destroy(tracker);
	return printed ? EXIT_CLEAN : command_fail(&err);
}

const struct command command_stack = {"stack", "print the call stacks of a running process", 80,
				      run};
