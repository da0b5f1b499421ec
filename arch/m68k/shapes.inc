/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define LACKS_PERF
#define HIGH_ADDRESS 0xc0000000
#define PROGRAMS_ARE_HIGH
#define TRAMPOLINE_AT 4
#define OLD_SIGRETURN moveq #119, %d0; trap #0

.macro load_via to, base
	with_name \base, "move.l (", "), %a1"
	with_name \to, "move.l %a1,"
.endm
.macro call_via reg
	with_name \reg, "move.l", ", %a1"
	jsr	(%a1)
.endm
.macro sigreturn
	moveq	#82, %d0
	not.b	%d0
	trap	#0
.endm
