/* Which faults of one block the expectations excuse, and which of their pins no longer hold. */
#pragma once

#include "harness/run/scoring.h"

/* One kind of fault in one frame, in registers that have the same rule and the same standing. */
struct fault {
	enum verdict verdict;
	size_t frame; /* NO_FRAME if it is unknown */
	struct regset regs;
	struct features
		features; /* of the step, or if it is `charged`, the requirements that it breaks */
	struct features rule; /* those that belong to these registers alone */
	bool charged;
	/* The gate fills the rest. */
	bool starts_here; /* else it only follows from one of the callee's, and is as new as that */
	bool excused, is_new;
	const struct known_entry *entry; /* that covers it, even if it is not pinned; or NULL */
};

struct gate *gate_create(const struct job *job, const struct scoring *scoring);
void gate_destroy(struct gate *gate);
DEFINE_AUTO(gate, gate_destroy)

/* The next three are about this trial. */
void gate_begin(struct gate *gate, const struct trial *trial);

/* Narrows the fault to registers with one standing, and fills that in. CAUSE may be NULL. */
void gate_weigh(const struct gate *gate, struct fault *fault, const struct fault *cause);

/* Adds to STALE, by verdict, the registers whose pins FAULTS do not meet. Whether they fail the
 * run. */
bool gate_find_stale(const struct gate *gate, const GArray *faults, struct regset *stale);

/* The pinned extras, if the answer falls short of them; else NULL. */
const struct extras *gate_missed_extras(const struct gate *gate);

/* What the expectations cover here and the adapter does not declare; or NULL. The caller frees it.
 */
char *gate_undeclared(const struct gate *gate);

/* Of the code whose rules find FRAME. The names last as long as the sample; the function may be
 * NULL. */
const char *step_module(const struct sample *sample, size_t frame, const char **function);
