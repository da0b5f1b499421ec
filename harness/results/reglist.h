/* Sets of registers as people write them: "rbx r12-r15". */
#pragma once

#include "arch/arch.h"

/* Adds a name, or a range of names that differ in their number. False if ARCH lacks any of them. */
bool reglist_add(const struct arch *arch, const char *word, struct regset *regs);

/* The caller frees it. */
char *reglist_text(const struct arch *arch, struct regset regs, const char *separator);
