/* The adapter for libframecheck: `reference [--frame-pointers|--sframe]`. It unwinds by the public
 * API. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness/adapters/declare.h"
#include "harness/adapters/kit_holdings.h"
#include "harness/unwind/framecheck.h"

struct report {
	struct kit_reply *reply;
	const struct arch *arch;
	struct regset regs;
	bool guessed;
};

static struct fc_tracker *tracker;
static bool guesses, prefers_sframe;

static void need_memory(enum fc_status status)
{
	if (status == FC_ERROR_MEMORY) {
		fprintf(stderr, "reference: %s\n", fc_status_string(status));
		exit(2);
	}
}

static void describe(struct kit_reply *reply)
{
	kit_declare(reply, "name", prefers_sframe ? "reference-sframe" : "reference");
	kit_declare(reply, "tables",
		    prefers_sframe ? "sframe eh_frame debug_frame exidx"
				   : "eh_frame debug_frame exidx sframe");
	kit_declare(reply, "stop-reasons", "yes");
	kit_declare(reply, "interrupted", "yes");
	kit_declare(reply, "tracker", "yes");
	declare_host(reply);
	for (size_t i = 0; i < arch_count; i++) {
		declare_arch(reply, arches[i], arch_frame_regs(arches[i]));
		kit_declare(reply, "query", arches[i]->name);
		kit_declare_more(reply, " perf-mask 0x0 0x%" PRIx64,
				 fc_arch_perf_mask(arches[i]->name));
	}
}

/* A file that cannot be used leaves code without CFI, which the walk reports. */
static void on_map(const struct map_message *map)
{
	const struct fc_mapping mapping = {
		.size = sizeof(mapping),
		.name = map->name,
		.start = map->start,
		.end = map->end,
		.offset = map->offset,
		.path = *map->path ? map->path : NULL,
		.debug_path = *map->debug_path ? map->debug_path : NULL,
		.bytes = map->code,
		.bytes_size = map->code_size,
	};

	need_memory(fc_process_map(tracker, (pid_t)map->pid, &mapping));
}

static void on_unmap(uint32_t pid, uint64_t start, uint64_t end)
{
	need_memory(fc_process_unmap(tracker, (pid_t)pid, start, end));
}

static void on_exit_message(uint32_t pid)
{
	fc_process_remove(tracker, (pid_t)pid);
}

static bool report_frame(const struct fc_frame *frame, void *arg)
{
	static const enum frame_method methods[] = {
		[FC_METHOD_REGISTERS] = METHOD_REGISTERS,
		[FC_METHOD_CFI] = METHOD_CFI,
		[FC_METHOD_SIGNAL_TRAMPOLINE] = METHOD_KNOWN_CODE,
		[FC_METHOD_PLT] = METHOD_KNOWN_CODE,
		[FC_METHOD_FRAME_POINTER] = METHOD_GUESS,
		[FC_METHOD_POPPED_SLOT] = METHOD_GUESS,
	};
	struct report *report = arg;
	const enum frame_method method = methods[fc_frame_method(frame)];
	uint64_t value;

	report->guessed |= method == METHOD_GUESS;
	const bool more = kit_frame(report->reply, fc_frame_pc(frame),
				    report->guessed ? METHOD_GUESS : method);

	if (fc_frame_interrupted(frame))
		kit_interrupted(report->reply);
	regset_each (index, report->regs) {
		if (fc_frame_reg(frame, report->arch->regs[index].dwarf, &value))
			kit_register(report->reply, report->arch->regs[index].dwarf, value);
	}
	return more;
}

static struct fc_sample sample_of(const struct sample_message *message)
{
	struct fc_sample sample = {
		.size = sizeof(sample),
		.arch = message->arch,
		.pid = (pid_t)message->pid,
		.tid = (pid_t)message->tid,
		.stack = message->stack,
		.stack_size = message->stack_size,
		.regs = message->regs,
		.n_regs = message->n_regs,
		.signature_mask = message->signature_mask,
	};

	/* Where the mask says all that the mapping does, the perf variant gets its turn. */
	if (message->perf_abi && message->perf_mask &&
	    (size_t)__builtin_popcountll(message->perf_mask) == message->n_regs_mapping) {
		sample.perf_mask = message->perf_mask;
		sample.perf_abi = message->perf_abi;
		return sample;
	}
	sample.regs_mapping = message->regs_mapping;
	sample.n_regs_mapping = message->n_regs_mapping;
	/* The kit's buffer is ours to edit, and --pc-number may have renamed the pc. */
	for (size_t i = 0; i < sample.n_regs_mapping; i++) {
		if (sample.regs_mapping[i] == message->pc_number)
			((int *)sample.regs_mapping)[i] = FC_DWARF_PC;
	}
	return sample;
}

static void unwind(const struct sample_message *message, struct kit_reply *reply)
{
	static const enum stop_reason reasons[] = {
		[FC_STOP_END_OF_STACK] = STOP_END_OF_STACK,
		[FC_STOP_STACK_CUT] = STOP_STACK_CUT,
		[FC_STOP_NO_CFI] = STOP_NO_CFI,
		[FC_STOP_REGISTER_MISSING] = STOP_REGISTER_MISSING,
		[FC_STOP_LOOP] = STOP_LOOP,
		[FC_STOP_BAD_CFI] = STOP_BAD_CFI,
		[FC_STOP_FRAME_LIMIT] = STOP_FRAME_LIMIT,
		[FC_STOP_CALLBACK] = STOP_FRAME_LIMIT,
	};
	static _Thread_local struct report report;
	const struct fc_sample sample = sample_of(message);
	enum fc_stop stop;

	if (!report.arch || strcmp(report.arch->name, message->arch) != 0) {
		report.arch = arch_by_name(message->arch);
		if (report.arch)
			report.regs = regset_minus(arch_frame_regs(report.arch), regset_of(REG_PC));
	}
	report.reply = reply;
	report.guessed = false;
	kit_time_start(reply);
	const enum fc_status status = fc_unwind(tracker, &sample, report_frame, &report, &stop);

	kit_time_stop(reply);
	need_memory(status);
	if (status == FC_OK)
		kit_stop(reply, reasons[stop], NULL);
	else
		kit_stop(reply, STOP_REFUSED, fc_status_string(status));
}

static void set(enum fc_attribute key, uint64_t value)
{
	need_memory(fc_tracker_set(tracker, key, &value, sizeof(value)));
}

static void begin_tracker(void)
{
	tracker = fc_tracker_create();
	need_memory(tracker ? FC_OK : FC_ERROR_MEMORY);
	set(FC_ATTR_FRAME_LIMIT, 0); /* each sample brings its own */
	if (prefers_sframe)
		set(FC_ATTR_TABLES, FC_TABLES(FC_TABLE_SFRAME, FC_TABLE_EH_FRAME,
					      FC_TABLE_DEBUG_FRAME, FC_TABLE_EXIDX));
	if (guesses)
		set(FC_ATTR_FALLBACKS, FC_FALLBACK_SIGNAL_TRAMPOLINE | FC_FALLBACK_PLT |
					       FC_FALLBACK_FRAME_POINTER | FC_FALLBACK_POPPED_SLOT);
}

/* There is always one tracker, which any number of threads may share. */
static struct holdings on_tracker(enum tracker_command command, UNUSED bool threaded)
{
	if (command == TRACKER_BEGIN || command == TRACKER_END) {
		fc_tracker_destroy(tracker);
		begin_tracker();
	}
	return kit_holdings();
}

int main(int argc, char **argv)
{
	guesses = argc == 2 && strcmp(argv[1], "--frame-pointers") == 0;
	prefers_sframe = argc == 2 && strcmp(argv[1], "--sframe") == 0;
	if (argc > 1 && !guesses && !prefers_sframe) {
		fprintf(stderr, "usage: %s [--frame-pointers|--sframe]\n", argv[0]);
		return 2;
	}
	begin_tracker();
	const int status = kit_serve(&(struct kit_adapter){.describe = describe,
							   .map = on_map,
							   .unmap = on_unmap,
							   .exit = on_exit_message,
							   .unwind = unwind,
							   .tracker = on_tracker});

	fc_tracker_destroy(tracker);
	return status;
}
