/* A handler that was installed with SA_SIGINFO faults. gdb lets SIGALRM pass. */
/* @target s390x */
#include <signal.h>
#include <stddef.h>

void inner(void);
void stop(void);

static void handler(__attribute__((unused)) int number)
{
	stop();
	__asm__ volatile("");
}

void inner(void)
{
	struct sigaction action = {.sa_handler = handler};

#ifndef CONTROL
	action.sa_flags = SA_SIGINFO;
#endif
	sigaction(SIGALRM, &action, NULL);
	raise(SIGALRM);
	__asm__ volatile("");
}
