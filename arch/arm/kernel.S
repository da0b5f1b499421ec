/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	.syntax	unified
	.arm
	.cfi_sections .debug_frame

	begin_function guest_clone
	.cfi_startproc
	push	{r4, r7}
	.cfi_adjust_cfa_offset 8
	.cfi_offset r4, -8
	.cfi_offset r7, -4
	mov	r4, r2
	mov	r7, #120
	svc	#0
	cmp	r0, #0
	beq	1f
	pop	{r4, r7}
	.cfi_adjust_cfa_offset -8
	.cfi_restore r4
	.cfi_restore r7
	bx	lr
1:	.cfi_undefined lr
	blx	r3
	udf	#0
	end_function guest_clone

	.set	.Lsp_column, 13

/* The pc is the return column, since an interrupted leaf has its return address in lr. */
.macro signal_frame_cfi
	.cfi_return_column 15
	cfa_saved_at 212
	saved_at 160, 4, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	saved_at 432, 8, 264, 265, 266, 267, 268, 269, 270, 271
.endm
.macro sigreturn
	mov	r7, #173
	svc	#0
.endm
	restorers
