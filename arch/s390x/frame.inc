/* The instructions and columns that fixtures/runtime/cfi.inc asks of a target. */
#define SP 15
#define RA 14
#define KEPT 10
#define SPARE 1
#define ENTRY_CFA 160
#define SP_NEEDS_RULE
#define PCREL_FORMATS absptr, sdata4, udata8, sdata8 /* there is no 16-bit relocation */
#define FRAME_SIZE 176
#define KEPT_SLOT 160
#define RA_SLOT 168

.macro open_frame
	aghi	%r15, -FRAME_SIZE
.endm
.macro close_frame
	aghi	%r15, FRAME_SIZE
.endm
.macro store_link
	stg	%r14, RA_SLOT(%r15)
.endm
.macro load_link
	lg	%r14, RA_SLOT(%r15)
.endm
.macro store_kept
	stg	%r10, KEPT_SLOT(%r15)
.endm
.macro load_kept
	lg	%r10, KEPT_SLOT(%r15)
.endm
.macro sp_to_kept
	lgr	%r10, %r15
.endm
.macro kept_to_spare
	lgr	%r1, %r10
.endm
.macro spare_to_kept
	lgr	%r10, %r1
.endm
.macro spoil_spare
	lghi	%r1, 0
.endm
.macro link_to_kept
	lgr	%r10, %r14
.endm
.macro spoil_link
	lghi	%r14, 1
.endm
.macro kept_to_link
	lgr	%r14, %r10
.endm
.macro call_to target
	brasl	%r14, \target
.endm
.macro jump_to target
	jg	\target
.endm
.macro clear_result
	lghi	%r2, 0
.endm
.macro return
	br	%r14
.endm
