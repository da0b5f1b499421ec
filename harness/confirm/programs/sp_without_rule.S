/* A leaf lowers sp and has no rule for r15, which is then the CFA less 160. */
/* @target s390x */
#include "function.inc"

	begin	leaf
#ifdef CONTROL
	stg	%r15, 120(%r15)
	.cfi_offset 15, -40
#endif
	aghi	%r15, -176
	.cfi_def_cfa_offset 336
	nopr
	lghi	%r1, 0
	stg	%r1, 0(%r1)
	end	leaf

	begin	inner
	stmg	%r14, %r15, 112(%r15)
	.cfi_offset 14, -48
	.cfi_offset 15, -40
	aghi	%r15, -160
	.cfi_def_cfa_offset 320
	brasl	%r14, leaf
	nopr
	end	inner
