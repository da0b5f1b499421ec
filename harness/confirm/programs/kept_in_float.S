/* A leaf keeps r6 in f0, as GCC's do. Its caller leaves r6 alone. */
/* @target s390x */
/* @register r6 */
#include "function.inc"

	begin	leaf
	stg	%r15, 120(%r15) /* some get sp wrong without a rule */
	.cfi_offset 15, -40
#ifdef CONTROL
	stg	%r6, 48(%r15)
	.cfi_offset 6, -112
#else
	ldgr	%f0, %r6
	.cfi_register 6, 16
#endif
	aghi	%r6, 1
	lghi	%r1, 0
	stg	%r1, 0(%r1)
	br	%r14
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
