/* The entry point and the system call of freestanding fixtures. None needs over three arguments. */
	.text
	.globl	_start
	.hidden	_start
	.type	_start, @function
_start:
	.cfi_startproc
	.cfi_undefined 24
	sub.l	%a6, %a6
	bsr.l	guest_start
	illegal
	.cfi_endproc
	.size	_start, . - _start

	.globl	guest_syscall
	.hidden	guest_syscall
	.type	guest_syscall, @function
guest_syscall:
	.cfi_startproc
	move.l	%d2, %a0
	.cfi_register 2, 8
	move.l	%d3, %a1
	.cfi_register 3, 9
	movem.l	4(%sp), %d1-%d3
	move.l	28(%sp), %d0
	trap	#0
	move.l	%a0, %d2
	.cfi_restore 2
	move.l	%a1, %d3
	.cfi_restore 3
	rts
	.cfi_endproc
	.size	guest_syscall, . - guest_syscall
