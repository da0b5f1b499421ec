/* Only .debug_frame describes a function, and that is moved to a debug file as Fedora does it. */
/* @target x86_64 */
/* @flags -g0 */
/* @then eu-strip -g -f program.debug */

	.cfi_sections .debug_frame
	.section .apart, "ax", %progbits /* or lldb would stretch a neighbour's symbol over it */
	.globl	inner
	.type	inner, %function
inner:
	.cfi_startproc
	push	$64
	.cfi_def_cfa_offset 16
	mov	$64, %ebp
	call	stop
	nop
	.cfi_endproc
	.size	inner, . - inner
