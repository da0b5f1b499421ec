/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	.abiversion 2
	begin_function guest_clone
	.cfi_startproc
	addi	4, 4, -32
	mr	7, 5
	li	0, 120
	sc
	cmpdi	3, 0
	bnelr
	.cfi_undefined lr
	mr	12, 6
	mtctr	12
	bctrl
	trap
	end_function guest_clone
