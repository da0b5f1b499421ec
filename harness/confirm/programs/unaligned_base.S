/* The CFA is an offset from a register that is a multiple of 8, but not of 16. */
/* @target riscv64 */
/* @core gdb */
#include "function.inc"

#ifdef CONTROL
#define BASE 16
#else
#define BASE 8
#endif

	begin	inner
	addi	sp, sp, -32
	sd	ra, 24(sp)
	sd	s1, 16(sp)
	addi	s1, sp, BASE
	.cfi_def_cfa s1, 32 - BASE
	.cfi_offset ra, -8
	.cfi_offset s1, -16
	call	stop
	nop
	end	inner
