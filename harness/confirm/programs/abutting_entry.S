/* There is no index, and inner's FDE follows that of the function which begins where inner ends. */
/* @target x86_64 */
/* @link -Wl,--no-eh-frame-hdr */
	.text	1
#ifdef CONTROL
	nop
#endif
	.cfi_startproc
	ret
	.cfi_endproc

	.text	0
	.globl	inner
	.type	inner, %function
inner:
	.cfi_startproc
	push	$64
	.cfi_def_cfa_offset 16
	call	stop
	nop
	.cfi_endproc
	.size	inner, . - inner
