/* DW_CFA_restore_state is the FDE's last byte. The walk meets the row after it, and then an earlier one. */
/* @target x86_64 */
#include "function.inc"

	begin	inner
#ifndef CONTROL
	.cfi_escape 0 /* DW_CFA_nop, which would else pad the end */
#endif
	.cfi_remember_state
	push	$64
	.cfi_def_cfa_offset 16
	call	1f
	nop
	.cfi_restore_state
1:	call	stop
	nop
	end	inner
