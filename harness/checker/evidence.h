/* How far a sample's input and the program's own CFI can carry any unwinder. */
#pragma once

#include "harness/checker/features.h"

enum evidence_kind {
	EVIDENCE_COMPLETE,
	EVIDENCE_NO_CFI,
	EVIDENCE_BAD_CFI,
	EVIDENCE_OUTSIDE_SAMPLE,
	EVIDENCE_SWITCHING,
	EVIDENCE_TRUTH_LOST,
	EVIDENCE_PARTIAL,    /* nothing obstructs the frames that have a truth */
	EVIDENCE_UNREADABLE, /* the recorder could not read the code's module */
	EVIDENCE_COUNT,
};

extern const char *const evidence_names[EVIDENCE_COUNT];

/* The part of the recorded state that an unwinder is given. */
struct view {
	struct regset regs;
	uint64_t stack_address;
	size_t stack_size;
	bool lacks_keys; /* a signed return address is of no use */
};

/* The registers of one frame that each kind of obstacle stands in the way of. */
struct obstacles {
	struct regset no_cfi, bad_cfi, outside;
};

/* The way to one frame. Most are like many others, so a store keeps equal ones once. */
struct way {
	struct obstacles obstacles;
	struct step_facts facts;
	struct regset judged; /* those of pc, sp and the preserved that have a truth there */
	/* The preserved registers, counted by the obstacle_to() each. This must come last. */
	uint16_t register_evidence[EVIDENCE_OUTSIDE_SAMPLE + 1];
};

struct evidence {
	enum evidence_kind kind;
	/*
	 * The first frame whose pc or sp is obstructed. The frame count if only the end of the
	 * stack is, and SIZE_MAX if nothing is.
	 */
	size_t first_obstructed;
	size_t first_borrowing; /* the first frame whose row has a borrowed value, or SIZE_MAX */
	unsigned table_kinds;	/* a bit for each table that a module of its steps has */
	bool has_damage;	/* of a table, which an unwinder may get round */
	/* One for each true frame, and one more whose pc stands for the end of the stack. */
	const struct way **ways;
	size_t count;
	struct way_store *store; /* which owns the ways */
};

/* For one target. It is no cache: every step is taken afresh, and only then compared. */
struct way_store *way_store_create(void);
void way_store_unref(struct way_store *store);
DEFINE_AUTO(way_store, way_store_unref)

typedef void step_observer(void *context, const struct stepper *stepper, const struct step *step);

/* What samples that are examined one after another may share. Each may be NULL. */
struct examiner {
	struct way_store *store;
	step_observer *observe; /* sees each step */
	void *context;
};

/* EXAMINER may be NULL. The caller frees the result with evidence_deinit(). */
void evidence_init(struct evidence *evidence, const struct examiner *examiner,
		   const struct checker *checker, const struct sample *sample,
		   const struct view *view);
void evidence_deinit(struct evidence *evidence);

/* EVIDENCE_COMPLETE, or of the obstacles to any of REGS the one that excuses most. */
enum evidence_kind obstacle_to(const struct obstacles *obstacles, struct regset regs);

static inline struct regset obstructed_regs(const struct obstacles *obstacles)
{
	return regset_or(regset_or(obstacles->no_cfi, obstacles->bad_cfi), obstacles->outside);
}
