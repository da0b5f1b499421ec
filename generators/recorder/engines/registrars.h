/* Finds the functions of a module by which a program registers CFI at run time. */
#pragma once

#include <gelf.h>

#include "arch/arch.h"
#include "generators/recorder/truth/inquiry.h"

/* Adds those that lie in the range of PLACED, for a module that is loaded with BIAS. */
void registrars_find(Elf *elf, const struct arch *arch, uint64_t bias, struct placement *placed);
