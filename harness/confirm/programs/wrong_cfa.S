/* The CFI still has the CFA on a frame pointer that is 0 by now, as clang's has in an epilogue for s390x. */
/* @target x86_64 */
/* @survives */
#include "function.inc"

	begin	inner
	xor	%ebp, %ebp
#ifndef CONTROL
	.cfi_def_cfa %rbp, 16
#endif
	call	stop
	nop
	end	inner
