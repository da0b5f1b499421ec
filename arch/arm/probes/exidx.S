/* A program that only .ARM.exidx describes. It has the shape that probe.inc gives. */
/* @modules exidx */
#include "probes/probe.inc"

.macro exidx_function name
	.type	\name, %function
\name:	.fnstart
.endm
.macro exidx_end name
	.fnend
	.size	\name, . - \name
.endm

	.text
	.globl	_start
	exidx_function _start
	.cantunwind
	bl	outer
	exidx_end _start

	exidx_function outer
	push	{r4, lr}
	.save	{r4, lr}
	mov	r4, #44
	mov	r6, lr
	mov	r11, #16
	bl	described
	exit_process
	exidx_end outer

	exidx_function described
	push	{r4, lr}
	.save	{r4, lr}
	b	1f
1:	sub	r12, sp, #16
	mov	sp, r12
	.pad	#16
	str	r6, [sp, #4]
	mov	r4, #24
	bl	in_described
	.size	described, . - described
	add	sp, #16
	pop	{r4, pc}
	.fnend

	exidx_function in_described
	push	{r5, lr}
	.save	{r5, lr}
	sample_here in_described
	pop	{r5, pc}
	.fnend

	.globl	__aeabi_unwind_cpp_pr0
__aeabi_unwind_cpp_pr0: /* the tables name it, and nothing throws */

	.set	is_basic, 1
	asks	described, exidx, 4
	probe	exidx, described, 1
	pad_file
