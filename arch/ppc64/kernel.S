/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	.globl	guest_clone
	.hidden	guest_clone
	.section .opd, "aw"
	.balign	8
guest_clone:	.quad	.L.guest_clone, .TOC.@tocbase, 0
	.text
	.type	guest_clone, @function
.L.guest_clone:
	.cfi_startproc
	addi	4, 4, -128
	mr	7, 5
	li	0, 120
	sc
	cmpdi	3, 0
	bnelr
	.cfi_undefined lr
	ld	6, 0(6)
	mtctr	6
	bctrl
	trap
	.cfi_endproc
	.size	guest_clone, . - .L.guest_clone
