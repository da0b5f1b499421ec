/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define ARGUMENT 4
#define HIGH_ADDRESS 0x7e1234000000
#define TRAMPOLINE_AT 0

.macro load_via to, base
	ld.d	$r\to, $r\base, 0
.endm
.macro call_via reg
	jirl	$ra, $r\reg, 0
.endm
.macro sigreturn
	ori	$a7, $zero, 139
	syscall	0
.endm
