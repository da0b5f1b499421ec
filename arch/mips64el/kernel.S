/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	.set	noreorder
	begin_function guest_clone
	.cfi_startproc
	move	$8, $6
	move	$25, $7
	li	$2, 5055
	syscall
	beqz	$2, 1f
	nop
	jr	$31
	nop
1:	.cfi_undefined $31
	jalr	$25
	nop
	break
	end_function guest_clone
