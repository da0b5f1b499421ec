/* The instruction after a change of sp is interrupted. */
/* @target riscv64 */
#include "function.inc"

	begin	inner
	addi	sp, sp, -64
	.cfi_def_cfa_offset 64
#ifdef CONTROL
	nop
#endif
	sd	zero, 0(zero)
	end	inner
