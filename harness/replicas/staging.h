/* The adapter's side of a stage: a program for one target that has the unwinder in it. */
#pragma once

#include "harness/replicas/replica.h"
#include "harness/replicas/stage/orders.h"
#include "harness/replicas/tool.h"

/* What decides how a stage is run. */
struct stage_needs {
	const struct arch *arch;
	bool is_signed; /* it will meet return addresses that another process has signed */
	bool is_high;	/* it must map addresses above the space that QEMU can reserve */
};

/* An adapter talks to one stage at a time. */
struct stage {
	const char *subject;
	const char
		*stem; /* the programs are STEM-on-ARCH; NULL for the subject's, beside this one */
	struct tool tool;
	struct stage_needs needs; /* of the one that runs */
};

bool stage_exists(const struct stage *stage, const struct arch *arch);

/* Declares its name, its version and its programs. If there is none, the adapter ends. */
void stage_describe(const struct stage *stage, struct kit_reply *reply);

/* Whether one is running that was started for just these NEEDS. */
bool stage_suits(const struct stage *stage, struct stage_needs needs);

bool stage_is_emulated(const struct stage *stage);

/* Ends the one that is running first. */
bool stage_start(struct stage *stage, struct stage_needs needs, struct fc_error *err);

void stage_put(struct stage *stage, uint64_t word);
void stage_put_range(struct stage *stage, enum order order, uint64_t address, uint64_t size);
void stage_put_bytes(struct stage *stage, uint64_t address, const void *bytes, size_t size);

/* The DWARF number of each. */
void stage_put_columns(struct stage *stage, const struct arch *arch, struct regset regs);

/* False if the stage has ended. */
bool stage_get(struct stage *stage, uint64_t *words, size_t count);

/*
 * Reports the frames that answer an ORDER_UNWIND, and leaves the event that ends them in LAST. If
 * the stage dies, so does this process, in the same way.
 */
void stage_report(struct stage *stage, struct kit_reply *reply, uint64_t last[EVENT_WORDS]);
