#include "harness/replicas/stage/crash.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "harness/adapters/protocol.h"
#include "stage.h"

// NOLINTBEGIN(bugprone-reserved-identifier,performance-no-int-to-ptr): the linker's names
_Noreturn void __real_abort(void);
_Noreturn void __wrap_abort(void);

static const char *own_path;

static void report(uintptr_t pc)
{
	struct link_map *map = NULL;
	Dl_info found;

	if (!own_path)
		return;
	const bool is_mapped = dladdr1((void *)pc, &found, (void **)&map, RTLD_DL_LINKMAP) && map;

	dprintf(STDERR_FILENO, BACKTRACE_PREFIX "0x%zx %s\n",
		(size_t)(pc - (is_mapped ? map->l_addr : 0)),
		is_mapped && *map->l_name ? map->l_name : own_path);
}

void __wrap_abort(void)
{
	report((uintptr_t)__builtin_return_address(0) - 1);
	__real_abort();
}
// NOLINTEND(bugprone-reserved-identifier,performance-no-int-to-ptr)

void crash_report_fault(int number, __attribute__((unused)) siginfo_t *info, void *context)
{
	report(((ucontext_t *)context)->CONTEXT_PC);
	signal(number, SIG_DFL);
}

void crash_init(const char *program)
{
	const struct sigaction action = {.sa_sigaction = crash_report_fault,
					 .sa_flags = SA_SIGINFO};

	if (!getenv(BACKTRACE_VARIABLE))
		return;
	own_path = strdup(program);
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
}
