/* stop() is called from code that has neither CFI nor a symbol. */
/* @target s390x */
/* @survives */
#include "function.inc"

	begin	inner
	stmg	%r14, %r15, 112(%r15)
	.cfi_offset 14, -48
	.cfi_offset 15, -40
	aghi	%r15, -160
	.cfi_def_cfa_offset 320
#ifdef CONTROL
	brasl	%r14, stop
#endif
	j	1f
	end	inner
1:	brasl	%r14, stop
	nopr
