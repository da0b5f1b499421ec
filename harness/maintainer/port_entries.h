/*
 * For `port`: holds libdw's two sample entry points to the truth. A fault that the same sample has
 * through dwfl_attach_state is in libdw's CFI code, which a port does not touch.
 */
#pragma once

#include "harness/maintainer/gate.h"

enum {
	/* One for each layout of the sample entry, and then the perf entry with its preferred mask.
	 */
	PORT_PERF_ROW = LAYOUT_COUNT,
	PORT_ROWS,
};

struct port_row {
	uint64_t samples, faulty, shared; /* the last: faulty through dwfl_attach_state as well */
	uint64_t complete,
		whole_stacks; /* those whose CFI leads to the end; those that got there */
	/* The worst of the faulty. */
	struct judgement judgement;
	struct example example;
};

/* The run's unwinders are in the order of enum libdw_entry. */
bool port_entries_judge(const struct run_options *options, uint64_t preferred_mask,
			struct port_row rows[PORT_ROWS], struct fc_error *err);
