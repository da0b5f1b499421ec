/* The entry point and the system call of freestanding fixtures. */
	.text
	.globl	_start
	.hidden	_start
	.section .opd, "aw"
	.balign	8
_start:	.quad	.L._start, .TOC.@tocbase, 0
	.text
	.type	_start, @function
.L._start:
	.cfi_startproc
	.cfi_undefined lr
	li	0, 0
	stdu	0, -128(1)
	bl	guest_start
	nop
	trap
	.cfi_endproc
	.size	_start, . - .L._start

	.globl	guest_syscall
	.hidden	guest_syscall
	.section .opd, "aw"
	.balign	8
guest_syscall:	.quad	.L.guest_syscall, .TOC.@tocbase, 0
	.text
	.type	guest_syscall, @function
.L.guest_syscall:
	.cfi_startproc
	mr	0, 9
	sc
	blr
	.cfi_endproc
	.size	guest_syscall, . - .L.guest_syscall
