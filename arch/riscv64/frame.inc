/* The instructions and columns that fixtures/runtime/cfi.inc asks of a target. */
#define SP 2
#define RA 1
#define KEPT 9
#define SPARE 28
#define ENTRY_CFA 0
#define PCREL_FORMATS sdata4 /* ld misplaces the others when it moves an FDE */
#define FRAME_SIZE 32
#define KEPT_SLOT 8
#define RA_SLOT 24

	.option	norelax /* the tables hold distances between instructions */

.macro open_frame
	addi	sp, sp, -FRAME_SIZE
.endm
.macro close_frame
	addi	sp, sp, FRAME_SIZE
.endm
.macro store_link
	sd	ra, RA_SLOT(sp)
.endm
.macro load_link
	ld	ra, RA_SLOT(sp)
.endm
.macro store_kept
	sd	s1, KEPT_SLOT(sp)
.endm
.macro load_kept
	ld	s1, KEPT_SLOT(sp)
.endm
.macro sp_to_kept
	mv	s1, sp
.endm
.macro kept_to_spare
	mv	t3, s1
.endm
.macro spare_to_kept
	mv	s1, t3
.endm
.macro spoil_spare
	li	t3, 0
.endm
.macro link_to_kept
	mv	s1, ra
.endm
.macro spoil_link
	li	ra, 1
.endm
.macro kept_to_link
	mv	ra, s1
.endm
.macro call_to target
	call	\target
.endm
.macro jump_to target
	jump	\target, t1
.endm
.macro clear_result
	li	a0, 0
.endm
.macro return
	ret
.endm
