/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define ARGUMENT 0
#define HIGH_ADDRESS 0x7e1234000000
#define SFRAME_ABI 2
#define SFRAME_FIRST_VERSION 1
#define SFRAME_RA_AT -8
#define SIGNS

.macro load_via to, base
	ldr	x\to, [x\base]
.endm
.macro call_via reg
	blr	x\reg
.endm
.macro sign_link
	paciasp
.endm
.macro authenticate_link
	autiasp
.endm
