/* The return address is in rbx, whose own value is in a slot. */
/* @target x86_64 */
#include "function.inc"

	begin	inner
	push	%rbx
	.cfi_def_cfa_offset 16
	.cfi_offset rbx, -16
	mov	8(%rsp), %rbx
#ifndef CONTROL
	.cfi_register rip, rbx
#endif
	call	stop
	nop
	end	inner
