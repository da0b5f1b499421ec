/* A signal comes once longjmp has moved sp, so its frame lies over those that are being left. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

enum {
	PAGE = 1 << 16
};
static sigjmp_buf out;
static char alternate[1 << 16];
static void *landing_page;

static void repair(__attribute__((unused)) int number)
{
	volatile char junk[2048];

	for (unsigned i = 0; i < sizeof(junk); i += 4)
		junk[i] = 1;
	mprotect(landing_page, PAGE, PROT_READ | PROT_EXEC);
}

static __attribute__((noipa)) int leave(int depth)
{
	volatile char room[256];

	room[0] = 1;
	if (depth)
		return leave(depth - 1) + room[0];
	mprotect(landing_page, PAGE, PROT_READ);
	siglongjmp(out, 1);
}

static void escape(__attribute__((unused)) int number)
{
	leave(3);
}

static __attribute__((noipa)) void landed(void)
{
}

/* The landing faults, since its page cannot be run then. */
static __attribute__((noipa, section("landing"), aligned(PAGE))) int land(int from_handler)
{
	if (!sigsetjmp(out, 1))
		return from_handler ? raise(SIGUSR1) : leave(3);
	landed();
	return 0;
}
static __attribute__((used, section("past_landing"), aligned(PAGE))) void pad(void)
{
}

int main(void)
{
	extern char __start_landing[];

	landing_page = __start_landing;
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = repair}, 0);
	land(0);
	sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof(alternate)}, 0);
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = repair, .sa_flags = SA_ONSTACK}, 0);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = escape, .sa_flags = SA_ONSTACK}, 0);
	return land(1);
}
