/* How a recorded sample is presented to an unwinder. */
#pragma once

#include "harness/adapters/protocol.h"
#include "harness/format/summary.h"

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
	MAX_INPUT_REGS = 3 * MAX_REGS,
	REPLAY_PID = 4000
};

extern const char *const layout_names[LAYOUT_COUNT];

/* Adds a layout, or "all", to a set of them: one bit each. */
bool layout_set_add(unsigned *layouts, const char *name, struct fc_error *err);

/* "full perf". The caller frees it. */
char *layout_set_text(unsigned layouts, const char *separator);

bool layout_exists_on(enum layout layout, const struct arch *arch);

struct presentation {
	const struct arch *arch;
	uint64_t signature_mask;
	enum layout layout;
	size_t stack_bytes; /* the most that is sent */
	int pc_number;
};

/* The part of the recorded state that an unwinder is given. */
struct view {
	struct regset regs;
	uint64_t stack_address;
	size_t stack_size;
};

/* The message points into the struct itself and into the sample, so it cannot be copied. */
struct input {
	struct sample_message message;
	struct view view;
	uint64_t regs[MAX_INPUT_REGS];
	int mapping[MAX_INPUT_REGS];
};

/* The same sample and presentation always give the same input. */
void input_build(struct input *input, const struct sample *sample, const struct presentation *how);
