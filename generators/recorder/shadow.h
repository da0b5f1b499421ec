/*
 * One thread's real call stack, from its calls and returns alone: no CFI is read here. Every return
 * is compared with the frame it pops, and a transfer that nothing explains loses the truth until a
 * return to a known frame finds it again.
 */
#pragma once

#include "generators/recorder/block.h"
#include "generators/recorder/guest.h"
#include "generators/recorder/hostmaps.h"
#include "harness/format/encoder.h"

/* What the threads of one guest share. */
struct shadow_context {
	const struct machine *machine;
	struct host_view host;
	struct regset preserved;
	GMutex lock; /* guards what follows */
	struct encoder *encoder;
	GHashTable *reported_violations;
};

struct shadow {
	struct shadow_context *context;
	struct guest *guest;
	uint32_t tid;
	GPtrArray *frames; /* outermost first; those past `depth` are kept for reuse */
	size_t depth;
	uint64_t stack_low, stack_top;
	bool lost;
	size_t lost_depth; /* the frames below this were known to be right */
	bool has_violated_frames;
	uint64_t first_unsettled; /* the first sample since the last call or return */
};

void shadow_context_init(struct shadow_context *context, const struct machine *machine,
			 struct host_view host, struct encoder *encoder);
void shadow_context_deinit(struct shadow_context *context);

/* At the thread's first instruction. */
void shadow_init(struct shadow *shadow, struct shadow_context *context, struct guest *guest,
		 uint32_t tid);
void shadow_deinit(struct shadow *shadow);

/* Accounts for the transfer that ended FROM and led to TO. True if it was a call. */
bool shadow_follow(struct shadow *shadow, const struct block *from, struct site *to);

/* How far sp is from where it was when the innermost frame was called. */
uint64_t shadow_frame_size(struct shadow *shadow);

/* Whether nothing that happens next can change the truth of the samples so far. */
bool shadow_is_settled(const struct shadow *shadow);

/* Records the thread's state before the instruction at PC. The caller holds the lock. */
void shadow_sample(struct shadow *shadow, uint64_t pc);
