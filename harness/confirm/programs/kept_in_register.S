/* The sampled function keeps x19 in x9. */
/* @target aarch64 */
/* @qemu -cpu cortex-a57 */
/* @register x19 */
#include "function.inc"

	begin	inner
#ifdef CONTROL
	str	x19, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 19, -16
#else
	mov	x9, x19
	.cfi_register 19, 9
#endif
	add	x19, x19, 1
	mov	x0, 0
	str	x0, [x0]
	ret
	end	inner
