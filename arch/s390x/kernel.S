/* What signals and threads need in assembly; see fixtures/runtime/kernel.h. */
#include "runtime/kernel.inc"

	begin_function guest_clone
	.cfi_startproc
	lgr	%r0, %r5
	lgr	%r5, %r4
	lgr	%r1, %r2
	lay	%r2, -160(%r3)
	lgr	%r3, %r1
	svc	120
	ltgr	%r2, %r2
	bner	%r14
	.cfi_undefined %r14
	lgr	%r1, %r0
	basr	%r14, %r1
	.word	0
	end_function guest_clone

	.set	.Lsp_column, 15

/* The PSW address is the return column, since an interrupted leaf has its return address in r14. */
.macro signal_frame_cfi
	.cfi_return_column 65
	cfa_saved_at 472, 160
	saved_at 344, 8, 65, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	saved_at 552, 8, 16, 20, 17, 21, 18, 22, 19, 23, 24, 28, 25, 29, 26, 30, 27, 31
.endm
.macro sigreturn
	svc	173
.endm
	restorers
