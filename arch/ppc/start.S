/* The entry point and the system call of freestanding fixtures. */
	.text
	.globl	_start
	.hidden	_start
	.type	_start, @function
_start:
	.cfi_startproc
	.cfi_undefined lr
	li	0, 0
	stwu	0, -16(1)
	bl	guest_start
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
