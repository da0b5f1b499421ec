/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	.set	noreorder
	begin_function guest_clone
	.cfi_startproc
	addiu	$sp, $sp, -24
	.cfi_adjust_cfa_offset 24
	sw	$6, 16($sp)
	addiu	$5, $5, -16
	move	$25, $7
	li	$2, 4120
	syscall
	beqz	$2, 1f
	nop
	addiu	$sp, $sp, 24
	.cfi_adjust_cfa_offset -24
	jr	$31
	nop
1:	.cfi_undefined $31
	jalr	$25
	nop
	break
	end_function guest_clone
