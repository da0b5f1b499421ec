#include "../riscv64/probe.inc"
