/* Guest memory at addresses that the guest chose, and that may be unmapped. All take the lock. */
#pragma once

#include "generators/recorder/truth/shadow.h"

struct memory {
	struct shadow *shadow;
	struct segment nearby; /* saves the stub a request for each word */
};

/* A signal_reader, with a struct memory as context. That holds until the guest runs again. */
bool memory_read(void *context, uint64_t address, void *bytes, size_t size);

/* The word at ADDRESS, or 0. */
uint64_t memory_word(struct shadow *shadow, uint64_t address);

bool memory_is_readable(struct shadow_context *context, uint64_t address);

/* The stack that SP is the first sp of, with up to REACH bytes above it. */
struct stack memory_stack_at(struct shadow_context *context, uint64_t sp, uint64_t reach);

/* After the guest's mappings have changed. */
void memory_forget(struct shadow_context *context);
