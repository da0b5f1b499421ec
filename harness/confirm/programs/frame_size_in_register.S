/* The size of a large frame is in a register, as GCC has it. */
/* @target aarch64 */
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
	mov	x0, 0
	str	x0, [x0]
	ret
	end	inner
