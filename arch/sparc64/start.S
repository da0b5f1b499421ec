/* The entry point and the system call of freestanding fixtures. */
	.text
	.globl	_start
	.hidden	_start
	.type	_start, #function
_start:
	.cfi_startproc
	.cfi_undefined %o7
	clr	%fp
	sub	%sp, 48, %sp
	call	guest_start
	nop
	unimp	0
	.cfi_endproc
	.size	_start, . - _start

	.globl	guest_syscall
	.hidden	guest_syscall
	.type	guest_syscall, #function
guest_syscall:
	.cfi_startproc
	ldx	[%sp + 2047 + 176], %g1
	ta	0x6d
	retl
	nop
	.cfi_endproc
	.size	guest_syscall, . - guest_syscall

/* Pages here are larger than the host's, and QEMU copies, not maps, one in which the file ends. */
	.section .padding, ""
	.skip	8192
