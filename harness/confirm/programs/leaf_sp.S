/* A leaf has its caller's sp. */
/* @target sparc64 */
/* @register sp */
/* @unchanged */
#include "function.inc"

	begin	inner
	nop
	stx	%g0, [%g0]
	retl
	nop
	end	inner
