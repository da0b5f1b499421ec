/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	begin_function guest_clone
	.cfi_startproc
	mov	%rcx, %r9
	mov	%rdx, %r10
	mov	$56, %eax
	syscall
	test	%eax, %eax
	jz	1f
	ret
1:	.cfi_undefined rip
	xor	%ebp, %ebp
	call	*%r9
	hlt
	end_function guest_clone

	.set	.Lsp_column, 7

.macro signal_frame_cfi
	cfa_saved_at 160
	saved_at 40, 8, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16
.endm
.macro sigreturn
	mov	$15, %rax
	syscall
.endm
	restorers
