#include "harness/suites/malformed/queries.h"

#include <inttypes.h>

enum {
	NOT_HANDLED = -1,
	SP_NOT_IN_MASK = -2,
};

static const struct query *find_query(const struct description *description,
				      const struct arch *arch, const char *name)
{
	for (guint i = 0; i < description->queries->len; i++) {
		const struct query *query = &g_array_index(description->queries, struct query, i);

		if (query->arch == arch && strcmp(query->name, name) == 0)
			return query;
	}
	return NULL;
}

uint64_t declared_perf_mask(const struct description *description, const struct arch *arch)
{
	const struct query *query = find_query(description, arch, "perf-mask");

	return query ? query->result : 0;
}

static int64_t sp_place(const struct arch *arch, uint64_t mask)
{
	const uint64_t sp = perf_mask_of(arch, regset_of(REG_SP));

	if (!mask)
		mask = UINT64_MAX;
	return mask & sp ? __builtin_popcountll(mask & (sp - 1)) : SP_NOT_IN_MASK;
}

/* What is wrong with the result, or NULL. To say that a target is not handled is never wrong. */
static char *objection(const struct description *description, const struct query *query)
{
	const struct arch *arch = query->arch;
	const int64_t result = (int64_t)query->result;
	const uint64_t needed =
		perf_mask_of(arch, regset_or(REGSET_PC_SP, arch_regs_with_role(arch, ROLE_LINK)));
	const int mask_bits = __builtin_popcountll(declared_perf_mask(description, arch));

	if (strcmp(query->name, "perf-mask") == 0 && result && arch->perf_regs &&
	    (query->result & ~arch_perf_mask(arch) || needed & ~query->result))
		return g_strdup_printf("a mask needs the bits 0x%" PRIx64
				       ", and the kernel takes only 0x%" PRIx64,
				       needed, arch_perf_mask(arch));
	if (strcmp(query->name, "least-regs") == 0 && find_query(description, arch, "perf-mask") &&
	    result > mask_bits)
		return g_strdup_printf("the preferred mask has only %d bits", mask_bits);
	if (strcmp(query->name, "machine") == 0 && result != EM_NONE && result != arch->elf_machine)
		return g_strdup_printf("the ELF machine is %d", arch->elf_machine);
	if (strcmp(query->name, "sp-number") == 0 && result != NOT_HANDLED &&
	    result != arch->regs[REG_SP].dwarf)
		return g_strdup_printf("sp's DWARF number is %d", arch->regs[REG_SP].dwarf);
	if (strcmp(query->name, "sp-place") == 0 && result != NOT_HANDLED && arch->perf_regs &&
	    result != sp_place(arch, query->argument))
		return g_strdup_printf("perf's order gives %" PRId64,
				       sp_place(arch, query->argument));
	return g_str_has_suffix(query->name, "-crash") ? g_strdup("the call crashed") : NULL;
}

void queries_judge(const struct description *description, const struct arch *arch,
		   struct outcome *outcome)
{
	g_autoptr(GString) note = g_string_new(NULL);

	for (guint i = 0; i < description->queries->len; i++) {
		const struct query *query = &g_array_index(description->queries, struct query, i);

		if (query->arch != arch)
			continue;
		g_autofree char *wrong = objection(description, query);
		const struct judgement judgement =
			judgement_of(wrong ? VERDICT_WRONG_QUERY : VERDICT_PASS, 0);

		outcome_add(outcome, i, &judgement, NULL, NULL);
		if (wrong)
			g_string_append_printf(
				note, "%squery %s (0x%" PRIx64 ") gives %" PRId64 ", but %s",
				note->len ? "\n" : "", query->name, query->argument,
				(int64_t)query->result, wrong);
	}
	outcome->note = note->len ? g_strdup(note->str) : NULL;
}
