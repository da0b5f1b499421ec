/* struct rt_sigframe with SA_SIGINFO, and struct sigframe without. */
#include "arch/signal.h"

static const struct signal_slots rt[] = {
	{7, 1, 180},	    /* edi */
	{6, 1, 184},	    /* esi */
	{5, 1, 188},	    /* ebp */
	{4, 1, 192},	    /* esp */
	{3, 1, 196},	    /* ebx */
	{2, 1, 200},	    /* edx */
	{1, 1, 204},	    /* ecx */
	{0, 1, 208},	    /* eax */
	{DWARF_PC, 1, 220}, /* eip */
};

static const struct signal_slots plain[] = {
	{7, 1, 24},	   /* edi */
	{6, 1, 28},	   /* esi */
	{5, 1, 32},	   /* ebp */
	{4, 1, 36},	   /* esp */
	{3, 1, 40},	   /* ebx */
	{2, 1, 44},	   /* edx */
	{1, 1, 48},	   /* ecx */
	{0, 1, 52},	   /* eax */
	{DWARF_PC, 1, 64}, /* eip */
};

static const struct signal_frame frames[] = {
	/* mov $173, %eax; int $0x80 */
	{SIGNAL_FRAME("\xb8\xad\x00\x00\x00\xcd\x80", rt)},
	/* pop %eax; mov $119, %eax; int $0x80 */
	{SIGNAL_FRAME("\x58\xb8\x77\x00\x00\x00\xcd\x80", plain), .popped_at = 1, .pops = 4,
	 .lacks_siginfo = true},
};

/* libunwindstack reads the ucontext in one piece. */
const struct signal_abi signal_abi_i386 = {frames, ARRAY_LEN(frames), .return_pops = 4,
					   .frame_size = 260};
