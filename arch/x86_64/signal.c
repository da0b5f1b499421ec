/* struct rt_sigframe: the return address, then a ucontext whose registers start at 48. */
#include "arch/signal.h"

static const struct signal_slots slots[] = {
	{8, 8, 48, 8},			   /* r8-r15 */
	{5, 1, 112},			   /* rdi */
	{4, 1, 120},			   /* rsi */
	{6, 1, 128},			   /* rbp */
	{3, 1, 136},			   /* rbx */
	{1, 1, 144},			   /* rdx */
	{0, 1, 152},			   /* rax */
	{2, 1, 160},			   /* rcx */
	{7, 1, 168},			   /* rsp */
	{DWARF_PC, 1, 176},		   /* rip */
	{17, 16, 160, 16, .pointer = 232}, /* xmm0-xmm15, in the fxsave area */
};

/* The C library supplies the trampoline. */
static const struct signal_frame frames[] = {
	{SIGNAL_FRAME("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", slots)}, /* mov $15, %rax; syscall */
	{SIGNAL_FRAME("\xb8\x0f\0\0\0\x0f\x05", slots)},	 /* mov $15, %eax; syscall */
};

const struct signal_abi signal_abi_x86_64 = {frames, ARRAY_LEN(frames), .return_pops = 8};
