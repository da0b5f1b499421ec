/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	begin_function guest_clone
	.cfi_startproc
	mv	a4, a2
	li	a7, 220
	ecall
	beqz	a0, 1f
	ret
1:	.cfi_undefined ra
	jalr	a3
	unimp
	end_function guest_clone
