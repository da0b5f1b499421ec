/* The sampled function has saved r14, and changed it. */
/* @target ppc64le */
/* @register r14 */
#include "function.inc"

	.abiversion 2
	begin	inner
	std	14, -144(1)
	.cfi_offset 14, -144
#ifndef CONTROL
	addi	14, 14, 1
#endif
	li	3, 0
	std	3, 0(3)
	blr
	end	inner
