/* A recording's samples in the form that libframecheck takes, for its tests and its benchmark. */
#pragma once

#include "harness/format/reader.h"
#include "harness/subject/layout.h"
#include "harness/unwind/framecheck.h"

struct replayed {
	struct sample *truth;
	struct fc_sample sample;
	uint64_t perf_mask;
};

/* Those with a known truth that share the last sample's mappings. */
struct replay {
	struct replayed *samples;
	size_t count;
	const struct space *space;
};

static inline void replayed_deinit(struct replayed *replayed)
{
	sample_destroy(replayed->truth);
	g_free((void *)replayed->sample.regs);
	g_free((void *)replayed->sample.regs_mapping);
}

static inline struct replayed replayed_of(struct sample *truth, const struct summary *summary,
					  enum layout layout)
{
	const struct presentation how = {.arch = summary->arch,
					 .signature_mask = summary->signature_mask,
					 .layout = layout,
					 .stack_bytes = SIZE_MAX,
					 .pc_number = summary->arch->regs[REG_PC].dwarf};
	struct input input;
	const struct sample_message *message = &input.message;

	input_build(&input, truth, &how);
	return (struct replayed){
		truth,
		{.size = sizeof(struct fc_sample),
		 .arch = summary->arch->name,
		 .pid = REPLAY_PID,
		 .tid = REPLAY_PID,
		 .stack = message->stack,
		 .stack_size = message->stack_size,
		 .regs = g_memdup2(message->regs, message->n_regs * sizeof(uint64_t)),
		 .n_regs = message->n_regs,
		 .regs_mapping =
			 g_memdup2(message->regs_mapping, message->n_regs_mapping * sizeof(int)),
		 .n_regs_mapping = message->n_regs_mapping,
		 .signature_mask = message->signature_mask},
		message->perf_mask};
}

/* Ends the program if the recording cannot be read. */
static inline struct replay replay_load(const char *path, enum layout layout)
{
	struct fc_error err;
	AUTO(reader) reader = reader_open(path, &err);
	struct replay replay = {0};
	struct sample *truth;

	while (reader && reader_next(reader, &truth, &err)) {
		if (!truth && replay.space && replay.count)
			return replay;
		if (!truth) {
			error_format(&err, "%s has no samples to replay", path);
			break;
		}
		for (; truth->space != replay.space && replay.count; replay.count--)
			replayed_deinit(&replay.samples[replay.count - 1]);
		replay.space = truth->space;
		if (truth->truth != TRUTH_KNOWN) {
			sample_destroy(truth);
			continue;
		}
		replay.samples = g_renew(struct replayed, replay.samples, replay.count + 1);
		replay.samples[replay.count++] = replayed_of(truth, reader_summary(reader), layout);
	}
	g_printerr("%s\n", err.message);
	exit(2);
}

static inline void replay_deinit(struct replay *replay)
{
	for (size_t i = 0; i < replay->count; i++)
		replayed_deinit(&replay->samples[i]);
	g_free(replay->samples);
}

static inline struct fc_mapping replay_mapping(const struct mapping *mapping)
{
	const struct module *module = mapping->module;

	return (struct fc_mapping){.size = sizeof(struct fc_mapping),
				   .name = mapping->name,
				   .start = mapping->start,
				   .end = mapping->end,
				   .offset = mapping->offset,
				   .path = module ? module->path : NULL,
				   .debug_path = module ? module->debug_path : NULL};
}

static inline enum fc_status replay_map(const struct replay *replay, struct fc_tracker *tracker,
					pid_t pid)
{
	enum fc_status status = FC_OK;

	for (size_t i = 0; i < replay->space->count && status == FC_OK; i++) {
		const struct fc_mapping mapping = replay_mapping(&replay->space->mappings[i]);

		status = fc_process_map(tracker, pid, &mapping);
	}
	return status;
}

static inline const struct replayed *replay_deepest(const struct replay *replay)
{
	const struct replayed *deepest = replay->samples;

	for (size_t i = 1; i < replay->count; i++) {
		if (replay->samples[i].truth->frame_count > deepest->truth->frame_count)
			deepest = &replay->samples[i];
	}
	return deepest;
}

/* Whether TRACE is the whole true stack, by pc and sp. */
static inline bool trace_is_true(const struct fc_trace *trace, const struct sample *truth)
{
	for (size_t i = 0; i < truth->frame_count; i++) {
		const struct fc_frame *frame = fc_trace_frame(trace, i);
		uint64_t sp;

		if (!frame || fc_frame_pc(frame) != truth->frames[i]->regs.value[REG_PC] ||
		    !fc_frame_sp(frame, &sp) || sp != truth->frames[i]->regs.value[REG_SP])
			return false;
	}
	return fc_trace_count(trace) == truth->frame_count;
}
