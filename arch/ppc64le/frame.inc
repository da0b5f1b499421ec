/* The instructions and columns that fixtures/runtime/cfi.inc asks of a target. */
#define SP 1
#define RA 65
#define KEPT 30
#define SPARE 11
#define ENTRY_CFA 0
#define PCREL_FORMATS absptr, sdata2, sdata4, udata8, sdata8
#define FRAME_SIZE 48
#define KEPT_SLOT 32
#define RA_SLOT 40

	.abiversion 2

.macro open_frame
	stdu	1, -FRAME_SIZE(1)
.endm
.macro close_frame
	addi	1, 1, FRAME_SIZE
.endm
.macro store_link
	mflr	0
	std	0, RA_SLOT(1)
.endm
.macro load_link
	ld	0, RA_SLOT(1)
	mtlr	0
.endm
.macro store_kept
	std	30, KEPT_SLOT(1)
.endm
.macro load_kept
	ld	30, KEPT_SLOT(1)
.endm
.macro sp_to_kept
	mr	30, 1
.endm
.macro kept_to_spare
	mr	11, 30
.endm
.macro spare_to_kept
	mr	30, 11
.endm
.macro spoil_spare
	li	11, 0
.endm
.macro link_to_kept
	mflr	30
.endm
.macro spoil_link
	mtlr	1
.endm
.macro kept_to_link
	mtlr	30
.endm
.macro call_to target
	bl	\target
.endm
.macro jump_to target
	b	\target
.endm
.macro clear_result
	li	3, 0
.endm
.macro return
	blr
.endm
