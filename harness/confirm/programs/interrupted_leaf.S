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

/* As in the kernel's vDSO, which QEMU lacks. */
	nop
	.type	__kernel_rt_sigreturn, %function
__kernel_rt_sigreturn:
	mov	x8, 139
	svc	0
	.size	__kernel_rt_sigreturn, . - __kernel_rt_sigreturn

	.balign	8
action:	.quad	stop, 0x04000004, __kernel_rt_sigreturn, 0 /* SA_RESTORER and SA_SIGINFO */
