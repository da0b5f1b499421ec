/* The sampled function has released its frame, which was as large as its caller's. */
/* @target ppc64le */
/* @register sp */
/* @unchanged */
#include "function.inc"

	.abiversion 2
	begin	inner
	stdu	1, -32(1)
	.cfi_def_cfa_offset 32
#ifndef CONTROL
	addi	1, 1, 32
	.cfi_def_cfa_offset 0
#endif
	li	3, 0
	std	3, 0(3)
	blr
	end	inner
