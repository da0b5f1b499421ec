#include "harness/checker/requirements.h"

#include "arch/fallback.h"
#include "harness/base/text.h"

const char *const requirement_source_names[SOURCE_COUNT] = {
	[SOURCE_HEADER] = "elfutils' libdwfl_stacktrace.h",
	[SOURCE_ADVICE] = "framecheck's recommendation",
	[SOURCE_RULES] = "DWARF 5, sections 6.4.1 and 6.4.4",
	[SOURCE_ENTRIES] = "DWARF 5, section 6.4.1",
	[SOURCE_INSTRUCTIONS] = "DWARF 5, section 6.4.2",
	[SOURCE_OPERATIONS] = "DWARF 5, section 2.5.1",
	[SOURCE_LSB] = "LSB, Exception Frames",
	[SOURCE_GNU] = "a vendor's extension of DWARF",
	[SOURCE_PSABI] = "the target's psABI and Linux ABI",
	[SOURCE_EHABI] = "ARM's EHABI, sections 6 and 10",
	[SOURCE_SFRAME] = "binutils, The SFrame Format",
	[SOURCE_GABI] = "the ELF gABI, chapters 4 and 5",
	[SOURCE_AADWARF] = "DWARF for the Arm 64-bit Architecture",
	[SOURCE_VERSIONS] = "DWARF 3, section 6.4.1",
	[SOURCE_ADDRESS_SPACES] = "DWARF 5, section 2.5.1, for targets with several address spaces",
	[SOURCE_DEFAULTS] = "convention: DWARF 5, section 6.4.1, leaves default rules to the ABI",
	[SOURCE_END] = "DWARF 5, section 6.4.4; a return address of 0 is convention",
	[SOURCE_AUGMENTATION_S] = "convention: the GNU toolchain's augmentation S",
	[SOURCE_CONVENTION] = "convention of the GNU toolchain and Linux",
};

const char *const level_names[LEVEL_COUNT] = {"core", "full", "optional"};

const struct requirement requirements[REQUIREMENT_COUNT] = {
#define REQUIREMENT(id, name, level, source, applies, ...) \
	{name, LEVEL_##level, SOURCE_##source, APPLIES_##applies, __VA_ARGS__},
#include "harness/checker/requirements.def"
#undef REQUIREMENT
};

int requirement_named(const char *name)
{
	for (int id = 0; id < REQUIREMENT_COUNT; id++) {
		if (g_ascii_strcasecmp(requirements[id].name, name) == 0)
			return id;
	}
	return -1;
}

int frame_pointer_of(const struct arch *arch)
{
#define FALLBACK(target)                                                                   \
	extern const struct fallback fallback_##target;                                    \
	extern const struct arch arch_##target;                                            \
	if (arch == &arch_##target && fallback_##target.chain.kind == CHAIN_FRAME_POINTER) \
		return arch_reg_by_dwarf(arch, fallback_##target.chain.pointer);
#include "fallbacks.h"
#undef FALLBACK
	return arch->sframe.id ? arch_reg_by_dwarf(arch, arch->sframe.frame_pointer) : -1;
}

bool requirement_applies(const struct requirement *requirement, const struct arch *arch)
{
	const struct regset preserved = arch_regs_with_role(arch, ROLE_PRESERVED);
	bool holds[APPLIES_RARELY + 1] = {
		[APPLIES_ALL] = true,
		[APPLIES_FLOATS] = arch->first_float,
		[APPLIES_VECTORS] = arch->first_vector,
		[APPLIES_CONSTANTS] = regset_any(arch_regs_with_role(arch, ROLE_CONSTANT)),
		[APPLIES_LINK] = regset_any(arch_regs_with_role(arch, ROLE_LINK)),
		[APPLIES_FRAME_POINTER] = frame_pointer_of(arch) >= 0,
		[APPLIES_BIASED] = arch->cfa_bias,
		[APPLIES_SIGNS] = arch->signs_return_addresses,
		[APPLIES_WINDOWS] = arch->has_register_windows,
		[APPLIES_BIG_ENDIAN_TARGET] = arch->big_endian,
		[APPLIES_PERF] = arch->perf_regs,
		[APPLIES_SFRAME] = arch->sframe.id,
		[APPLIES_CASES] = true,
	};

	regset_each (reg, preserved) {
		holds[APPLIES_FIELDS] |= arch->regs[reg].field != 0;
		holds[APPLIES_HIGH_NUMBERS] |= arch->regs[reg].dwarf >= 64;
	}
	return holds[requirement->applies];
}

char *features_text(const struct features *set, const char *separator)
{
	GString *text = g_string_new(NULL);

	features_each (id, set)
		g_string_append_printf(text, "%s%s", text->len ? separator : "",
				       requirements[id].name);
	return g_string_free(text, FALSE);
}

bool features_parse(struct features *set, const char *text, struct fc_error *err)
{
	g_auto(GStrv) names = g_strsplit(text, "+", -1);

	*set = (struct features){0};
	for (char **name = names; *name; name++) {
		if (requirement_named(*name) < 0)
			return error_set(err,
					 "unknown requirement '%s'; 'framecheck requirements' "
					 "lists them, and + joins two without a space",
					 *name);
		features_add(set, requirement_named(*name));
	}
	return true;
}

static struct features parse_prerequisites(const struct requirement *requirement)
{
	g_auto(GStrv) names = text_split_list(requirement->prerequisites);
	struct features set = {0};

	for (char **name = names; *name; name++) {
		if (requirement_named(*name) < 0)
			g_error("%s has the unknown prerequisite %s", requirement->name, *name);
		features_add(&set, requirement_named(*name));
	}
	return set;
}

const struct features *requirement_prerequisites(enum requirement_id id)
{
	static struct features all[REQUIREMENT_COUNT];
	static gsize ready;

	if (g_once_init_enter(&ready)) {
		for (int i = 0; i < REQUIREMENT_COUNT; i++)
			all[i] = parse_prerequisites(&requirements[i]);
		g_once_init_leave(&ready, 1);
	}
	return &all[id];
}

struct features with_all_prerequisites(struct features set)
{
	struct features all = set;

	for (struct features added = set; features_any(&added);) {
		struct features next = {0};

		features_each (id, &added)
			next = features_or(next, *requirement_prerequisites(id));
		added = features_minus(next, all);
		all = features_or(all, added);
	}
	return all;
}
