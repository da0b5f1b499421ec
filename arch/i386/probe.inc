/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 4
#define RA 8
#define FP 5
#define KEPT 6
#define OTHER 7
#define SPARE 1
#define RA_ON_STACK
#define HAS_ODD_LENGTHS /* of instructions */
#define HAS_FRAME_POINTER
#define HAS_SHORT_CALL /* of fewer than four bytes */
#define INTEGERS 3, 5, 6, 7

	.set	.Lr0, %eax
	.set	.Lr1, %ecx
	.set	.Lr2, %edx
	.set	.Lr3, %ebx
	.set	.Lr4, %esp
	.set	.Lr5, %ebp
	.set	.Lr6, %esi
	.set	.Lr7, %edi

.macro add_const to, from, value
	lea	\value(.Lr\from), .Lr\to
.endm
.macro put_const to, value
	mov	$(\value), .Lr\to
.endm
.macro store_integer reg, at
	mov	.Lr\reg, \at(%esp)
.endm
.macro load_integer reg, at
	mov	\at(%esp), .Lr\reg
.endm
.macro call_to target
	call	\target
.endm
.macro address_to_spare target
	mov	$\target, %ecx
.endm
.macro call_spare
	call	*%ecx
.endm
.macro jump_to target
	jmp	\target
.endm
.macro return_to_caller
	ret
.endm
.macro exit_process
	xor	%ebx, %ebx
	mov	$252, %eax
	int	$0x80
.endm
