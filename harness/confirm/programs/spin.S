/* The libraries of replaced_library.c. */
#include "function.inc"

	begin	spin
	sub	$8+16*LIBRARY, %rsp
	.cfi_def_cfa_offset 16+16*LIBRARY
	movq	$64, 8*LIBRARY(%rsp)
	.balign	32
	mov	$200000000, %ecx
1:	loop	1b
	add	$8+16*LIBRARY, %rsp
	.cfi_def_cfa_offset 8
	ret
	end	spin
	.section .note.GNU-stack, "", %progbits
