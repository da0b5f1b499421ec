/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	begin_function guest_clone
	.cfi_startproc
	move	$a5, $a3
	move	$a3, $a2
	ori	$a7, $zero, 220
	syscall	0
	beqz	$a0, 1f
	ret
1:	.cfi_undefined 1
	jirl	$ra, $a5, 0
	break	0
	end_function guest_clone
