/* The state of one recording's inspection, which inspect.c shares with blame.c and hooks.c. */
#pragma once

#include "harness/audit/audit.h"
#include "harness/format/reader.h"

struct inspection {
	struct audit *audit;
	const char *recording;
	struct checker checker;
	struct regset judged;
	bool has_every_instruction;
	GHashTable *codes;   /* by struct module, or by a mapping's interned name */
	GHashTable *threads; /* by tid */
	struct signatures *signatures;
	struct blame *blame;
	struct hooks *hooks;
};

/* In any module; NULL only in QEMU's own code. */
struct instruction *inspection_place(struct inspection *in, const struct space *space, uint64_t pc);

/* The registers that are judged at INSTRUCTION, which may be NULL. */
struct regset inspection_judged_at(const struct inspection *in,
				   const struct instruction *instruction);

/* As audit_note(), for a fault of no table. */
struct code_fault *inspection_note(const struct inspection *in, struct instruction *instruction,
				   enum fault_kind kind, int reg, uint64_t sample);
