/* A function without a symbol follows one of no size, as in a stripped file it follows that of .text. */
/* @target x86_64 */
#include "function.inc"

	begin	inner
	push	$64
	.cfi_def_cfa_offset 16
	call	1f
	nop
	.cfi_endproc
#ifdef CONTROL
	.size	inner, . - inner
#endif

1:	.cfi_startproc
	push	$64
	push	$64
	push	$64
	.cfi_def_cfa_offset 32
	mov	$64, %ebp
	call	stop
	nop
	.cfi_endproc
