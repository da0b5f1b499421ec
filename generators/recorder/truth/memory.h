/* Guest memory at addresses that the guest chose, and that may be unmapped. They take the lock. */
#pragma once

#include "generators/recorder/truth/shadow.h"

struct memory {
	struct shadow *shadow;
	struct segment nearby; /* saves the stub a request for each word */
};

/* An ADDRESS below the segment wraps to a large offset. */
static inline bool segment_covers(const struct segment *segment, uint64_t address, size_t size)
{
	return segment->bytes && size <= segment->size &&
	       address - segment->address <= segment->size - size;
}

/* A signal_reader, with a struct memory as context. That holds until the guest runs again. */
bool memory_read(void *context, uint64_t address, void *bytes, size_t size);

/* The word at ADDRESS, or 0. */
uint64_t memory_word(struct shadow *shadow, uint64_t address);

/* The same in the running function's frame, which mostly needs no search of the mappings. */
uint64_t memory_frame_word(struct shadow *shadow, uint64_t address);

bool memory_is_readable(struct shadow_context *context, uint64_t address);

/* The end of the readable mapping around ADDRESS, or else that. The caller holds the lock. */
uint64_t memory_end_under_lock(struct shadow_context *context, uint64_t address);

/* The stack that SP is the first sp of, with up to REACH bytes above it. */
struct stack memory_stack_at(struct shadow_context *context, uint64_t sp, uint64_t reach);

/* The same, for a caller that holds the lock. */
struct stack memory_stack_under_lock(struct shadow_context *context, uint64_t sp, uint64_t reach);

/* As memory_stack_at(), for a new thread. Its cost does not grow with the number of threads. */
struct stack memory_first_stack(struct shadow_context *context, uint64_t sp, uint64_t reach);

/* For shadow_context.mmaps. */
GTree *memory_table_create(void);

/* After a call of mmap, if IS_MAPPED, or one that has unmapped or moved [START, END). */
void memory_note_mapping(struct shadow_context *context, uint64_t start, uint64_t end,
			 bool is_mapped);

/* After the guest's mappings have changed. */
void memory_forget(struct shadow_context *context);
