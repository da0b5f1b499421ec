/* The adapter for libframecheck. */
#include <stdlib.h>

#include "harness/adapters/declare.h"
#include "harness/unwind/framecheck.h"

struct process {
	struct process *next;
	uint32_t pid;
	struct fc_process *mappings;
};

struct report {
	struct kit_reply *reply;
	const struct arch *arch;
	struct regset regs;
	bool started;
};

static struct process *processes;

static struct process **find_link(uint32_t pid)
{
	struct process **link = &processes;

	while (*link && (*link)->pid != pid)
		link = &(*link)->next;
	return link;
}

static struct fc_process *process_of(uint32_t pid)
{
	struct process **link = find_link(pid);

	if (!*link) {
		*link = calloc(1, sizeof(**link));
		if (!*link)
			abort();
		**link = (struct process){.pid = pid, .mappings = fc_process_create()};
	}
	return (*link)->mappings;
}

static void describe(struct kit_reply *reply)
{
	kit_declare(reply, "name", "reference");
	kit_declare(reply, "stop-reasons", "yes");
	declare_host(reply);
	for (size_t i = 0; i < arch_count; i++)
		declare_arch(reply, arches[i], arch_frame_regs(arches[i]));
}

static void on_map(const struct map_message *map)
{
	fc_process_map(process_of(map->pid), map->start, map->end, map->offset, map->path,
		       *map->debug_path ? map->debug_path : NULL);
}

static void on_unmap(uint32_t pid, uint64_t start, uint64_t end)
{
	fc_process_unmap(process_of(pid), start, end);
}

static void on_exit_message(uint32_t pid)
{
	struct process **link = find_link(pid), *process = *link;

	if (process) {
		*link = process->next;
		fc_process_destroy(process->mappings);
		free(process);
	}
}

static bool report_frame(const struct fc_frame *frame, void *arg)
{
	struct report *report = arg;
	bool more = kit_frame(report->reply, fc_frame_pc(frame),
			      report->started ? METHOD_CFI : METHOD_REGISTERS);
	uint64_t value;

	report->started = true;
	regset_each (index, report->regs) {
		if (fc_frame_reg(frame, report->arch->regs[index].dwarf, &value))
			kit_register(report->reply, report->arch->regs[index].dwarf, value);
	}
	return more;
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
		[FC_STOP_CALLBACK] = STOP_FRAME_LIMIT,
		[FC_STOP_UNKNOWN_ARCH] = STOP_REFUSED,
	};
	struct report report = {.reply = reply, .arch = arch_by_name(message->arch)};
	struct fc_sample sample = {message->arch,	    message->stack,
				   message->stack_size,	    message->regs,
				   message->n_regs,	    message->regs_mapping,
				   message->n_regs_mapping, message->signature_mask};

	if (!report.arch) {
		kit_stop(reply, STOP_REFUSED, "unknown architecture");
		return;
	}
	/* The kit's buffer is ours to edit, and --pc-number may have renamed the pc. */
	for (size_t i = 0; i < sample.n_regs_mapping; i++) {
		if (sample.regs_mapping[i] == message->pc_number)
			((int *)sample.regs_mapping)[i] = FC_DWARF_PC;
	}
	report.regs = regset_minus(arch_frame_regs(report.arch), regset_of(REG_PC));
	kit_stop(reply,
		 reasons[fc_unwind(process_of(message->pid), &sample, report_frame, &report)],
		 NULL);
}

int main(void)
{
	return kit_serve(
		&(struct kit_adapter){describe, on_map, on_unmap, on_exit_message, unwind});
}
