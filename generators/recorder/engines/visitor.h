/*
 * Feeds the tracer for an engine that steps one thread, and keeps account of the calls whose return
 * that thread has still to meet: those that were given canaries, and those that were let go.
 */
#pragma once

#include "arch/native.h"
#include "generators/recorder/engines/chosen.h"
#include "generators/recorder/truth/visits.h"

struct awaited_return {
	uint64_t pc, sp;
	struct strand outer;	   /* the frames to go on with there; it may have none */
	struct regs own, canaries; /* no register is known unless the call was given canaries */
	bool has_halves;
	uint64_t own_halves[MAX_PRESERVED_VECTORS];
};

struct visitor {
	struct traced_thread *thread; /* NULL in a process that is not recorded */
	struct guest *guest;
	const struct machine *machine;
	/* Sets the known ones of REGS. HALVES is NULL, or as for the guest's read_second_halves. */
	void (*write_regs)(struct guest *guest, const struct regs *regs, const uint64_t *halves);
	/* Is told of each return address that comes to be awaited, or ceases to. May be NULL. */
	void (*await)(struct visitor *visitor, uint64_t pc, bool is_awaited);
	bool is_visiting; /* instructions go to the tracer */
	GArray *awaited;  /* struct awaited_return, the latest last */
	uint32_t canary_calls;
};

/* For write_regs: puts a register's VALUE, and any second half, into the BYTES that hold it. */
void visitor_encode_reg(const struct arch *arch, int index, uint64_t value, const uint64_t *halves,
			uint8_t *bytes);

/* The caller has set the members up to `is_visiting`. A forked child awaits what PARENT does. */
void visitor_init(struct visitor *visitor, const struct visitor *parent);
void visitor_deinit(struct visitor *visitor);

/*
 * Before anything else at each instruction. Follows the transfer that led to BLOCK, which is NULL
 * unless the thread is being visited, and ends an awaited call. A visit may end or resume.
 */
void visitor_arrive(struct visitor *visitor, uint64_t pc, struct block *block);

void visitor_begin(struct visitor *visitor, uint64_t pc, enum visit_entry entry);
void visitor_end(struct visitor *visitor);

/* Ends the visit until the function at DEPTH returns. */
void visitor_let_go(struct visitor *visitor, size_t depth);

/* At PC, the entry to a function. Nothing happens unless it has just been called. */
void visitor_give_canaries(struct visitor *visitor, uint64_t pc);
