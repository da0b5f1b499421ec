/* QEMU 7.2 enters an x86_64 handler with sp misaligned, and this one then dies. */
#include <signal.h>
#include <stdio.h>
static void handler(int s)
{
	char text[64];
	snprintf(text, sizeof text, "%f", s * 1.5);
}
int main(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	puts("survived");
}
