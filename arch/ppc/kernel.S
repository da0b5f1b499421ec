/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	begin_function guest_clone
	.cfi_startproc
	addi	4, 4, -16
	mr	7, 5
	li	0, 120
	sc
	cmpwi	3, 0
	bnelr
	.cfi_undefined lr
	mtctr	6
	bctrl
	trap
	end_function guest_clone
