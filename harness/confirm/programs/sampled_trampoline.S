/* A signal interrupts a leaf, and the trampoline that has the CFI for it faults. */
/* @target aarch64 */
/* @qemu -cpu cortex-a57 */
#include "function.inc"

#define CONTEXT 312 /* the place of x0 in the signal frame */

	begin	inner
	mov	x0, 14 /* SIGALRM */
	adr	x1, action
	mov	x2, 0
	mov	x3, 8
	mov	x8, 134 /* rt_sigaction */
	svc	0
	mov	x8, 172 /* getpid */
	svc	0
	mov	x1, 14
	mov	x8, 129 /* kill */
	svc	0
	ret
	end	inner

	begin	handler
#ifdef CONTROL
	mov	x0, 0
	str	x0, [x0]
#endif
	ret
	end	handler

	begin	trampoline
	.cfi_signal_frame
	.cfi_return_column 32
	.cfi_offset 29, CONTEXT + 29*8
	.cfi_offset 30, CONTEXT + 30*8
	.cfi_offset 31, CONTEXT + 31*8
	.cfi_offset 32, CONTEXT + 32*8
	nop
1:	mov	x0, 0
	str	x0, [x0]
	end	trampoline

	.balign	8
action:	.quad	handler, 0x04000004 /* SA_RESTORER, SA_SIGINFO */, 1b, 0
