/* A row begins with DW_CFA_set_loc, in a program that has no .debug_frame. */
/* @target x86_64 */
/* @flags -g0 */

	.text
	.globl	inner
	.type	inner, %function
inner:	push	$64
.Lpushed:
	call	stop
	nop
.Llast:
	.size	inner, . - inner

	.section .eh_frame, "a", %progbits
cie:	.long	20, 0
	.byte	1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b /* factors of 1 and -8, rip, and relative addresses */
	.byte	0x0c, 7, 8, 0x90, 1, 0, 0 /* the rules of a call */
	.long	20, . - cie, inner - ., .Llast - inner
	.byte	0
#ifdef CONTROL
	.byte	0x04 /* DW_CFA_advance_loc4 */
	.long	.Lpushed - inner
#else
	.byte	0x01
	.long	.Lpushed - .
#endif
	.byte	0x0e, 16 /* DW_CFA_def_cfa_offset */
