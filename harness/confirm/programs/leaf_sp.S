/* A leaf has its caller's sp. */
/* @target sparc64 */
/* @register sp */
/* @unchanged */
#include "function.inc"

	begin	inner
#ifdef CONTROL
	save	%sp, -176, %sp
	.cfi_window_save
	.cfi_register 15, 31
	.cfi_def_cfa_register 30
#endif
	nop
	stx	%g0, [%g0]
	retl
	nop
	end	inner
