/* GCC writes .eh_frame itself, and gives addresses as they are. */
/* @target x86_64 */
/* @flags -fno-dwarf2-cfi-asm */
/* @control -fdwarf2-cfi-asm */
void inner(void);
void stop(void);

void inner(void)
{
	volatile long room[4] = {0};

	stop();
	room[0]++;
}
