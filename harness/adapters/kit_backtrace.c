/*
 * To link this is to get a backtrace of a crash on standard error, when `framecheck explain` asks
 * for one. Each line is "backtrace: ADDRESS FILE", with the file's own address.
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "harness/adapters/protocol.h"
#include "harness/base/macros.h"

enum {
	HANDLER_FRAMES = 2, /* on_crash() and the signal trampoline */
	MOST_FRAMES = 20,   /* framecheck keeps 4 KiB of what an adapter prints */
};

static void on_crash(int number, UNUSED siginfo_t *info, UNUSED void *context)
{
	void *pcs[HANDLER_FRAMES + MOST_FRAMES];

#ifdef __x86_64__
	/* No table leads out of a call through a null hook, so return from it first. */
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;

	if (!regs[REG_RIP]) {
		regs[REG_RIP] = *(const greg_t *)regs[REG_RSP] - 1;
		regs[REG_RSP] += sizeof(greg_t);
	}
#endif
	const int count = backtrace(pcs, ARRAY_LEN(pcs));

	for (int i = HANDLER_FRAMES; i < count; i++) {
		const char *pc = (const char *)pcs[i] - (i > HANDLER_FRAMES); /* inside the call */
		struct link_map *map;
		Dl_info found;

		if (dladdr1(pc, &found, (void **)&map, RTLD_DL_LINKMAP))
			dprintf(STDERR_FILENO, BACKTRACE_PREFIX "0x%zx %s\n",
				(size_t)((uintptr_t)pc - map->l_addr),
				*map->l_name ? map->l_name : (const char *)getauxval(AT_EXECFN));
	}
	raise(number);
}

__attribute__((constructor)) static void install(void)
{
	static const int fatal[] = {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL};
	const struct sigaction action = {.sa_sigaction = on_crash,
					 .sa_flags = SA_SIGINFO | SA_RESETHAND | SA_NODEFER};
	void *pc;

	if (!getenv(BACKTRACE_VARIABLE))
		return;
	backtrace(&pc, 1); /* loads libgcc now, while the heap is sound */
	for (size_t i = 0; i < ARRAY_LEN(fatal); i++)
		sigaction(fatal[i], &action, NULL);
}
