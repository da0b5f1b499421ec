/* The entry point and the system call of freestanding fixtures. */
	.set	noreorder
	.text
	.globl	__start
	.hidden	__start
	.type	__start, @function
__start:
	.cfi_startproc
	.cfi_undefined $31
	addiu	$sp, $sp, -16
	jal	guest_start
	nop
	break
	.cfi_endproc
	.size	__start, . - __start

	.globl	guest_syscall
	.hidden	guest_syscall
	.type	guest_syscall, @function
guest_syscall:
	.cfi_startproc
	lw	$2, 24($sp)
	syscall
	jr	$31
	nop
	.cfi_endproc
	.size	guest_syscall, . - guest_syscall
