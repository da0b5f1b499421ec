/* The sampled function has released its frame. */
/* @target ppc64le */
#include "function.inc"

	.abiversion 2
	begin	inner
	stdu	1, -64(1)
	.cfi_def_cfa_offset 64
#ifndef CONTROL
	addi	1, 1, 64
	.cfi_def_cfa_offset 0
#endif
	li	3, 0
	std	3, 0(3)
	blr
	end	inner
