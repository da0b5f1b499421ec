#include "arch/native.h"

/* QEMU's stub shows half of each floating-point register, and to write one clears the other. */
const struct native native_mips = {.no_canary = {52, 11}};
