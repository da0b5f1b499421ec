/* A timer's handler leaves by siglongjmp, and sometimes interrupts a longjmp, which never lands. */
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
static sigjmp_buf out;
static jmp_buf jb;
static volatile int ticks, jumps, armed;
static void tick(__attribute__((unused)) int number)
{
	ticks++;
	if (armed)
		armed = 0, siglongjmp(out, 1);
}
int main(void)
{
	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, 0);
	sigsetjmp(out, 1);
	for (armed = 1; ticks < 200 && jumps++ < 600;)
		if (!setjmp(jb))
			longjmp(jb, 1);
	armed = 0;
	/* Without a call here, that store may follow the epilogue, and a jump into no frame. */
	signal(SIGALRM, SIG_IGN);
	return 0;
}
