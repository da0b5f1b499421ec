/* A signal interrupts a leaf. The handler has a trampoline's CFI, which QEMU's own trampoline lacks. */
/* @target ppc64le */
#include "function.inc"

#define CONTEXT 232 /* the place of r0 in a ucontext_t */

	.abiversion 2
	begin	inner
#ifdef CONTROL
	mflr	0
	std	0, 16(1)
	.cfi_offset 65, 16
#endif
	li	3, 14 /* SIGALRM */
	lis	4, action@ha
	addi	4, 4, action@l
	li	5, 0
	li	6, 8
	li	0, 173 /* rt_sigaction */
	sc
	li	0, 20 /* getpid */
	sc
	li	4, 14
	li	0, 37 /* kill */
	sc
	blr
	end	inner

	begin	handler
	.cfi_signal_frame
	.cfi_return_column 67
	.cfi_def_cfa 5, 0
	.cfi_offset 1, CONTEXT + 8
	.cfi_offset 67, CONTEXT + 32*8
	.cfi_offset 65, CONTEXT + 36*8
	mr	31, 5
	.cfi_def_cfa 31, 0
	bl	stop
	nop
	end	handler

	.data
action:	.quad	handler, 4 /* SA_SIGINFO */, 0, 0
