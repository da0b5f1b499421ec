/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	begin_function guest_clone
	.cfi_startproc
	mov	x4, x2
	mov	x8, #220
	svc	#0
	cbz	x0, 1f
	ret
1:	.cfi_undefined x30
	mov	x29, #0
	blr	x3
	brk	#0
	end_function guest_clone

	.set	.Lsp_column, 31

/* The pc needs a column of its own, since an interrupted leaf has its return address in x30. */
.macro signal_frame_cfi
	.cfi_return_column 32
	cfa_saved_at 560
	saved_at 312, 8, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	saved_at 440, 8, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32
	saved_at 736, 16, 72, 73, 74, 75, 76, 77, 78, 79
.endm
.macro sigreturn
	mov	x8, #139
	svc	#0
.endm
	restorers
