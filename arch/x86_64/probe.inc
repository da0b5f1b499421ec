/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 7
#define RA 16
#define FP 6
#define KEPT 12
#define OTHER 13
#define SPARE 10
#define RA_ON_STACK
#define HAS_ODD_LENGTHS /* of instructions */
#define HAS_FRAME_POINTER
#define HAS_SHORT_CALL /* of fewer than four bytes */
#define INTEGERS 3, 6, 12, 13, 14, 15
#define HAS_PCREL8

	.set	.Lr0, %rax
	.set	.Lr1, %rdx
	.set	.Lr2, %rcx
	.set	.Lr3, %rbx
	.set	.Lr4, %rsi
	.set	.Lr5, %rdi
	.set	.Lr6, %rbp
	.set	.Lr7, %rsp
	.set	.Lr8, %r8
	.set	.Lr9, %r9
	.set	.Lr10, %r10
	.set	.Lr11, %r11
	.set	.Lr12, %r12
	.set	.Lr13, %r13
	.set	.Lr14, %r14
	.set	.Lr15, %r15

.macro add_const to, from, value
	lea	\value(.Lr\from), .Lr\to
.endm
.macro put_const to, value
	mov	$(\value), .Lr\to
.endm
.macro store_integer reg, at
	mov	.Lr\reg, \at(%rsp)
.endm
.macro load_integer reg, at
	mov	\at(%rsp), .Lr\reg
.endm
.macro call_to target
	call	\target
.endm
.macro address_to_spare target
	lea	\target(%rip), %r10
.endm
.macro call_spare
	call	*%r10
.endm
.macro jump_to target
	jmp	\target
.endm
.macro return_to_caller
	ret
.endm
.macro exit_process
	xor	%edi, %edi
	mov	$231, %eax
	syscall
.endm
