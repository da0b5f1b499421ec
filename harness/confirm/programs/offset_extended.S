/* The return address's slot is given by DW_CFA_offset_extended. */
/* @target x86_64 */
#include "function.inc"

	begin	inner
	push	$64
	.cfi_def_cfa_offset 16
#ifndef CONTROL
	.cfi_escape 0x05, 16, 1
#endif
	call	stop
	nop
	end	inner
