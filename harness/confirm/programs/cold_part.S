/* The first instruction of a function's cold part faults, with the frame of the hot part open. */
/* @target s390x */
#include "function.inc"

	begin	inner
	stmg	%r14, %r15, 112(%r15)
	aghi	%r15, -160
	lghi	%r14, 0
	lghi	%r1, 0
	j	".cold"
	end	inner

	.type	".cold", %function
".cold":
	.cfi_startproc
	.cfi_def_cfa_offset 320
	.cfi_offset 14, -48
	.cfi_offset 15, -40
#ifdef CONTROL
	nopr
#endif
	stg	%r1, 0(%r1)
	end	".cold"
