/* A leaf is interrupted by a signal, whose handler then faults. */
/* @target aarch64 */
/* @qemu -cpu cortex-a57 */
/* @passes SIGILL */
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
	adr	x1, stop
	bl	signal
	bl	leaf
	nop
	end	inner
