#include "harness/scoring/declarations.h"

#include "harness/results/reglist.h"

static bool begins_with(table_order tables, table_order first)
{
	while (first && (tables & 0xff) == (first & 0xff)) {
		tables >>= 8;
		first >>= 8;
	}
	return !first;
}

char *declaration_lost(const struct pinned *pinned, const struct description *now)
{
	const struct scoring *scoring = pinned->scoring;
	const struct arch *arch = scoring->block->recording->arch;
	const struct arch_support *support = description_arch(now, arch);

	if (!pinned->expectations)
		return NULL;
	const struct description *then = &pinned->expectations->pins->declared;
	const struct arch_support *promised = description_arch(then, arch);
	const bool is_case = scoring->setting->suite->derives_inputs;

	if (!pinned->pins->len && !(promised && (is_case || then->layouts >> scoring->layout & 1)))
		return NULL;
	if (!support)
		return g_strdup_printf("it no longer declares %s", arch->name);
	if (!is_case && !(now->layouts >> scoring->layout & 1))
		return g_strdup_printf("it no longer declares the layout %s",
				       layout_names[scoring->layout]);
	/* Each of these would turn steps that were judged into ones that nobody can take. */
	if (!begins_with(now->tables, then->tables)) {
		g_autofree char *tables = tables_text(then->tables);

		return g_strdup_printf("it no longer declares the tables %s, in that order",
				       tables);
	}
	if (now->medium > then->medium)
		return g_strdup_printf("its medium is now %s", medium_names[now->medium]);
	if (now->stack_bytes && now->stack_bytes < (then->stack_bytes ?: SIZE_MAX))
		return g_strdup_printf("it now takes only %zu bytes of stack", now->stack_bytes);
	g_autoptr(GString) lost = g_string_new(NULL);
	g_autofree char *regs =
		reglist_text(arch,
			     promised ? regset_minus(promised->regs, regs_declared_whole(support))
				      : (struct regset){0},
			     " ");
	g_autofree char *abilities =
		abilities_text(description_abilities(then) & ~description_abilities(now));

	g_string_printf(lost, "%s %s", regs, abilities);
	return *g_strstrip(lost->str) ? g_strconcat("it no longer declares ", lost->str, NULL)
				      : NULL;
}
