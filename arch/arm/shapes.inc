/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define NEEDS_RESTORER
#define OLD_SIGRETURN mov r7, #119; svc #0
#define ARGUMENT 0
#define HIGH_ADDRESS 0xb6000000

.macro load_via to, base
	ldr	r\to, [r\base]
.endm
.macro call_via reg
	blx	r\reg
.endm
