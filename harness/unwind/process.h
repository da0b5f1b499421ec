/* A process's mappings. */
#pragma once

#include "harness/unwind/framecheck.h"
#include "harness/unwind/module.h"

struct unwind_mapping {
	struct unwind_mapping *next;
	uint64_t start, end, bias;
	struct unwind_module module;
};

struct unwind_mapping *process_find_mapping(struct fc_process *process, uint64_t address);
