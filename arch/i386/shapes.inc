/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define NEEDS_RESTORER
#define OLD_SIGRETURN pop %eax; mov $119, %eax; int $0x80
#define HIGH_ADDRESS 0xb6000000

.macro load_via to, base
	mov	(.Lr\base), .Lr\to
.endm
.macro call_via reg
	call	*.Lr\reg
.endm
