/* Follows the guest into the processes that it forks and the programs that it execs. */
#pragma once

#include "generators/recorder/engines/channel.h"
#include "generators/recorder/truth/syscalls.h"

/* Around fork(), in the thread that forks. They hold the tracer's lock in between. */
void tree_before_fork(struct channel *channel, struct tracer *tracer);
void tree_after_fork_in_parent(struct channel *channel, struct tracer *tracer);

/* The child's own channel takes the place of CHANNEL. False if it has none, and is not followed. */
bool tree_after_fork_in_child(struct channel *channel, struct traced_thread *thread);

/* Before an execve. It starts QEMU on the new program, and returns only if it could not. */
void tree_exec(struct channel *channel, struct traced_thread *thread, const struct syscall *call);

/* In that QEMU, before anything is recorded. */
void tree_after_exec(struct channel *channel);

/* After a wait4 that has left a child's status at STATUS_ADDRESS, unless that is 0. */
void tree_after_wait(struct channel *channel, struct traced_thread *thread,
		     uint64_t status_address);
