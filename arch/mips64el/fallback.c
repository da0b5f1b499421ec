/* QEMU's page leaves room for o32's plain trampoline, which n64 does not have. */
#include "arch/fallback.h"

const struct fallback fallback_mips64el = {
	FALLBACK_QEMU_SIGRETURN("\0\0\0\0\0\0\0\0\x5b\x14\x02\x24\x0c\0\0\0"),
};
