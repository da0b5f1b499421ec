/* QEMU's page holds the plain trampoline, then the one for SA_SIGINFO. */
#include "arch/fallback.h"

const struct fallback fallback_mips = {
	FALLBACK_QEMU_SIGRETURN("\x24\x02\x10\x17\0\0\0\x0c\x24\x02\x10\x61\0\0\0\x0c"),
};
