/* GCC describes a function only in .debug_frame. */
/* @target x86_64 */
/* @flags -fno-asynchronous-unwind-tables */
/* @control -fasynchronous-unwind-tables */
void inner(void);
void stop(void);

void inner(void)
{
	volatile long room[4] = {0};

	stop();
	room[0]++;
}
