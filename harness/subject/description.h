/* What an adapter declares of itself. It is judged on that and no more. */
#pragma once

#include <glib.h>

#include "arch/arch.h"
#include "harness/base/error.h"
#include "harness/subject/layout.h"
#include "harness/tables/table.h"

/* What an unwinder is shown. Only in a sample can something be marked as absent. */
enum medium {
	MEDIUM_SAMPLE,
	MEDIUM_DEBUGGER, /* a stopped process, which has its red zone and all other memory */
	MEDIUM_CORE,	 /* it lacks the constant registers, such as a vector length */
	MEDIUM_PROCESS,	 /* the unwinder's own, whose keys for signatures are others too */
	MEDIUM_COUNT,
};

extern const char *const medium_names[MEDIUM_COUNT];

enum {
	MAX_LOOKUP_OFFSET = 8
};

struct arch_support {
	const struct arch *arch;
	struct regset regs;			    /* reported in its frames; the pc always is */
	struct regset partial;			    /* those of which less than a word counts */
	uint64_t masks[MAX_REGS];		    /* the bits of each that count */
	bool gives_stop_reasons, marks_interrupted; /* as the description says */
	enum medium medium;
	unsigned lookup_offsets; /* bit N: a return address may come less N. 0 if it comes whole */
};

/* The return address for which a lookup pc stands: TRUTH, if any declared offset leads there. */
static inline uint64_t lookup_pc_raised(const struct arch_support *support, uint64_t pc,
					uint64_t truth)
{
	const unsigned offsets = support->lookup_offsets;

	if (truth - pc <= MAX_LOOKUP_OFFSET && offsets >> (truth - pc) & 1)
		return truth;
	return offsets ? pc + (unsigned)__builtin_ctz(offsets) : pc;
}

static inline struct regset regs_declared_whole(const struct arch_support *support)
{
	return regset_minus(support->regs, support->partial);
}

/* What the library under test says about a target. */
struct query {
	const struct arch *arch;
	char name[16];
	uint64_t argument, result;
};

struct description {
	char *name, *version, *host; /* the last two may be NULL */
	unsigned layouts;
	bool gives_stop_reasons, marks_interrupted;
	bool has_tracker;      /* it takes TRACKER and TOGETHER messages */
	bool takes_batches;    /* it may keep its answers until a FLUSH */
	bool gives_lookup_pcs; /* on some target, a return address comes lowered */
	enum medium medium;
	table_order tables; /* those that it reads, in its order */
	size_t stack_bytes; /* the most that it can be given; 0 for any */
	GPtrArray *loaded;  /* paths of the libraries under test */
	GArray *supported;  /* struct arch_support */
	GArray *queries;    /* struct query */
};

/* After either outcome the caller calls description_deinit(). */
bool description_init(struct description *description, struct cursor text, struct fc_error *err);
void description_deinit(struct description *description);

/* The one in which it is asked if nobody names another. */
static inline enum layout description_first_layout(const struct description *description)
{
	return description->layouts ? (enum layout)__builtin_ctz(description->layouts)
				    : LAYOUT_FULL;
}

/* What it can do beside giving frames, as a bit for each. */
unsigned description_abilities(const struct description *description);
/* False if NAME is none that abilities_text() gives. */
bool description_add_ability(struct description *description, const char *name);
/* Their names. The caller frees it. */
char *abilities_text(unsigned abilities);

/* False if NAME is none of medium_names. */
bool description_set_medium(struct description *description, const char *name);

/* Their names. The caller frees it. */
char *tables_text(table_order order);

/* NULL if it is not declared. */
const struct arch_support *description_arch(const struct description *description,
					    const struct arch *arch);
