/* The first instruction of a function in two parts faults. */
/* @target aarch64 */
/* @qemu -cpu cortex-a57 */
/* @flags -freorder-blocks-and-partition */
/* @control -fno-reorder-blocks-and-partition */
/* @register x19 */
/* @unchanged */
void inner(void);
void split(const volatile int *pointer);

static volatile int never;
static int *volatile nowhere;

__attribute__((cold, noinline)) static void rarely(void)
{
	never++;
}

__attribute__((noinline)) void split(const volatile int *pointer)
{
	if (*pointer) {
		rarely();
		never = 2;
	}
}

void inner(void)
{
	split(nowhere);
	__asm__ volatile("");
}
