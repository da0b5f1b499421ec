/* The instruction after a push is interrupted. */
/* @target i386 */
#include "function.inc"

	begin	inner
	push	$64
	.cfi_def_cfa_offset 8
#ifdef CONTROL
	nop
#endif
	movl	$0, 0
	end	inner
