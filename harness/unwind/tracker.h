/* The tracker's parts. Locks nest in this order: the thread map's, the tracker's, the cache's. */
#pragma once

#include "harness/unwind/address_map.h"
#include "harness/unwind/thread_map.h"

enum {
	ATTRIBUTE_LIMIT = FC_ATTR_TABLES + 1,
	WORKSPACE_SLOTS = 64,
	CACHE_LINE = 64,
};

struct settings {
	uint64_t number[ATTRIBUTE_LIMIT]; /* by fc_attribute */
	int *regs_mapping;
	size_t n_regs_mapping;
};

enum slot_state {
	SLOT_FREE,
	SLOT_BUSY,
	SLOT_INSPECTED, /* for a few instructions, by a thread that has changed a map */
};

/* Padded, so that threads in different slots share no cache line. */
struct workspace_slot {
	atomic_int state;
	struct workspace *workspace;
	char padding[2 * CACHE_LINE - 2 * sizeof(void *)];
};

struct fc_tracker {
	atomic_ulong settings_serial; /* never 0; changes with `settings` */
	struct workspace_slot slots[WORKSPACE_SLOTS];
	pthread_mutex_t lock; /* for the next two */
	struct settings settings;
	struct id_table processes;
	struct file_cache *files;
	struct thread_map threads;
};

uint64_t tracker_number(struct fc_tracker *tracker, enum fc_attribute key);

/* Replaces *COPY, whose mapping is the caller's to free. False if memory ran out. */
bool tracker_copy_settings(struct fc_tracker *tracker, struct settings *copy,
			   unsigned long *serial);
