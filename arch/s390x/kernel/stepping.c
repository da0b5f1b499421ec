/*
 * Only for `make check-kernel`. When a branch is taken, qemu-system 10.0 can report the
 * step one instruction late. It reports a PER branch event at once, so each step asks for that
 * too.
 */
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/types.h>

enum {
	/* PT_CR_9, and its bit for successful branches. */
	PER_CONTROL = 0x160,
	BRANCH_EVENT_BIT = 31,
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
long __real_ptrace(int request, pid_t tid, void *address, void *data);
long __wrap_ptrace(int request, pid_t tid, void *address, void *data);

long __wrap_ptrace(int request, pid_t tid, void *address, void *data)
{
	const size_t events = (size_t)(request == PTRACE_SINGLESTEP) << BRANCH_EVENT_BIT;

	if (events || request == PTRACE_CONT || request == PTRACE_SYSCALL ||
	    request == PTRACE_DETACH)
		__real_ptrace(PTRACE_POKEUSER, tid, (void *)PER_CONTROL, (void *)events);
	return __real_ptrace(request, tid, address, data);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
