/* The function that faults has a compare-and-swap loop, with a compressed branch as GCC's have. */
/* @target riscv64 */
/* @core gdb */
/* @survives */
#include "function.inc"

	begin	inner
	sd	zero, 0(zero)
#ifndef CONTROL
1:	lr.w	a5, (a2)
	c.bnez	a5, 2f
	sc.w	a3, a4, (a2)
	c.bnez	a3, 1b
#endif
2:	ret
	end	inner
