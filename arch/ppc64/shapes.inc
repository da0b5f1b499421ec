/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#include "../ppc/shapes.inc"

/* The kernel takes a handler by its descriptor. */
#define HAS_DESCRIPTORS
.macro function_pointer name
	.pushsection .data.descriptors, "aw"
	.balign	8
70:	.quad	\name, .TOC.@tocbase, 0
	.popsection
	.quad	70b
.endm
