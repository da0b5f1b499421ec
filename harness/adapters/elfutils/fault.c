#include "harness/adapters/elfutils/fault.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/base/io.h"
#include "harness/base/macros.h"

enum {
	GUARD_BYTES = 4096
};

static _Thread_local const struct sample_message *volatile watched;
static struct sigaction earlier;
static bool gives_backtraces;
_Thread_local sigjmp_buf *volatile fault_escape;

static bool is_just_past(uintptr_t address, const void *buffer, size_t size)
{
	return address - ((uintptr_t)buffer + size) < GUARD_BYTES;
}

/* What is known of a bad access without any symbol. */
struct access {
	const char *name; /* heads the backtrace, for an entry's `crash-in`; may be NULL */
	const char *words;
};

/* Where the pc is not known, the address alone must do. */
static bool is_null_call(uintptr_t address, UNUSED const ucontext_t *context)
{
#ifdef __x86_64__
	if (context->uc_mcontext.gregs[REG_RIP])
		return false;
#endif
	return !address;
}

static struct access describe(uintptr_t address, const ucontext_t *context,
			      const struct sample_message *sample)
{
	if (address < GUARD_BYTES)
		return (struct access){is_null_call(address, context) ? "(null-call)" : NULL,
				       "null dereference\n"};
	if (sample && is_just_past(address, sample->stack, sample->stack_size))
		return (struct access){"(past-the-stack)", "read past the end of the stack\n"};
	if (sample && is_just_past(address, sample->regs, sample->n_regs * sizeof(*sample->regs)))
		return (struct access){"(past-regs)", "read past the end of regs\n"};
	if (sample &&
	    is_just_past(address, sample->regs_mapping, sample->n_regs_mapping * sizeof(int)))
		return (struct access){"(past-regs_mapping)",
				       "read past the end of regs_mapping\n"};
	return (struct access){NULL, ""};
}

static void say(const char *text)
{
	io_write_all(STDERR_FILENO, text, strlen(text));
}

/*
 * The instruction faults again on return, under the earlier action: the
 * default, or a sanitizer's.
 */
static void on_fault(int number, siginfo_t *info, void *context)
{
	if (fault_escape)
		siglongjmp(*fault_escape, 1);
	if (info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR) {
		const struct access access = describe((uintptr_t)info->si_addr, context, watched);

		say(access.words);
		if (access.name && gives_backtraces) {
			say(BACKTRACE_PREFIX);
			say(access.name);
			say("\n");
		}
	}
	sigaction(number, &earlier, NULL);
	if (info->si_code <= 0)
		raise(number);
}

void fault_install(void)
{
	gives_backtraces = getenv(BACKTRACE_VARIABLE);
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
		  &earlier);
}

void fault_watch(const struct sample_message *sample)
{
	watched = sample;
}
