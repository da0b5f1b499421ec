/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#include "../ppc/shapes.inc"
