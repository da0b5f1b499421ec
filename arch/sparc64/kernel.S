/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

/* A kernel gives the new thread its parent's id in o0, where QEMU gives it 0. */
	begin_function guest_clone
	.cfi_startproc
	sub	%o1, 2047 + 192, %o1
	mov	%o2, %o4
	mov	217, %g1
	ta	0x6d
	brz	%o0, 1f
	nop
	retl
	nop
1:	.cfi_undefined %o7
	clr	%fp
	call	%o3
	nop
	unimp	0
	end_function guest_clone

/* No column is the pc, so CFI could not give both it and an interrupted leaf's o7. */
	nop
	nop
	nop
	address_in guest_bare_restorer
	mov	101, %g1
	ta	0x6d
