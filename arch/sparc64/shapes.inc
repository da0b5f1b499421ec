/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define LACKS_PERF
#define NEEDS_RESTORER
#define IGNORES_SIGALTSTACK
#define NEEDS_FP /* the register windows of outer frames are saved there */
#define ARGUMENT 8

.macro load_via to, base
	ldx	[%r\base], %r\to
.endm
.macro call_via reg
	call	%r\reg
	nop
.endm
