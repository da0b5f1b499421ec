/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define NEEDS_RESTORER
#define HIGH_ADDRESS 0xb6000000

.macro load_via to, base
	mov	(.Lr\base), .Lr\to
.endm
.macro call_via reg
	call	*.Lr\reg
.endm
