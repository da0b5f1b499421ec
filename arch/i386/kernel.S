/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

/* Takes two arguments from the stack, and the register LAST from OFFSET above the sp of entry. */
.macro system_call last, offset
	.irp	register, ebx, \last
	push	%\register
	.cfi_adjust_cfa_offset 4
	.cfi_rel_offset \register, 0
	.endr
	mov	12(%esp), %ebx
	mov	16(%esp), %ecx
	mov	8 + \offset(%esp), %\last
	int	$0x80
.endm
.macro return last
	.irp	register, \last, ebx
	pop	%\register
	.cfi_adjust_cfa_offset -4
	.cfi_restore \register
	.endr
	ret
.endm

	begin_function guest_syscall_4
	.cfi_startproc
	mov	20(%esp), %eax
	mov	12(%esp), %edx
	system_call esi, 16
	return	esi
	end_function guest_syscall_4

	begin_function guest_clone
	.cfi_startproc
	mov	$120, %eax
	mov	16(%esp), %edx
	system_call edi, 12
	test	%eax, %eax
	jz	1f
	return	edi
1:	.cfi_undefined eip
	xor	%ebp, %ebp
	call	*%edx
	hlt
	end_function guest_clone

	.set	.Lsp_column, 4

.macro signal_frame_cfi
	cfa_saved_at 188
	saved_at 176, 4, 7, 6, 5, 4, 3, 2, 1, 0
	saved_at 216, 4, 8
.endm
.macro sigreturn
	mov	$173, %eax
	int	$0x80
.endm
	restorers
