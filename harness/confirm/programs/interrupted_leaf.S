/* A leaf is interrupted by a signal, whose handler then faults. */
/* @target aarch64 */
/* @qemu -cpu cortex-a57 */
#include "function.inc"

	begin	leaf
#ifdef CONTROL
	str	x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 30, -16
#endif
	nop
	udf	0
	ret
	end	leaf

	begin	inner
	stp	x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 29, -16
	.cfi_offset 30, -8
	mov	x0, 4 /* SIGILL */
	adr	x1, action
	mov	x2, 0
	mov	x3, 8
	mov	x8, 134 /* rt_sigaction */
	svc	0
	bl	leaf
	nop
	end	inner

	begin	handler
	stp	x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 29, -16
	.cfi_offset 30, -8
	bl	stop
	nop
	end	handler

/* A trampoline that CFI describes. The offsets are those of x29, x30, sp and pc in the signal frame. */
	.type	restorer, %function
restorer:
	.cfi_startproc simple
	.cfi_signal_frame
	.cfi_return_column 32
	.cfi_escape 0x0f, 4, 0x8f, 0xb0, 0x04, 0x06
	.cfi_escape 0x10, 29, 3, 0x8f, 0xa0, 0x04
	.cfi_escape 0x10, 30, 3, 0x8f, 0xa8, 0x04
	.cfi_escape 0x10, 32, 3, 0x8f, 0xb8, 0x04
	nop
1:	mov	x8, 139 /* rt_sigreturn */
	svc	0
	end	restorer

	.balign	8
action:	.quad	handler, 0x04000004, 1b, 0 /* SA_RESTORER and SA_SIGINFO */
