/*
 * What is done to a recorded sample before it is sent: a few operations, written
 * "stack=20 drop=rbx". Recordings that `fuzz` saves hold this text, so a name never changes
 * meaning.
 */
#pragma once

#include "arch/arch.h"
#include "harness/suites/malformed/contract.h"

/*
 * docs/malformed.md describes each. A later kind does more harm, and names
 * a mixed mutation's case.
 */
enum op_kind {
	/* Only in streams. */
	OP_PID,
	OP_TID,
	OP_NEW_PROCESS,
	OP_ELF,
	OP_FORM, /* of the program that OP_SIBLING forges */
	OP_LIST_THREADS,
	OP_LIMIT,
	OP_FRAME,
	OP_IN_FILE, /* with the next: sp points into the forged program, and no stack is sent */
	OP_SIBLING,
	OP_MARK_SCRATCH,
	/* Harmless. */
	OP_MASK,
	OP_FIRST_CALL,
	OP_MISALIGN,
	OP_SHUFFLE,
	OP_MINIMAL,
	OP_PAD,
	OP_INSERT,
	OP_REPEAT,
	OP_HIGH,
	/* Less information. */
	OP_STACK,
	OP_DROP,
	OP_SURPLUS,
	OP_REGS,
	OP_MAPPING,
	/* False information. */
	OP_CLAIM_MASK,
	OP_ABI,
	OP_FLIP,
	OP_FILL,
	OP_CYCLE,
	OP_SET,
	OP_CONFLICT,
	OP_FOREIGN,
	OP_CFI,
	OP_WIPE_CFI,
	OP_KINDS,
};

/* A register is its index in the target's table, and a target its index in `arches`. */
struct op {
	enum op_kind kind;
	uint64_t a, b;
};

static inline size_t arch_index(const struct arch *arch)
{
	size_t index = 0;

	while (arches[index] != arch)
		index++;
	return index;
}

enum {
	MAX_OPS = 6
};

struct mutation {
	unsigned count;
	struct op ops[MAX_OPS];
};

#define MUTATION(...) \
	((struct mutation){sizeof((struct op[]){__VA_ARGS__}) / sizeof(struct op), {__VA_ARGS__}})

enum harm {
	HARM_NONE,
	HARM_REMOVES,
	HARM_CORRUPTS,
};

enum harm mutation_harm(const struct mutation *mutation, const struct arch *arch);

/* The last operation of this kind, or NULL. */
const struct op *mutation_find(const struct mutation *mutation, enum op_kind kind);

/* One bit for each kind of operation. */
uint64_t mutation_kinds(const struct mutation *mutation);

void mutation_remove(struct mutation *mutation, unsigned index);

/* Without the operations that must not matter to the answer: ids, limits and the like. */
struct mutation mutation_without_history(struct mutation mutation);

/* Whether it means anything to an unwinder that takes a perf mask and no regs_mapping. */
bool mutation_suits_perf(const struct mutation *mutation);

/* The case that its most harmful operation belongs to. */
const struct setting *mutation_case(const struct mutation *mutation, const struct arch *arch);

/* "none" if it is empty. The caller frees it. */
char *mutation_text(const struct mutation *mutation, const struct arch *arch);

/* Refuses the operations of streams. Any numbers are safe to apply. */
bool mutation_parse(struct mutation *mutation, const char *text, const struct arch *arch,
		    struct fc_error *err);
