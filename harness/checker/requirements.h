/* The catalogue of requirements, which requirements.def lists, and sets of them. */
#pragma once

#include <glib.h>

#include "arch/arch.h"
#include "harness/base/error.h"

enum requirement_id {
#define REQUIREMENT(id, ...) REQ_##id,
#include "harness/checker/requirements.def"
#undef REQUIREMENT
	REQUIREMENT_COUNT
};

enum requirement_source {
	SOURCE_HEADER,
	SOURCE_ADVICE,
	SOURCE_RULES,
	SOURCE_ENTRIES,
	SOURCE_INSTRUCTIONS,
	SOURCE_OPERATIONS,
	SOURCE_LSB,
	SOURCE_GNU,
	SOURCE_PSABI,
	SOURCE_EHABI,
	SOURCE_SFRAME,
	SOURCE_GABI,
	SOURCE_AADWARF,
	SOURCE_VERSIONS,
	SOURCE_ADDRESS_SPACES,
	SOURCE_DEFAULTS,
	SOURCE_END,
	SOURCE_AUGMENTATION_S,
	SOURCE_CONVENTION,
	SOURCE_COUNT,
};

extern const char *const requirement_source_names[SOURCE_COUNT];

/* The targets that a requirement applies to. */
enum applicability {
	APPLIES_ALL,
	APPLIES_FLOATS, /* this and the next three: those that preserve such registers */
	APPLIES_VECTORS,
	APPLIES_FIELDS,
	APPLIES_HIGH_NUMBERS,
	APPLIES_CONSTANTS,
	APPLIES_LINK,
	APPLIES_FRAME_POINTER,
	APPLIES_BIASED,
	APPLIES_SIGNS,
	APPLIES_WINDOWS,
	APPLIES_BIG_ENDIAN_TARGET,
	APPLIES_PERF,
	APPLIES_SFRAME,
	APPLIES_CASES,	/* all, but only in a suite that has cases */
	APPLIES_RARELY, /* only where a run meets it */
};

enum requirement_level {
	LEVEL_CORE,	/* today's compilers, linkers, libraries or kernels produce it */
	LEVEL_FULL,	/* its source asks for it, but only hand-written code has it */
	LEVEL_OPTIONAL, /* no source asks for it, and nothing produces it */
	LEVEL_COUNT,
};

extern const char *const level_names[LEVEL_COUNT];

/* What sets some requirements apart, as bits. */
enum requirement_trait {
	/* An unwinder that fails it never comes to the entry's rules. */
	FINDS_ENTRY = 1 << 0,
	/* A real core leads to it through its loader's or its JIT's lists, which no probe has. */
	NOT_IN_CORE = 1 << 1,
	/* It asks what is said where the input gives out, so its step is obstructed by design. */
	RESTRAINT = 1 << 2,
	/* To meet it is to do without its direct prerequisites, so those do not block it. */
	ASKED_ANYWAY = 1 << 3,
	/* Its failure follows from that of what its probes lie beside, and never the reverse. */
	EXPLAINS_NO_PROBE = 1 << 4,
	/* The control's first step has it too, so it explains no probe of a later step. */
	IN_EVERY_FIRST_STEP = 1 << 5,
};

struct requirement {
	const char *name;
	enum requirement_level level;
	enum requirement_source source;
	enum applicability applies;
	const char *prerequisites; /* the direct ones, parted by blanks */
	const char *fixture, *text;
	uint64_t traits;
};

extern const struct requirement requirements[REQUIREMENT_COUNT];

static inline bool requirement_is(int id, enum requirement_trait trait)
{
	return requirements[id].traits & trait;
}

/* Its id, whatever the letter case; or -1. */
int requirement_named(const char *name);

/* The index of the register that the target's compilers take for a frame pointer, or -1. */
int frame_pointer_of(const struct arch *arch);

bool requirement_applies(const struct requirement *requirement, const struct arch *arch);

/* The requirements that a step has, or that a fault is charged to. */
struct features {
	uint64_t bits[(REQUIREMENT_COUNT + 63) / 64];
};

static inline bool features_has(const struct features *set, int id)
{
	return set->bits[id / 64] >> id % 64 & 1;
}

static inline void features_add(struct features *set, int id)
{
	set->bits[id / 64] |= UINT64_C(1) << id % 64;
}

static inline struct features features_of(int id)
{
	struct features set = {0};

	features_add(&set, id);
	return set;
}

static inline struct features features_or(struct features a, struct features b)
{
	for (size_t i = 0; i < ARRAY_LEN(a.bits); i++)
		a.bits[i] |= b.bits[i];
	return a;
}

static inline struct features features_and(struct features a, struct features b)
{
	for (size_t i = 0; i < ARRAY_LEN(a.bits); i++)
		a.bits[i] &= b.bits[i];
	return a;
}

static inline struct features features_minus(struct features a, struct features b)
{
	for (size_t i = 0; i < ARRAY_LEN(a.bits); i++)
		a.bits[i] &= ~b.bits[i];
	return a;
}

static inline bool features_any(const struct features *set)
{
	uint64_t any = 0;

	for (size_t i = 0; i < ARRAY_LEN(set->bits); i++)
		any |= set->bits[i];
	return any;
}

static inline bool features_within(const struct features *part, const struct features *whole)
{
	const struct features beyond = features_minus(*part, *whole);

	return !features_any(&beyond);
}

/* The lowest member that is at least FROM, or -1. */
static inline int features_next(const struct features *set, unsigned from)
{
	for (; from < REQUIREMENT_COUNT; from = (from | 63) + 1) {
		if (set->bits[from / 64] >> from % 64)
			return (int)from + __builtin_ctzll(set->bits[from / 64] >> from % 64);
	}
	return -1;
}

#define features_each(id, set) \
	for (int id = features_next(set, 0); (id) >= 0; (id) = features_next(set, (id) + 1))

/* Their names. The caller frees it. */
char *features_text(const struct features *set, const char *separator);

/* From names that are joined by +. */
bool features_parse(struct features *set, const char *text, struct fc_error *err);

/* The direct ones. */
const struct features *requirement_prerequisites(enum requirement_id id);

/* SET, and all that its members rest on. */
struct features with_all_prerequisites(struct features set);
