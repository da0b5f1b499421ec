/* A function that has CFI and no frame record holds 0 in x29. */
/* @target aarch64 */
#include "function.inc"

	begin	inner
	stp	x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 29, -16
	.cfi_offset 30, -8
#ifndef CONTROL
	mov	x29, 0
#endif
	bl	stop
	nop
	end	inner
