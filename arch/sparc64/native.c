#include "arch/native.h"

/* i6 is where the next window is spilled, and i7 is the caller's own return address. */
const struct native native_sparc64 = {.no_canary = {30, 2}};
