/* The entry point and the system call of freestanding fixtures. */
	.text
	.globl	_start
	.hidden	_start
	.type	_start, @function
_start:
	.cfi_startproc
	.cfi_undefined %r14
	aghi	%r15, -160
	xc	0(8, %r15), 0(%r15)
	brasl	%r14, guest_start
	.word	0
	.cfi_endproc
	.size	_start, . - _start

	.globl	guest_syscall
	.hidden	guest_syscall
	.type	guest_syscall, @function
guest_syscall:
	.cfi_startproc
	lgr	%r0, %r7
	.cfi_register %r7, %r0
	lg	%r7, 160(%r15)
	lg	%r1, 168(%r15)
	svc	0
	lgr	%r7, %r0
	.cfi_restore %r7
	br	%r14
	.cfi_endproc
	.size	guest_syscall, . - guest_syscall
