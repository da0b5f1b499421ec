/* The entry point and the system call of freestanding fixtures. */
	.abiversion 2
	.text
	.globl	_start
	.hidden	_start
	.type	_start, @function
_start:
	.cfi_startproc
	.cfi_undefined lr
	addis	2, 12, .TOC. - _start@ha
	addi	2, 2, .TOC. - _start@l
	li	0, 0
	stdu	0, -32(1)
	bl	guest_start
	nop
	trap
	.cfi_endproc
	.size	_start, . - _start

	.globl	guest_syscall
	.hidden	guest_syscall
	.type	guest_syscall, @function
guest_syscall:
	.cfi_startproc
	mr	0, 9
	sc
	blr
	.cfi_endproc
	.size	guest_syscall, . - guest_syscall
