#include "harness/results/setting.h"

#include "harness/subject/layout.h"

const struct suite_traits replay_traits = {.name = "replay", .rarity = 1};
const struct suite_traits malformed_traits = {
	.name = "malformed", .has_cases = true, .derives_inputs = true, .rarity = 20};
const struct suite_traits tracker_traits = {
	.name = "tracker", .has_cases = true, .derives_inputs = true, .rarity = 20};

const struct suite_traits probes_traits = {
	.name = "probes", .has_cases = true, .has_own_samples = true, .rarity = 1};

const struct setting probes_setting = {.suite = &probes_traits, .name = "probes"};

const struct requirement *rule_broken(const struct setting *setting, enum verdict verdict)
{
	const char *name = verdict_is_fatal(verdict) && setting->lawful		     ? "returns"
			   : verdict_is_fatal(verdict) || verdict == VERDICT_RUNAWAY ? "survives"
			   : verdict == VERDICT_FALSE_END && setting->lawful ? "zero-means-all"
									     : setting->rule;

	return setting->rule ? &requirements[requirement_named(name)] : NULL;
}

bool settings_choose(GPtrArray *chosen, const GPtrArray *all, const char *word, bool cases,
		     struct fc_error *err)
{
	g_autofree char *lower = g_ascii_strdown(word, -1);
	g_autoptr(GPtrArray) offered = g_ptr_array_new();
	const guint before = chosen->len;

	for (guint i = 0; i < all->len; i++) {
		struct setting *setting = all->pdata[i];

		if (setting->suite->has_cases != cases)
			continue;
		/* No pattern takes in the probes, which are a suite of their own. */
		if (setting == &probes_setting && strcmp(lower, setting->name) != 0)
			continue;
		g_ptr_array_add(offered, setting);
		if (g_pattern_match_simple(lower, setting->name) ||
		    (!cases && strcmp(lower, "all") == 0))
			g_ptr_array_add(chosen, setting);
	}
	g_autofree char *names = settings_text(offered, ", ", NULL);

	return chosen->len > before ||
	       error_set(err, "unknown %s '%.60s'; use one of %s%s", cases ? "case" : "layout",
			 word, names, cases ? "" : ", all");
}

char *settings_text(const GPtrArray *settings, const char *separator, const char *whole)
{
	GString *text = g_string_new(NULL);
	guint layouts = 0;

	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];

		g_string_append_printf(text, "%s%s", i ? separator : "", setting->name);
		layouts += !setting->suite->has_cases;
	}
	if (whole && layouts == LAYOUT_COUNT && layouts == settings->len)
		g_string_assign(text, whole);
	return g_string_free(text, FALSE);
}
