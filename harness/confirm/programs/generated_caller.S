/* stop() is called from code that is in no module, as a JIT's is. */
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
#else
	lghi	%r2, 4096
	brasl	%r14, valloc
	lgr	%r6, %r2
	lghi	%r3, 4096
	lghi	%r4, 7
	brasl	%r14, mprotect
	la	%r14, 8(%r6)
	jg	stop
#endif
	nopr
	end	inner
