#include "arch/machine.h"

#include <stdio.h>
#include <string.h>

#define ARCH(name) extern const struct machine machine_##name;
#include "arches.h"
#undef ARCH

static const struct {
	const struct machine *machine;
	struct toolchain toolchain;
} targets[] = {
#define TOOLCHAIN(name, triple, compiler, packages) {&machine_##name, {triple, compiler, packages}},
#include "toolchains.h"
#undef TOOLCHAIN
};

/* Every descriptor is in the table, so the search cannot fail. */
static size_t target_index(const struct arch *arch)
{
	size_t i = 0;

	while (i + 1 < ARRAY_LEN(targets) && targets[i].machine->arch != arch)
		i++;
	return i;
}

const struct machine *machine_of(const struct arch *arch)
{
	return targets[target_index(arch)].machine;
}

const struct toolchain *toolchain_of(const struct arch *arch)
{
	return &targets[target_index(arch)].toolchain;
}

const struct reg_bank *machine_bank(const struct machine *machine, int index)
{
	int dwarf = machine->arch->regs[index].dwarf;

	for (size_t i = 0; i < machine->bank_count; i++) {
		const struct reg_bank *bank = &machine->banks[i];

		if (dwarf >= bank->dwarf && dwarf < bank->dwarf + bank->count)
			return bank;
	}
	return NULL;
}

bool machine_reg_is_named(const struct machine *machine, int index, const char *name)
{
	const struct reg *reg = &machine->arch->regs[index];
	char theirs[32];

	for (const struct name_alias *alias = machine->aliases; alias && alias->count; alias++) {
		if (reg->dwarf < alias->dwarf || reg->dwarf >= alias->dwarf + alias->count)
			continue;
		snprintf(theirs, sizeof(theirs), alias->name, reg->dwarf - alias->dwarf);
		if (strcmp(theirs, name) == 0)
			return true;
	}
	return strcmp(reg->name, name) == 0;
}
