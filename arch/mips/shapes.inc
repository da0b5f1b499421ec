/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define ARGUMENT 4
#define TRAMPOLINE_AT 8
#define OLD_SIGRETURN li $2, 4119; syscall

.macro load_via to, base
	lw	$\to, 0($\base)
.endm
.macro call_via reg
	jalr	$\reg
	nop
.endm
.macro sigreturn
	li	$2, 4193
	syscall
.endm

/* A module cannot hold the address that jal needs. */
.purgem call_to
.macro call_to target
	bal	\target
	nop
.endm
