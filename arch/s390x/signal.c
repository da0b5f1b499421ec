/* Both frames hold a _sigregs: in a ucontext with SA_SIGINFO, and after a sigcontext without. */
#include "arch/signal.h"

/* The PSW address, r0-r15, a0-a15, and f0-f15 in the four runs in which DWARF numbers them. */
#define SIGREGS(at)                                                                        \
	{DWARF_PC, 1, (at) + 8}, {0, 16, (at) + 16, 8}, {48, 16, (at) + 144, 4},           \
		{16, 4, (at) + 216, 16}, {20, 4, (at) + 224, 16}, {24, 4, (at) + 280, 16}, \
	{                                                                                  \
		28, 4, (at) + 288, 16                                                      \
	}

static const struct signal_slots with_siginfo[] = {SIGREGS(336)};
static const struct signal_slots plain[] = {SIGREGS(176)};

static const struct signal_frame frames[] = {
	{SIGNAL_FRAME("\x0a\xad", with_siginfo)},		  /* svc 173 */
	{SIGNAL_FRAME("\x0a\x77", plain), .lacks_siginfo = true}, /* svc 119 */
};

const struct signal_abi signal_abi_s390x = {frames, ARRAY_LEN(frames)};
