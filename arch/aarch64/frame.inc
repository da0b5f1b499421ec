/* The instructions and columns that fixtures/runtime/cfi.inc asks of a target. */
#define SP 31
#define RA 30
#define KEPT 19
#define SPARE 9
#define ENTRY_CFA 0
#define PCREL_FORMATS absptr, sdata2, sdata4, udata8, sdata8
#define FRAME_SIZE 32
#define KEPT_SLOT 8
#define RA_SLOT 24

.macro open_frame
	sub	sp, sp, FRAME_SIZE
.endm
.macro close_frame
	add	sp, sp, FRAME_SIZE
.endm
.macro store_link
	str	x30, [sp, RA_SLOT]
.endm
.macro load_link
	ldr	x30, [sp, RA_SLOT]
.endm
.macro store_kept
	str	x19, [sp, KEPT_SLOT]
.endm
.macro load_kept
	ldr	x19, [sp, KEPT_SLOT]
.endm
.macro sp_to_kept
	mov	x19, sp
.endm
.macro kept_to_spare
	mov	x9, x19
.endm
.macro spare_to_kept
	mov	x19, x9
.endm
.macro spoil_spare
	mov	x9, 0
.endm
.macro link_to_kept
	mov	x19, x30
.endm
.macro spoil_link
	mov	x30, 1
.endm
.macro kept_to_link
	mov	x30, x19
.endm
.macro call_to target
	bl	\target
.endm
.macro jump_to target
	b	\target
.endm
.macro clear_result
	mov	x0, 0
.endm
.macro return
	ret
.endm
