/* The state of one recording's inspection, which inspect.c shares with its helpers. */
#pragma once

#include "harness/audit/audit.h"
#include "harness/format/reader.h"

/* What is kept of a thread's previous sample. */
struct trail {
	uint64_t number;
	struct instruction *place; /* NULL at first, and in QEMU's own code */
	bool has_truth;
	/* The rest is from the latest that had one. */
	struct true_frame *caller;
	size_t frame_count;
	struct regs regs;
	GArray *halves; /* struct second_half, for the sample that is now being inspected */
};

/* Whether SAMPLE is in the same call of the same function, or of one that it has jumped to. */
static inline bool trail_has_same_caller(const struct trail *trail, const struct sample *sample)
{
	return trail->has_truth && trail->place && trail->caller == sample->sampled.caller;
}

struct inspection {
	struct audit *audit;
	const char *recording;
	struct checker checker;
	struct regset judged;
	bool has_every_instruction;
	GHashTable *codes;   /* by struct module, or by a mapping's interned name */
	GHashTable *threads; /* struct trail, by tid */
	GHashTable *callees; /* see fragments.c */
	struct signatures *signatures;
	struct blame *blame;
	struct hooks *hooks;
	struct returns *returns;
	struct vector_lengths *lengths;
	struct jit_tables *jit;
};

/* Made on first use. */
struct code *inspection_code(struct inspection *in, const struct mapping *mapping);

/* The runtime whose code is at PLACE, or that has generated it; or NULL. */
const struct runtime *inspection_runtime_at(const struct instruction *place,
					    const struct space *space);

/* The runtime in SPACE that excuses the code which it generates; or NULL. */
const struct runtime *inspection_generator(const struct space *space);

/* In any module; NULL only in QEMU's own code. */
struct instruction *inspection_place(struct inspection *in, const struct space *space, uint64_t pc);

/* The registers that are judged at INSTRUCTION, which may be NULL. */
struct regset inspection_judged_at(const struct inspection *in,
				   const struct instruction *instruction);

/* As audit_note(), for a fault of no table. */
struct code_fault *inspection_note(const struct inspection *in, struct instruction *instruction,
				   enum fault_kind kind, int reg, uint64_t sample);
