/* The entry point and the system call of freestanding fixtures. */
	.syntax	unified
	.arm
	.cfi_sections .debug_frame
	.text
	.globl	_start
	.hidden	_start
	.type	_start, %function
_start:
	.cfi_startproc
	.cfi_undefined lr
	mov	r11, #0
	bl	guest_start
	udf	#0
	.cfi_endproc
	.size	_start, . - _start

	.globl	guest_syscall
	.hidden	guest_syscall
	.type	guest_syscall, %function
guest_syscall:
	.cfi_startproc
	push	{r4, r5, r7}
	.cfi_adjust_cfa_offset 12
	.cfi_offset r4, -12
	.cfi_offset r5, -8
	.cfi_offset r7, -4
	ldr	r4, [sp, #12]
	ldr	r5, [sp, #16]
	ldr	r7, [sp, #20]
	svc	#0
	pop	{r4, r5, r7}
	.cfi_adjust_cfa_offset -12
	.cfi_restore r4
	.cfi_restore r5
	.cfi_restore r7
	bx	lr
	.cfi_endproc
	.size	guest_syscall, . - guest_syscall

/* .ARM.exidx refers to libgcc's personality routines. Nothing calls them here. */
	.globl	__aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1, __aeabi_unwind_cpp_pr2
	.hidden	__aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1, __aeabi_unwind_cpp_pr2
__aeabi_unwind_cpp_pr0:
__aeabi_unwind_cpp_pr1:
__aeabi_unwind_cpp_pr2:
	udf	#0
