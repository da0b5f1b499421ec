/* The state of one unwind, shared by the frame loop and the expression evaluator. */
#pragma once

#include "harness/cfi/row.h"
#include "harness/unwind/process.h"

struct fc_frame {
	const struct arch *arch;
	struct regs regs;
	bool interrupted;
};

struct walk {
	const struct arch *arch;
	struct fc_process *process;
	const struct fc_sample *sample;
	uint64_t stack_address;
	const struct fc_frame *frame;	      /* the one being unwound */
	const struct unwind_mapping *mapping; /* which holds its pc */
	enum fc_stop failure;		      /* why the last read or evaluation failed */
};

static inline bool walk_fail(struct walk *walk, enum fc_stop reason)
{
	walk->failure = reason;
	return false;
}

bool walk_read_register(struct walk *walk, uint64_t column, uint64_t *value);
bool walk_read_memory(struct walk *walk, uint64_t address, size_t size, uint64_t *value);

/* CFA, unless NULL, is pushed first. */
bool walk_evaluate(struct walk *walk, struct cfi_expression expression, const uint64_t *cfa,
		   uint64_t *result);
