/* work() has a wrong row. It is called 100 times, and the first argv[1] calls leave by a jump. */
#include <stdlib.h>

static void *place[5];

__attribute__((noipa)) void work(int jumps)
{
	__asm__ volatile(".cfi_adjust_cfa_offset 16\n nop\n .cfi_adjust_cfa_offset -16\n nop");
	if (jumps)
		__builtin_longjmp(place, 1);
}

int main(__attribute__((unused)) int argc, char **argv)
{
	static volatile int i;

	for (i = 0; i < 100; i++) {
		if (!__builtin_setjmp(place))
			work(i < atoi(argv[1]));
	}
	return 0;
}
