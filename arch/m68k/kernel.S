/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

/* Into d1-d4, from the stack. */
.macro load_arguments
	.irp	number, 2, 3, 4
	move.l	%d\number, -(%sp)
	.cfi_adjust_cfa_offset 4
	.cfi_rel_offset \number, 0
	.endr
	movem.l	16(%sp), %d1-%d4
.endm
.macro return
	.irp	number, 4, 3, 2
	move.l	(%sp)+, %d\number
	.cfi_adjust_cfa_offset -4
	.cfi_restore \number
	.endr
	rts
.endm

	begin_function guest_syscall_4
	.cfi_startproc
	move.l	20(%sp), %d0
	load_arguments
	trap	#0
	return
	end_function guest_syscall_4

	begin_function guest_clone
	.cfi_startproc
	moveq	#120, %d0
	load_arguments
	move.l	%d4, %a0
	move.l	%d3, %d4
	trap	#0
	tst.l	%d0
	beq	1f
	return
1:	.cfi_undefined 24
	sub.l	%a6, %a6
	jsr	(%a0)
	illegal
	end_function guest_clone
