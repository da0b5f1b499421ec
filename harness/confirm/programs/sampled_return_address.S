/* A return address equals the address of an instruction that has been sampled. */
/* @target x86_64 */
#include "function.inc"

	begin	inner
	push	$64
	.cfi_def_cfa_offset 16
	mov	$200000000, %ecx
	call	sampled
	call	ends_in_call
	end	inner

	begin	ends_in_call
	push	$64
	.cfi_def_cfa_offset 16
	call	spin
#ifdef CONTROL
	nop
#endif
	.cfi_endproc
	.size	ends_in_call, . - ends_in_call

	.type	sampled, %function
sampled:
	.cfi_startproc
	loop	sampled
	ret
	end	sampled

	begin	spin
	mov	$200000000, %ecx
1:	loop	1b
	mov	$231, %eax /* exit_group */
	xor	%edi, %edi
	syscall
	end	spin
