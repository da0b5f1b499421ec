/* GCC moves the unlikely part of a function away. The likely part is then walked. */
/* @target x86_64 */
/* @control -fno-reorder-blocks-and-partition */
void inner(void);
void stop(void);

static volatile int never;

__attribute__((cold, noinline)) static void rarely(long a, long b, long c, long d, long e, long f,
						   long g)
{
	never = (int)(a + b + c + d + e + f + g);
}

void inner(void)
{
	volatile long room[4] = {0};

	if (never) {
		rarely(never, never, never, never, never, never, never);
		never = 2;
		return;
	}
	stop();
	room[0]++;
}
