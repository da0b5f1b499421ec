/* A signal handler faults. gdb lets SIGALRM pass. */
/* @target riscv32 */
/* @control-target riscv64 */
/* @freestanding */
/* @flags -mno-relax */
#include "function.inc"

	begin	_start
	call	main
	end	_start

	begin	main
	call	outer
	nop
	end	main

	begin	outer
	addi	sp, sp, -16
	.cfi_def_cfa_offset 16
	mv	s1, ra
	.cfi_register ra, s1
	call	inner
	nop
	end	outer

	begin	inner
	li	a0, 14 /* SIGALRM */
	la	a1, action
	li	a2, 0
	li	a3, 8
	li	a7, 134 /* rt_sigaction */
	ecall
	li	a7, 172 /* getpid */
	ecall
	li	a1, 14
	li	a7, 129 /* kill */
	ecall
	ret
	end	inner

	begin	handler
	sw	zero, 0(zero)
	ret
	end	handler

	.data
action:	.dc.a	handler, 0, 0, 0, 0
