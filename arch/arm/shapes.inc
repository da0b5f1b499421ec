/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define NEEDS_RESTORER
/* No OLD_SIGRETURN: QEMU omits the mark in uc_flags by which unwinders know that frame. */
#define ARGUMENT 0
#define HIGH_ADDRESS 0xb6000000

.macro load_via to, base
	ldr	r\to, [r\base]
.endm
.macro call_via reg
	blx	r\reg
.endm
