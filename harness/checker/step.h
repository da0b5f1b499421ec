/* One CFI row, applied to true frame N and compared with true frame N + 1. Plain and uncached. */
#pragma once

#include "harness/checker/derivation.h"

struct checker {
	const struct arch *arch;
	uint64_t signature_mask;
	table_order tables; /* the order in which they are asked; ALL_TABLES at first */
	struct regset preserved, unchanged;
	/* For naming features. */
	struct regset constant, link, floats, vectors, fields;
	int frame_pointer;		  /* or -1 */
	const struct module *replacement; /* one that was mapped where another had been; or NULL */
};

void checker_init(struct checker *checker, const struct arch *arch, uint64_t signature_mask);

struct step {
	size_t frame;
	enum row_status status;
	const struct mapping *mapping; /* NULL if the pc is in none */
	/* Registers of the caller. Past the last frame there is only the pc: it must be undefined
	 * or 0. */
	struct regset wrong;	 /* the row contradicts the truth, or cannot be followed */
	struct regset undefined; /* the row says nothing of use */
	struct regset borrowed;	 /* right only because a callee left a scratch register alone */

	const struct cfi_entry *entry; /* NULL if none covers the pc */
	const char *table;	/* the name of the one that has the row, or the damage; else NULL */
	const char *damage;	/* a sentence, for ROW_DAMAGED */
	const char *unreadable; /* for ROW_ABSENT: why there may be a row all the same; or NULL */
	/* If the row is absent but this is a signal trampoline: the frame that gives `derived`. */
	const struct signal_frame *by_signal_frame;
	/* The rest holds for ROW_FOUND, and `derived` and `regs` for a signal frame too. */
	struct cfi_row row;
	struct derivation cfa;
	struct regset derived; /* the pc, sp and those with a rule; the others keep their value */
	struct derivation regs[MAX_REGS];
};

/* Walks a sample's true frames. */
struct stepper {
	const struct checker *checker;
	const struct sample *sample;
	size_t next;
	/* The truth of the step's frame, and the last known value of each scratch register. */
	struct regs state;
	struct regset carried; /* those of STATE that neither the truth nor a row vouches for */
	struct step step;
};

void stepper_init(struct stepper *stepper, const struct checker *checker,
		  const struct sample *sample);

/* NULL after the outermost step that has a truth. The result holds until the next call. */
const struct step *stepper_next(struct stepper *stepper);

/*
 * The latest step again, by another of the module's tables alone. False if that table gave the
 * latest step itself, or has nothing to say there.
 */
bool stepper_aside(const struct stepper *stepper, enum table_kind kind, struct step *aside);

/* Goes on to the step from FRAME; NULL if there is no such frame. */
const struct step *stepper_seek(struct stepper *stepper, size_t frame);
