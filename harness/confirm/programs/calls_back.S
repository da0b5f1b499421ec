/* The library of unaligned_library.c. */
#include "function.inc"

	begin	call_back
	push	$64
	.cfi_def_cfa_offset 16
	call	*%rdi
	nop
	end	call_back
	.section .note.GNU-stack, "", %progbits
