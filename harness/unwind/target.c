#include "harness/unwind/target.h"

#include <pthread.h>

#include "harness/unwind/framecheck.h"

_Static_assert(FC_DWARF_PC == DWARF_PC, "the public and the internal number of the pc differ");

/* The Makefile derives fallbacks.h, one FALLBACK(name) for each arch/NAME/fallback.c. */
#define FALLBACK(name) extern const struct fallback fallback_##name;
#include "fallbacks.h"
#undef FALLBACK

static const struct {
	const char *name;
	const struct fallback *fallback;
} fallbacks[] = {
#define FALLBACK(name) {#name, &fallback_##name},
#include "fallbacks.h"
#undef FALLBACK
};

static struct target targets[] = {
#define ARCH(name) {0},
#include "arches.h"
#undef ARCH
};

/* Call-clobbered registers count: CFI names them in prologues, PLT code and longjmp. */
static uint64_t useful_perf_mask(const struct arch *arch)
{
	uint64_t mask = arch->perf_fields_bit ? UINT64_C(1) << arch->perf_fields_bit : 0;

	for (int bit = 0; bit < arch->perf_reg_count; bit++) {
		if (arch->perf_regs[bit] != DWARF_STATUS &&
		    arch_reg_by_dwarf(arch, arch->perf_regs[bit]) >= 0)
			mask |= UINT64_C(1) << bit;
	}
	return mask & arch_perf_mask(arch);
}

void target_init(struct target *target, const struct arch *arch)
{
	static const struct fallback none;

	*target = (struct target){.arch = arch,
				  .fallback = &none,
				  .unchanged = arch_unchanged_regs(arch),
				  .constant = arch_regs_with_role(arch, ROLE_CONSTANT),
				  .perf_mask = useful_perf_mask(arch)};
	for (int column = 0; column < TARGET_DIRECT_COLUMNS; column++)
		target->index_of_column[column] = (int8_t)arch_reg_by_dwarf(arch, column);
}

static void init_all(void)
{
	for (size_t i = 0; i < ARRAY_LEN(targets); i++) {
		target_init(&targets[i], arches[i]);
		for (size_t j = 0; j < ARRAY_LEN(fallbacks); j++) {
			if (strcmp(fallbacks[j].name, arches[i]->name) == 0)
				targets[i].fallback = fallbacks[j].fallback;
		}
	}
}

const struct target *target_of(const struct arch *arch)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, init_all);
	for (size_t i = 0; i < ARRAY_LEN(targets); i++) {
		if (targets[i].arch == arch)
			return &targets[i];
	}
	return NULL;
}

const char *fc_arch_name(size_t index)
{
	return index < arch_count ? arches[index]->name : NULL;
}

uint64_t fc_arch_perf_mask(const char *arch)
{
	const struct target *target = arch ? target_of(arch_by_name(arch)) : NULL;

	return target ? target->perf_mask : 0;
}
