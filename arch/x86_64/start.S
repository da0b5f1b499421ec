/* The entry point and the system call of freestanding fixtures. */
	.text
	.globl	_start
	.hidden	_start
	.type	_start, @function
_start:
	.cfi_startproc
	.cfi_undefined rip
	xor	%ebp, %ebp
	call	guest_start
	hlt
	.cfi_endproc
	.size	_start, . - _start

	.globl	guest_syscall
	.hidden	guest_syscall
	.type	guest_syscall, @function
guest_syscall:
	.cfi_startproc
	mov	%rcx, %r10
	mov	8(%rsp), %rax
	syscall
	ret
	.cfi_endproc
	.size	guest_syscall, . - guest_syscall
