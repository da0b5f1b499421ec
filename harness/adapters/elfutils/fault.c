#include "harness/adapters/elfutils/fault.h"

#include <signal.h>
#include <unistd.h>

#include "harness/base/io.h"
#include "harness/base/macros.h"

enum {
	GUARD_BYTES = 4096
};

static _Thread_local const struct sample_message *volatile watched;
static struct sigaction earlier;
_Thread_local sigjmp_buf *volatile fault_escape;

static bool is_just_past(uintptr_t address, const void *buffer, size_t size)
{
	return address - ((uintptr_t)buffer + size) < GUARD_BYTES;
}

static const char *describe(uintptr_t address, const struct sample_message *sample)
{
	if (address < GUARD_BYTES)
		return "null dereference\n";
	if (!sample)
		return "";
	if (is_just_past(address, sample->stack, sample->stack_size))
		return "read past the end of the stack\n";
	if (is_just_past(address, sample->regs, sample->n_regs * sizeof(*sample->regs)))
		return "read past the end of regs\n";
	if (is_just_past(address, sample->regs_mapping, sample->n_regs_mapping * sizeof(int)))
		return "read past the end of regs_mapping\n";
	return "";
}

/*
 * The instruction faults again on return, under the earlier action: the
 * default, or a sanitizer's.
 */
static void on_fault(int number, siginfo_t *info, UNUSED void *context)
{
	const bool has_address = info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR;
	const char *text = has_address ? describe((uintptr_t)info->si_addr, watched) : "";

	if (fault_escape)
		siglongjmp(*fault_escape, 1);
	io_write_all(STDERR_FILENO, text, strlen(text));
	sigaction(number, &earlier, NULL);
	if (info->si_code <= 0)
		raise(number);
}

void fault_install(void)
{
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
		  &earlier);
}

void fault_watch(const struct sample_message *sample)
{
	watched = sample;
}
