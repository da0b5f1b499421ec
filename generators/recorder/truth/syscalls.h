/* The guest's system calls that the tracer must know of. Both engines report each one. */
#pragma once

#include "generators/recorder/truth/tracer.h"

struct syscall {
	int64_t number;
	uint64_t arguments[3];
};

void syscall_begin(struct traced_thread *thread, const struct syscall *call);
void syscall_end(struct traced_thread *thread, const struct syscall *call, uint64_t result);

/* Whether CALL is NUMBER, where 0 stands for a call that the target lacks. */
static inline bool syscall_is(const struct syscall *call, int number)
{
	return number && call->number == number;
}
