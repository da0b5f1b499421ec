/* The instructions and columns that fixtures/runtime/cfi.inc asks of a target. */
#define SP 7
#define RA 16
#define KEPT 3
#define SPARE 2
#define ENTRY_CFA 8
#define RA_ON_STACK
#define PCREL_FORMATS absptr, sdata2, sdata4, udata8, sdata8
#define FRAME_SIZE 24
#define KEPT_SLOT 8
#define RA_SLOT 24

.macro open_frame
	sub	$(FRAME_SIZE), %rsp
.endm
.macro close_frame
	add	$(FRAME_SIZE), %rsp
.endm
.macro store_link
.endm
.macro load_link
.endm
.macro store_kept
	mov	%rbx, KEPT_SLOT(%rsp)
.endm
.macro load_kept
	mov	KEPT_SLOT(%rsp), %rbx
.endm
.macro sp_to_kept
	mov	%rsp, %rbx
.endm
.macro kept_to_spare
	mov	%rbx, %rcx
.endm
.macro spare_to_kept
	mov	%rcx, %rbx
.endm
.macro spoil_spare
	xor	%ecx, %ecx
.endm
.macro link_to_kept
	mov	RA_SLOT(%rsp), %rbx
.endm
.macro spoil_link
	movq	$1, RA_SLOT(%rsp)
.endm
.macro kept_to_link
	mov	%rbx, RA_SLOT(%rsp)
.endm
.macro call_to target
	call	\target
.endm
.macro jump_to target
	jmp	\target
.endm
.macro clear_result
	xor	%eax, %eax
.endm
.macro return
	ret
.endm
