#include "harness/known/hosts.h"

#include <elf.h>

#include "harness/base/text.h"

/* Each is followed by its opposite. */
static const char *const traits[] = {"big-endian",  "little-endian",   "64-bit",
				     "32-bit",	    "same-byte-order", "other-byte-order",
				     "same-family", "other-family"};

/* The machines that share a kernel's source, and so its headers. */
static unsigned family_of(const struct arch *arch)
{
	return arch->elf_machine == EM_386   ? EM_X86_64
	       : arch->elf_machine == EM_ARM ? EM_AARCH64
	       : arch->elf_machine == EM_PPC ? EM_PPC64
					     : arch->elf_machine;
}

bool host_word_check(const char *word, struct fc_error *err)
{
	g_auto(GStrv) parts = g_strsplit(word, "+", -1);
	g_autofree char *names = text_join_names(traits, ARRAY_LEN(traits));

	for (char **part = parts; *part; part++) {
		if (!arch_by_name(*part) && text_find_name(traits, ARRAY_LEN(traits), *part) < 0)
			return error_set(err,
					 "unknown architecture '%s'; use one that 'framecheck "
					 "doctor' lists, or %s",
					 *part, names);
	}
	return true;
}

static bool part_holds(const char *part, const char *name, const struct arch *target)
{
	const struct arch *host = arch_by_name(name);
	const int trait = text_find_name(traits, ARRAY_LEN(traits), part);

	if (trait < 0 || !host)
		return g_ascii_strcasecmp(part, name) == 0;
	const bool holds[] = {host->big_endian, host->word_size == 8,
			      host->big_endian == target->big_endian,
			      family_of(host) == family_of(target)};

	return holds[trait / 2] != trait % 2;
}

bool host_word_holds(const char *word, const char *host, const struct arch *target)
{
	g_auto(GStrv) parts = g_strsplit(word, "+", -1);
	bool holds = true;

	for (char **part = parts; *part; part++)
		holds &= part_holds(*part, host, target);
	return holds;
}
