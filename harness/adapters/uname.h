/* For the query that maps a kernel's name for its machine to an ELF machine. */
#pragma once

#include <elf.h>

#include "arch/arch.h"

/* What `uname -m` says on the target, which for most is their name. */
static inline const char *arch_uname(const struct arch *arch)
{
	if (arch->elf_machine == EM_ARM)
		return "armv7l";
	if (arch->elf_machine == EM_MIPS)
		return arch->word_size == 8 ? "mips64" : "mips";
	return arch->elf_machine == EM_386 ? "i686" : arch->name;
}
