#include "arch/arch.h"

#include <strings.h>

/* The Makefile derives arches.h, one ARCH(name) per folder. */
#define ARCH(name) extern const struct arch arch_##name;
#include "arches.h"
#undef ARCH

const struct arch *const arches[] = {
#define ARCH(name) &arch_##name,
#include "arches.h"
#undef ARCH
};
const size_t arch_count = ARRAY_LEN(arches);

const struct arch *arch_by_name(const char *name)
{
	for (size_t i = 0; i < arch_count; i++) {
		if (strcasecmp(arches[i]->name, name) == 0)
			return arches[i];
	}
	return NULL;
}

const struct arch *arch_by_elf(unsigned machine, unsigned elf_class, unsigned elf_data)
{
	for (size_t i = 0; i < arch_count; i++) {
		const struct arch *arch = arches[i];

		if (arch->elf_machine == machine &&
		    elf_class == (arch->word_size == 8 ? ELFCLASS64 : ELFCLASS32) &&
		    elf_data == (arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB))
			return arch;
	}
	return NULL;
}

int arch_reg_by_dwarf(const struct arch *arch, int64_t dwarf)
{
	if (dwarf == arch->regs[REG_SP].dwarf)
		return REG_SP;
	if (dwarf == arch->regs[REG_PC].dwarf || dwarf == DWARF_PC)
		return REG_PC;
	/* Most tables count up from 0 with no gap but sp's, so this is nearly always the row. */
	if (dwarf >= 0 && dwarf < arch->reg_count - 2) {
		const int guess = (int)dwarf + REG_SP + (dwarf < arch->regs[REG_SP].dwarf);

		if (arch->regs[guess].dwarf == dwarf)
			return guess;
	}
	for (int low = REG_SP + 1, high = arch->reg_count; low < high;) {
		int middle = (low + high) / 2;

		if (arch->regs[middle].dwarf == dwarf)
			return middle;
		if (arch->regs[middle].dwarf < dwarf)
			low = middle + 1;
		else
			high = middle;
	}
	return -1;
}

int arch_reg_by_name(const struct arch *arch, const char *name)
{
	for (int i = 0; i < arch->reg_count; i++) {
		if (strcasecmp(arch->regs[i].name, name) == 0)
			return i;
	}
	if (strcasecmp(name, "pc") == 0)
		return REG_PC;
	return strcasecmp(name, "sp") == 0 ? REG_SP : -1;
}

struct regset arch_regs_with_role(const struct arch *arch, enum reg_role role)
{
	struct regset set = {0};

	for (int i = 0; i < arch->reg_count; i++) {
		if (arch->regs[i].role == role)
			regset_add(&set, i);
	}
	return set;
}

struct regset arch_all_regs(const struct arch *arch)
{
	struct regset set = {0};

	for (int i = 0; i < arch->reg_count; i++)
		regset_add(&set, i);
	return set;
}

struct regset arch_preserved_vectors(const struct arch *arch)
{
	struct regset set = {0};

	for (int i = 0; arch->first_vector && i < arch->reg_count; i++) {
		if (arch->regs[i].role == ROLE_PRESERVED &&
		    arch->regs[i].dwarf >= arch->first_vector)
			regset_add(&set, i);
	}
	return set;
}

struct regset arch_frame_regs(const struct arch *arch)
{
	return regset_or(REGSET_PC_SP, arch_regs_with_role(arch, ROLE_PRESERVED));
}

struct regset arch_unchanged_regs(const struct arch *arch)
{
	return regset_or(regset_or(arch_regs_with_role(arch, ROLE_PRESERVED),
				   arch_regs_with_role(arch, ROLE_LINK)),
			 arch_regs_with_role(arch, ROLE_CONSTANT));
}

uint64_t arch_perf_mask(const struct arch *arch)
{
	return ((UINT64_C(1) << arch->perf_reg_count) - 1) &
	       ~(arch->perf_unavailable | arch->perf_optional);
}
