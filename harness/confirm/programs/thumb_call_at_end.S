/* A row ends with a call in Thumb code. */
/* @target arm */
#include "function.inc"

	.syntax	unified
	.thumb
	.cfi_sections .debug_frame
	begin	inner
	push	{r4, lr}
	.cfi_def_cfa_offset 8
	.cfi_offset lr, -4
	bl	stop
#ifdef CONTROL
	nop
#endif
	.cfi_def_cfa_offset 0
	.cfi_restore lr
	bx	lr
	end	inner
