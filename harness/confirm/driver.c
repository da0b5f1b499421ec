/*
 * Each program in programs/ defines inner(), and faults in it or in stop(). Whatever walks the
 * stack then must find outer() and main(). Built with CONTROL, a program says the same in a plainer
 * way.
 */
#include <signal.h>
#include <unistd.h>

void inner(void);
void outer(void);
void stop(void);
__attribute__((weak)) void walk(void); /* one of walkers/, which prints each pc */

static int *volatile nowhere;

__attribute__((noinline)) void stop(void)
{
	*nowhere = 0; // NOLINT(clang-analyzer-core.NullDereference)
}

__attribute__((noinline)) void outer(void)
{
	inner();
	__asm__ volatile("nop"); /* no tail call */
}

static void on_fault(__attribute__((unused)) int number)
{
	walk(); // NOLINT(bugprone-signal-handler)
	_exit(write(STDOUT_FILENO, "walked\n", 7) < 0);
}

int main(void)
{
	if (walk)
		signal(SIGSEGV, on_fault);
	outer();
	return 0;
}
