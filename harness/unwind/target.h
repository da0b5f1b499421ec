/* A target's ABI, with the tables that the frame loop derives from it once. */
#pragma once

#include "arch/arch.h"
#include "arch/fallback.h"

enum {
	TARGET_DIRECT_COLUMNS = 128
};

struct target {
	const struct arch *arch;
	const struct fallback *fallback; /* never NULL, but may be empty */
	struct regset unchanged, constant;
	uint64_t perf_mask; /* the preferred one */
	int8_t index_of_column[TARGET_DIRECT_COLUMNS];
};

void target_init(struct target *target, const struct arch *arch);

/* NULL for NULL. The result lives for ever. */
const struct target *target_of(const struct arch *arch);

/* A register's index, or -1. */
static inline int target_reg(const struct target *target, int64_t dwarf)
{
	return (uint64_t)dwarf < TARGET_DIRECT_COLUMNS ? target->index_of_column[dwarf]
						       : arch_reg_by_dwarf(target->arch, dwarf);
}
