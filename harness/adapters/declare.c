#include "harness/adapters/declare.h"

#include <link.h>

/* The linker defines this. Unlike uname(), it is right for a 32-bit program on a 64-bit kernel. */
extern const ElfW(Ehdr) __ehdr_start; // NOLINT(bugprone-reserved-identifier)

const struct arch *declared_host(void)
{
	return arch_by_elf(__ehdr_start.e_machine, __ehdr_start.e_ident[EI_CLASS],
			   __ehdr_start.e_ident[EI_DATA]);
}

void declare_host(struct kit_reply *reply)
{
	kit_declare(reply, "host", declared_host() ? declared_host()->name : "unknown");
}

void declare_arch(struct kit_reply *reply, const struct arch *arch, struct regset regs)
{
	declare_arch_width(reply, arch, regs, sizeof(uint64_t));
}

void declare_arch_width(struct kit_reply *reply, const struct arch *arch, struct regset regs,
			unsigned width)
{
	kit_declare(reply, "arch", arch->name);
	regset_remove(&regs, REG_PC);
	regset_each (index, regs)
		kit_declare_more(reply, " %d:%u", arch->regs[index].dwarf,
				 arch->regs[index].size < width ? arch->regs[index].size : width);
}
