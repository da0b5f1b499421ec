/* A function is called through t0, as millicode is, and faults at once. */
/* @target riscv64 */
/* @core gdb */
#include "function.inc"

	begin	millicode
	.cfi_return_column 5
#ifdef CONTROL
	nop
#endif
	sd	zero, 0(zero)
	jr	t0
	end	millicode

	begin	inner
	addi	sp, sp, -16
	.cfi_def_cfa_offset 16
	sd	ra, 8(sp)
	.cfi_offset 1, -8
	li	ra, 64
	jal	t0, millicode
	nop
	end	inner
