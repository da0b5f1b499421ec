/* A function saves cr2 and changes it, as GCC does. */
/* @target ppc64le */
/* @register cr 0x00f00000 */
#include "function.inc"

	.abiversion 2
	begin	inner
	mfcr	12
	stw	12, 8(1)
	.cfi_offset 70, 8
#ifndef CONTROL
	crnot	8, 8
#endif
	li	3, 0
	std	3, 0(3)
	end	inner
