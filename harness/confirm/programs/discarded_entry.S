/*
 * The linker drops a function, and leaves its FDE at 0. That reaches into the first function that it
 * keeps. The table is in 64-bit DWARF, the one form that every libunwindstack reads on this target.
 */
/* @target x86_64 */
/* @flags -g0 */
/* @link -Wl,--gc-sections */

	.section .text.unused, "ax", %progbits
unused:	ret

	.section .text.unlikely, "ax", %progbits
	.globl	inner
	.type	inner, %function
inner:	push	$64
	call	stop
.Lmiddle:
	nop
.Llast:
	.size	inner, . - inner

.macro fde start, size, frame_size
	.long	-1
	.quad	26, cie, \start, \size
	.byte	0x0e, \frame_size /* DW_CFA_def_cfa_offset */
.endm

	.section .debug_frame, "", %progbits
cie:	.long	-1
	.quad	18, -1
	.byte	3, 0, 1, 0x78, 16 /* version 3, factors of 1 and -8, and rip */
	.byte	0x0c, 7, 8, 0x90, 1 /* the rules of a call */
#ifndef CONTROL
	fde	unused, .Lmiddle, 8
#endif
	fde	inner, .Llast-inner, 16
