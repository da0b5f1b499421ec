/* A handler that was installed with SA_SIGINFO walks the stack. Every frame has a rule for sp. */
/* @target s390x */
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

void inner(void);
void walk(void);

static int *volatile nowhere;

static void handler(__attribute__((unused)) int number)
{
	walk(); // NOLINT(bugprone-signal-handler)
	_exit(0);
}

void inner(void)
{
	struct sigaction action = {.sa_handler = handler};

#ifndef CONTROL
	action.sa_flags = SA_SIGINFO;
#endif
	sigaction(SIGSEGV, &action, NULL);
	*nowhere = 0; // NOLINT(clang-analyzer-core.NullDereference)
}
