/* A function saves d8 and changes it. */
/* @target arm */
/* @register d8 */
void inner(void);
void stop(void);

void inner(void)
{
#if defined(__arm__) && !defined(CONTROL)
	__asm__ volatile("vmov.f64 d8, #1.0" : : : "d8");
#endif
	stop();
	__asm__ volatile("nop");
}
