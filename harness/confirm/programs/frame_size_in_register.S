/* The size of a large frame is in a register, as GCC has it. */
/* @target aarch64 */
/* @register sp */
/* @qemu -cpu cortex-a57 */
#include "function.inc"

	begin	inner
#ifdef CONTROL
	sub	sp, sp, 8192
#else
	mov	x12, 8192
	sub	sp, sp, x12
#endif
	.cfi_def_cfa_offset 8192
	stp	x29, x30, [sp]
	.cfi_offset 29, -8192
	.cfi_offset 30, -8184
	mov	x0, 0
	str	x0, [x0]
	ret
	end	inner
