/* Coroutines that share one stack and are copied out and in, as in greenlet, libco and libaco. */
#include <string.h>
#include <ucontext.h>
#define N __attribute__((noipa))
static char shared[65536] __attribute__((aligned(16))), saved[2][65536];
static ucontext_t scheduler, context[2];
static int current;
N void probe(void)
{
	__asm__ volatile("");
}
N void yield(void)
{
	swapcontext(&context[current], &scheduler);
	probe();
	__asm__ volatile("");
}
N void middle(void)
{
	yield();
	probe();
	__asm__ volatile("");
}
N void first(void)
{
	for (;;) {
		middle();
		__asm__ volatile("");
	}
}
N void second(void)
{
	for (;;) {
		middle();
		__asm__ volatile("");
	}
}
int main(void)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&context[i]);
		context[i].uc_stack = (stack_t){.ss_sp = shared, .ss_size = sizeof shared};
		makecontext(&context[i], i ? second : first, 0);
		memcpy(saved[i], shared, sizeof shared);
	}
	for (int i = 0; i < 6; i++) {
		current = i % 2;
		memcpy(shared, saved[current], sizeof shared);
		swapcontext(&scheduler, &context[current]);
		memcpy(saved[current], shared, sizeof shared);
	}
}
