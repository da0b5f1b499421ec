/* Puts libdw's answers about a target into the description, for the judge to check. */
#pragma once

#include "arch/arch.h"
#include "harness/adapters/kit.h"

/* False if libdw crashed. */
bool query_perf_mask(uint16_t machine, uint64_t *mask);

/* Leaves out the queries that this libdw lacks. */
void queries_declare(struct kit_reply *reply, const struct arch *arch);
