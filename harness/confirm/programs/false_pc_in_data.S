/* Wrong CFI first leads to an address in the program's data. Later samples have right CFI. */
/* @target x86_64 */
/* @link -fpie -pie */
/* @libraries spin.S */
#include "function.inc"

	begin	inner
	lea	library(%rip), %rdi
	push	%rdi
#ifdef CONTROL
	.cfi_def_cfa_offset 16
#endif
	mov	$200000000, %ecx
1:	loop	1b
	.cfi_def_cfa_offset 16
	mov	$2, %esi /* RTLD_NOW */
	call	dlopen@PLT
	mov	%rax, %rdi
	lea	function(%rip), %rsi
	call	dlsym@PLT
	call	*%rax
	pop	%rdi
	.cfi_def_cfa_offset 8
	ret
	end	inner

	.data
library: .asciz	"./0.so"
function: .asciz "spin"
