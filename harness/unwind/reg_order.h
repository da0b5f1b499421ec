/* The order of a sample's registers, compiled. It is kept, since the next sample's is the same. */
#pragma once

#include "harness/unwind/target.h"

enum {
	REG_ORDER_MAX_KEPT = 512 /* a longer mapping is compiled for each sample */
};

struct reg_order {
	/* What it was compiled from. */
	const struct target *target;
	uint64_t perf_mask; /* 0 for a mapping */
	size_t count;
	int mapping[REG_ORDER_MAX_KEPT];

	struct regset known;
	unsigned move_count;
	struct reg_move {
		uint32_t from, to;
		uint64_t mask;
	} moves[MAX_REGS];
};

/* COUNT is the number of registers that have both a value and an entry. */
void reg_order_compile(struct reg_order *order, const struct target *target, const int *mapping,
		       size_t count);
void reg_order_compile_perf(struct reg_order *order, const struct target *target, uint64_t mask,
			    size_t count);

static inline void reg_order_use(struct reg_order *order, const struct target *target,
				 const int *mapping, size_t count)
{
	if (order->target != target || order->perf_mask || order->count != count ||
	    count > REG_ORDER_MAX_KEPT ||
	    memcmp(order->mapping, mapping, count * sizeof(*mapping)) != 0)
		reg_order_compile(order, target, mapping, count);
}

static inline void reg_order_use_perf(struct reg_order *order, const struct target *target,
				      uint64_t mask, size_t count)
{
	if (order->target != target || order->perf_mask != mask || order->count != count)
		reg_order_compile_perf(order, target, mask, count);
}

/* Sets the VALUES, by register index, of the `known` registers. */
static inline void reg_order_load(const struct reg_order *order, const uint64_t *regs,
				  uint64_t *restrict values)
{
#pragma GCC unroll 4
	for (unsigned i = 0; i < order->move_count; i++)
		values[order->moves[i].to] = regs[order->moves[i].from] & order->moves[i].mask;
}
