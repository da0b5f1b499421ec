#include "harness/maintainer/borrowed_pins.h"

#include "harness/known/hosts.h"

static bool holds_on(const struct known_entry *entry, const char *host, const struct arch *target)
{
	const GPtrArray *words = entry->words[KNOWN_HOST];
	bool holds = !words->len;

	for (guint i = 0; i < words->len; i++)
		holds |= host_word_holds(words->pdata[i], host, target);
	return holds;
}

static bool is_rule_of_its_case(const struct known_entry *entry, const char *requirement)
{
	bool found = false;

	for (guint i = 0; entry->lines[KNOWN_CASE] && i < entry->settings->len; i++)
		found |= !g_strcmp0(((struct setting *)entry->settings->pdata[i])->rule,
				    requirement);
	return found;
}

static bool pins_a_case(const struct pinned_recording *recording)
{
	bool found = false;

	for (guint i = 0; i < recording->pins->len; i++)
		found |= g_array_index(recording->pins, struct pin, i).setting->rule != NULL;
	return found;
}

/*
 * What is not of level core is only in the fixture and the probes that were written for it, and a
 * case's rule is broken only where cases are asked.
 */
static bool may_occur_in(const struct known_entry *entry, const char *key,
			 const struct pinned_recording *recording)
{
	bool may_occur = !entry->causes->len;

	for (guint i = 0; i < entry->causes->len; i++) {
		const struct features *cause = &g_array_index(entry->causes, struct features, i);
		bool has_all = true;

		features_each (id, cause)
			has_all &= is_rule_of_its_case(entry, requirements[id].name)
					   ? pins_a_case(recording)
					   : requirements[id].level == LEVEL_CORE ||
						     strstr(key, requirements[id].fixture) ||
						     strstr(key, requirements[id].name);
		may_occur |= has_all;
	}
	return may_occur;
}

static bool depends_on_host(const struct expectations *expectations,
			    const struct unwinder *unwinder, const char *key,
			    const struct pinned_recording *recording)
{
	const struct arch *target = recording->arch;
	g_autofree char *entry_point = g_strndup(unwinder->name, strcspn(unwinder->name, "@"));
	const char *own = unwinder_host(unwinder),
		   *other = strrchr(expectations->inherits, '.') + 1;

	for (guint i = 0; i < expectations->all->len; i++) {
		const struct known_entry *entry = expectations->all->pdata[i];

		if (holds_on(entry, own, target) != holds_on(entry, other, target) &&
		    known_names(entry, KNOWN_UNWINDER, entry_point) &&
		    known_names(entry, KNOWN_ARCH, target->name) &&
		    may_occur_in(entry, key, recording))
			return true;
	}
	return false;
}

bool pins_borrow(const struct run_options *run, struct fc_error *err)
{
	for (guint u = 0; u < run->unwinders->len; u++) {
		struct expectations *expectations = run->expectations->pdata[u];

		if (!expectations->is_from_other_host)
			continue;
		struct pins *pins = pins_read(expectations->pins_path, run->all_settings, err);
		g_autoptr(GPtrArray) unsound = g_ptr_array_new();

		if (!pins)
			return false;
		for (GTreeNode *node = g_tree_node_first(pins->recordings); node;
		     node = g_tree_node_next(node)) {
			const struct pinned_recording *recording = g_tree_node_value(node);

			if (depends_on_host(expectations, run->unwinders->pdata[u],
					    g_tree_node_key(node), recording))
				g_ptr_array_add(unsound, g_tree_node_key(node));
		}
		for (guint i = 0; i < unsound->len; i++)
			g_tree_remove(pins->recordings, unsound->pdata[i]);
		pins_destroy(expectations->pins);
		expectations->pins = pins;
	}
	return true;
}
