/* Waits in a signal handler on an alternate stack, as a hung crash handler does. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
static void handler(int s)
{
	write(1, "in\n", 3);
	sleep(20);
}
int main(void)
{
	sigaltstack(&(stack_t){malloc(65536), 0, 65536}, 0);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
	return raise(SIGUSR1);
}
