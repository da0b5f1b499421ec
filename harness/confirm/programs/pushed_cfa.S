/* The return address's expression begins with the CFA on its stack. */
/* @target x86_64 */
#include "function.inc"

	begin	inner
	push	$64
	.cfi_def_cfa_offset 16
#ifdef CONTROL
	.cfi_escape 0x10, 16, 2, 0x77, 8 /* DW_OP_breg7 8 */
#else
	.cfi_escape 0x10, 16, 2, 0x38, 0x1c /* DW_OP_lit8, DW_OP_minus */
#endif
	call	stop
	nop
	end	inner
