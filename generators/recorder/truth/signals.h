/*
 * Signal delivery, which QEMU does not announce. It shows as an entry to a handler whose return
 * address is a trampoline. The interrupted state is then read from the signal frame.
 */
#pragma once

#include "arch/signal.h"
#include "generators/recorder/truth/shadow.h"

/* The interrupted thread, which can stand in for the running one. */
struct delivery {
	struct guest guest;
	struct guest *running;
	struct regs regs;
	const struct signal_frame *layout;
	uint64_t trampoline, entry_sp, frame_end;
};

enum entry_kind {
	ENTRY_ORDINARY, /* by a call or a jump */
	ENTRY_BY_SIGNAL,
	ENTRY_UNKNOWN, /* perhaps by a signal, whose frame cannot be read */
};

/* At HANDLER's first instruction, which PREVIOUS ran before; that may be NULL. */
enum entry_kind signals_classify_entry(struct shadow *shadow, const struct block *previous,
				       uint64_t handler, struct delivery *delivery);

/* Adds the interrupted frame and the trampoline's. DELAYED is as in struct interruption. */
void signals_follow_delivery(struct shadow *shadow, const struct delivery *delivery,
			     uint64_t handler, const struct block *delayed);

/* After the trampoline's system call, which ended FROM. */
void signals_follow_return(struct shadow *shadow, const struct block *from, uint64_t pc,
			   const struct block **delayed);

/* Whether a handler has changed the state that it will return to, going by SAMPLE's stacks. */
bool signals_context_changed(const struct shadow *shadow, const struct encoder_sample *sample);
