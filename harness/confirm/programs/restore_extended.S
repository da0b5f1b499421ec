/* rbx's rule is taken back by DW_CFA_restore_extended. */
/* @target x86_64 */
/* @register rbx */
/* @unchanged */
#include "function.inc"

	begin	inner
	push	%rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	movq	$64, (%rsp)
#ifdef CONTROL
	.cfi_restore rbx
#else
	.cfi_escape 0x06, 3
#endif
	call	stop
	nop
	end	inner
