/* gold gives .eh_frame the type SHT_X86_64_UNWIND. */
/* @target x86_64 */
/* @link -fuse-ld=gold */
void inner(void);
void stop(void);

void inner(void)
{
	volatile long room[4] = {0};

	stop();
	room[0]++;
}
