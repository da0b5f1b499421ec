/* The entry point and the system call of freestanding fixtures. */
	.text
	.globl	_start
	.hidden	_start
	.type	_start, %function
_start:
	.cfi_startproc
	.cfi_undefined x30
	mov	x29, #0
	bl	guest_start
	brk	#0
	.cfi_endproc
	.size	_start, . - _start

	.globl	guest_syscall
	.hidden	guest_syscall
	.type	guest_syscall, %function
guest_syscall:
	.cfi_startproc
	mov	x8, x6
	svc	#0
	ret
	.cfi_endproc
	.size	guest_syscall, . - guest_syscall
