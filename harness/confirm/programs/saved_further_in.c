/* A leaf saves s1 and changes it. Its caller leaves s1 alone. */
/* @target mips64el */
/* @register s1 */
void inner(void);

__attribute__((noinline)) static void leaf(void)
{
#ifdef __mips__
	__asm__ volatile("daddiu $17, $17, 1; sd $0, 0($0)" : : : "$17", "memory");
#endif
}

void inner(void)
{
#if defined(__mips__) && defined(CONTROL)
	__asm__ volatile("" : : : "$17");
#endif
	leaf();
	__asm__ volatile("");
}
