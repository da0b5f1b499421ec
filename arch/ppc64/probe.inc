#include "../ppc/probe.inc"

/* The entry point is a descriptor. */
#define ENTRY_POINT outermost
#ifndef HAS_RUNTIME
	.pushsection .opd, "aw"
	.globl	_start
	.balign	8
_start:	.quad	ENTRY_POINT, .TOC.@tocbase, 0
	.popsection
#endif
