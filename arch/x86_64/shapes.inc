/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define NEEDS_RESTORER
#define ARGUMENT 5
#define HIGH_ADDRESS 0x7e1234000000
#define SFRAME_ABI 3
#define SFRAME_FIRST_VERSION 1
#define SFRAME_RA_AT -8
#define UNWIND_SECTION_TYPE 0x70000001

.macro load_via to, base
	mov	(.Lr\base), .Lr\to
.endm
.macro call_via reg
	call	*.Lr\reg
.endm
