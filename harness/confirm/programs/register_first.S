/* The CFA's first rule is DW_CFA_def_cfa_register, as GNU as has it for riscv. */
/* @target x86_64 */
#include "function.inc"

	begin	inner, simple
#ifdef CONTROL
	.cfi_def_cfa rsp, 0
#endif
	.cfi_def_cfa_register rsp
	.cfi_offset rip, -8
	push	$64
	.cfi_def_cfa_offset 16
	call	stop
	nop
	end	inner
