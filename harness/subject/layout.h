/* How a recorded sample is presented to an unwinder. */
#pragma once

#include "harness/adapters/protocol.h"
#include "harness/checker/evidence.h"
#include "harness/format/recordings.h"

enum layout {
	LAYOUT_FULL,
	LAYOUT_PERF,
	LAYOUT_MINIMAL,
	LAYOUT_SHUFFLED,
	LAYOUT_SPARSE,
	LAYOUT_COUNT,
};

enum {
	ALL_LAYOUTS = (1 << LAYOUT_COUNT) - 1,
	MAX_INPUT_REGS = 3 * MAX_REGS, /* each register, a hole before it, and what mutations add */
	REPLAY_PID = 4000
};

extern const char *const layout_names[LAYOUT_COUNT];

/* Adds a layout, or "all", to a set of them: one bit each. */
bool layout_set_add(unsigned *layouts, const char *name, struct fc_error *err);

bool layout_exists_on(enum layout layout, const struct arch *arch);

struct presentation {
	const struct arch *arch;
	uint64_t signature_mask;
	enum layout layout;
	size_t stack_bytes; /* the most that is sent */
	int pc_number;	    /* in regs_mapping */
	table_order tables; /* that the unwinder reads, in its order; 0 for the usual ones */
};

struct pc_number {
	const struct arch *arch;
	int number;
};

/* How samples are cut down and handed over, whatever the layout. */
struct replay_options {
	size_t stack_bytes;
	GArray *pc_numbers; /* struct pc_number; the last for a target wins. May be NULL */
	double timeout;	    /* seconds for one answer */
	char **wrapper;	    /* NULL, or a debugger to run the adapter under, with no deadline */
};

struct presentation replay_presentation(const struct replay_options *options,
					const struct recording *recording, enum layout layout);

/* The message points into the struct itself and into the sample, so it cannot be copied. */
struct input {
	struct sample_message message;
	struct view view;
	uint64_t regs[MAX_INPUT_REGS];
	int mapping[MAX_INPUT_REGS];
};

/* The same sample and presentation always give the same input. */
void input_build(struct input *input, const struct sample *sample, const struct presentation *how);

/* Replaces the registers with those that the kernel would pack for MASK. */
void input_pack_perf(struct input *input, const struct regs *regs, const struct presentation *how,
		     uint64_t mask);

/* The order depends on SEED alone, on every host. */
void input_shuffle(struct input *input, uint64_t seed);

/* The registers of the `minimal` layout. */
static inline struct regset essential_regs(const struct arch *arch)
{
	return regset_or(arch_frame_regs(arch), arch_regs_with_role(arch, ROLE_LINK));
}

/* The value of every entry that names no register: never zero, and never an address. */
static const uint64_t FILLER = 0xf111e4f111e4f111;
