#include "../ppc/probe.inc"
