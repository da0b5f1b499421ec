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
	bl	large
	bl	unruled
	bl	ends_in_call
	nop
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

	exidx_function large
	push	{r4, lr}
	.save	{r4, lr}
	sub	sp, #1024
	.pad	#1024
	bl	in_large
	add	sp, #1024
	pop	{r4, pc}
	exidx_end large

	exidx_function in_large
	push	{r5, lr}
	.save	{r5, lr}
	sample_here in_large
	pop	{r5, pc}
	.fnend

	/* Wrong on purpose: lr is not said to be saved, so the same pc is found with ever higher sp. */
	exidx_function unruled
	push	{r4, lr}
	.pad	#8
	bl	in_unruled
	pop	{r4, pc}
	exidx_end unruled

	exidx_function in_unruled
	push	{r5, lr}
	.save	{r5, lr}
	sample_here in_unruled
	pop	{r5, pc}
	.fnend

	/* Its return address is the next function's first instruction, whose frame is another. */
	exidx_function ends_in_call
	push	{r4, r6, r7, lr}
	.save	{r4, r6, r7, lr}
	bl	in_ends_in_call
	exidx_end ends_in_call

	exidx_function in_ends_in_call
	push	{r5, lr}
	.save	{r5, lr}
	sample_here in_ends_in_call
	exit_process
	.fnend

	.globl	__aeabi_unwind_cpp_pr0
__aeabi_unwind_cpp_pr0: /* the tables name it, and nothing throws */

	.set	is_basic, 1
	asks	described, exidx, 4
	probe	exidx, described, 1
	asks	ends_in_call, call-ends-function, , exidx
	probe	walk-ends, in_unruled, end, , exidx
	probe	outside-stack, in_large, 2, , exidx, "pc=last stack-bytes=512"
	pad_file
