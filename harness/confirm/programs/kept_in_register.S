/* The sampled function keeps x19 in x9. */
/* @target aarch64 */
/* @qemu -cpu cortex-a57 */
/* @register x19 */
#include "function.inc"

	begin	inner
	mov	x9, x19
	.cfi_register 19, 9
	add	x19, x19, 1
	mov	x0, 0
	str	x0, [x0]
	ret
	end	inner
