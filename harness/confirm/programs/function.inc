.macro begin name, how
	.text
	.globl	\name
	.type	\name, %function
	.balign	4
\name:
	.cfi_startproc \how
.endm

.macro end name
	.cfi_endproc
	.size	\name, . - \name
.endm
