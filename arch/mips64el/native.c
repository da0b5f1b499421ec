#include "arch/native.h"

/* Code that is not position-independent takes gp to be a constant. */
const struct native native_mips64el = {.no_canary = {28, 1}};
