#include "harness/results/groups.h"

static void group_destroy(void *group)
{
	g_ptr_array_unref(((struct finding_group *)group)->findings);
	g_ptr_array_unref(((struct finding_group *)group)->settings);
	g_free(group);
}

/* Crashes in different cases seldom have one cause. */
static bool belongs_with(const struct finding *a, const struct finding *b)
{
	return a->cell.unwinder == b->cell.unwinder && a->cell.host == b->cell.host &&
	       a->cell.arch == b->cell.arch && a->verdict == b->verdict && a->stale == b->stale &&
	       a->expectation == b->expectation && !a->new_count == !b->new_count &&
	       rule_broken(a->cell.setting, a->verdict) ==
		       rule_broken(b->cell.setting, b->verdict) &&
	       a->mutation == b->mutation &&
	       (a->cell.setting == b->cell.setting || !a->cell.setting->suite->has_cases ||
		!verdict_is_fatal(a->verdict));
}

GPtrArray *finding_groups(const struct results *results)
{
	GPtrArray *groups = g_ptr_array_new_with_free_func(group_destroy);

	for (guint i = 0; i < results->findings->len; i++) {
		struct finding *finding = results->findings->pdata[i];
		guint at = 0;

		while (at < groups->len &&
		       !belongs_with(
			       ((struct finding_group *)groups->pdata[at])->findings->pdata[0],
			       finding))
			at++;
		if (at == groups->len)
			g_ptr_array_add(
				groups,
				g_memdup2(&(struct finding_group){.findings = g_ptr_array_new(),
								  .settings = g_ptr_array_new()},
					  sizeof(struct finding_group)));
		struct finding_group *group = groups->pdata[at];

		g_ptr_array_add(group->findings, finding);
		if (!g_ptr_array_find(group->settings, finding->cell.setting, NULL))
			g_ptr_array_add(group->settings, (void *)finding->cell.setting);
		regset_add(&group->regs, finding->reg);
		group->most = MAX(group->most, finding->new_count ?: finding->count);
		group->most_qemu_sigreturn =
			MAX(group->most_qemu_sigreturn, finding->qemu_sigreturn);
	}
	return groups;
}
