/* A function that only .debug_frame describes saves v31. */
/* @target ppc64le */
/* @flags -fno-asynchronous-unwind-tables */
void inner(void);
void stop(void);

void inner(void)
{
#if defined(__powerpc64__) && !defined(CONTROL)
	__asm__ volatile("" : : : "v31");
#endif
	stop();
	__asm__ volatile("nop");
}
