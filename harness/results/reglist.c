#include "harness/results/reglist.h"

#include "harness/base/text.h"

/* "r12" is "r" and 12. Returns the stem's length, or 0 if there is no stem and number. */
static size_t split_name(const char *name, uint64_t *number)
{
	size_t stem = strcspn(name, G_CSET_DIGITS);

	return text_to_number(name + stem, MAX_REGS, number) ? stem : 0;
}

static int find_numbered(const struct arch *arch, const char *name, size_t stem, uint64_t number)
{
	g_autofree char *wanted = g_strdup_printf("%.*s%u", (int)stem, name, (unsigned)number);

	return arch_reg_by_name(arch, wanted);
}

bool reglist_add(const struct arch *arch, const char *word, struct regset *regs)
{
	g_auto(GStrv) ends = g_strsplit(word, "-", 2);
	int index = arch_reg_by_name(arch, word);
	uint64_t first, last;

	if (index >= 0) {
		regset_add(regs, index);
		return true;
	}
	size_t stem = ends[0] && ends[1] ? split_name(ends[0], &first) : 0;

	if (!stem || split_name(ends[1], &last) != stem ||
	    g_ascii_strncasecmp(ends[0], ends[1], stem) != 0 || last < first)
		return false;
	for (; first <= last; first++) {
		index = find_numbered(arch, ends[0], stem, first);
		if (index < 0)
			return false;
		regset_add(regs, index);
	}
	return true;
}

char *reglist_text(const struct arch *arch, struct regset regs, const char *separator)
{
	GString *text = g_string_new(NULL);

	regset_each (first, regs) {
		const char *name = arch->regs[first].name;
		uint64_t number;
		size_t stem = split_name(name, &number);
		int last = first;

		for (int next; stem && (next = find_numbered(arch, name, stem, ++number)) >= 0 &&
			       regset_has(regs, next);
		     last = next)
			regset_remove(&regs, next);
		g_string_append_printf(text, "%s%s", text->len ? separator : "", name);
		if (last != first)
			g_string_append_printf(text, "-%s", arch->regs[last].name);
	}
	return g_string_free(text, FALSE);
}
