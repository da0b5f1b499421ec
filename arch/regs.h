/* Register sets and values. An index is a row of the architecture's table, not a DWARF number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	REG_PC, /* every table starts with these two */
	REG_SP,
	MAX_REGS = 128,
};

struct regset {
	uint64_t bits[MAX_REGS / 64];
};

static inline bool regset_has(struct regset set, int index)
{
	return (index < 64 ? set.bits[0] : set.bits[1]) >> (index & 63) & 1;
}

/* No word is chosen by an index here, which would keep a set out of the processor's registers. */
static inline struct regset regset_of(int index)
{
	const uint64_t bit = UINT64_C(1) << (index & 63);

	return (struct regset){{index < 64 ? bit : 0, index < 64 ? 0 : bit}};
}

static inline struct regset regset_or(struct regset a, struct regset b)
{
	return (struct regset){{a.bits[0] | b.bits[0], a.bits[1] | b.bits[1]}};
}

static inline struct regset regset_and(struct regset a, struct regset b)
{
	return (struct regset){{a.bits[0] & b.bits[0], a.bits[1] & b.bits[1]}};
}

static inline struct regset regset_minus(struct regset a, struct regset b)
{
	return (struct regset){{a.bits[0] & ~b.bits[0], a.bits[1] & ~b.bits[1]}};
}

static inline void regset_add(struct regset *set, int index)
{
	*set = regset_or(*set, regset_of(index));
}

static inline void regset_remove(struct regset *set, int index)
{
	*set = regset_minus(*set, regset_of(index));
}

static inline bool regset_any(struct regset set)
{
	return set.bits[0] | set.bits[1];
}

static inline bool regset_equal(struct regset a, struct regset b)
{
	return a.bits[0] == b.bits[0] && a.bits[1] == b.bits[1];
}

static inline unsigned regset_count(struct regset set)
{
	return (unsigned)(__builtin_popcountll(set.bits[0]) + __builtin_popcountll(set.bits[1]));
}

/* The lowest member that is at least FROM, or -1. */
static inline int regset_next(struct regset set, unsigned from)
{
	if (from < 64 && set.bits[0] >> from)
		return (int)from + __builtin_ctzll(set.bits[0] >> from);
	from = from < 64 ? 0 : from - 64;
	if (from < 64 && set.bits[1] >> from)
		return 64 + (int)from + __builtin_ctzll(set.bits[1] >> from);
	return -1;
}

/* SET is evaluated on every round. */
#define regset_each(index, set) \
	for (int index = regset_next(set, 0); (index) >= 0; (index) = regset_next(set, (index) + 1))

/* For the recorder's hottest loops. SET must not change, and the body must not use `break`. */
#define regset_each_quickly(index, set)                                                   \
	for (int index##_word = 0; index##_word < MAX_REGS / 64; index##_word++)          \
		for (uint64_t index##_left = (set).bits[index##_word], index;             \
		     index##_left &&                                                      \
		     ((index) = 64 * index##_word + __builtin_ctzll(index##_left), true); \
		     index##_left &= index##_left - 1)

static const struct regset REGSET_ALL = {{UINT64_MAX, UINT64_MAX}};
static const struct regset REGSET_PC_SP = {{1U << REG_PC | 1U << REG_SP, 0}};

/* A value means something only if its register is known: unknown is not zero. */
struct regs {
	struct regset known;
	uint64_t value[MAX_REGS];
};

static inline void regs_set(struct regs *regs, int index, uint64_t value)
{
	regset_add(&regs->known, index);
	regs->value[index] = value;
}
