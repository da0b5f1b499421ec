/* The return address is in x15, as in glibc's rawmemchr. */
/* @target aarch64 */
#include "function.inc"

	begin	inner
#ifndef CONTROL
	.cfi_return_column 15
	mov	x15, x30
	mov	x30, 64
#endif
	nop
	mov	x0, 0
	str	x0, [x0]
	end	inner
