/* What kept the audit from seeing everything. Each is in every format of the report. */
#pragma once

#include "harness/audit/audit.h"
#include "harness/format/summary.h"

enum caveat_kind {
	CAVEAT_LACKED_INSTRUCTION,
	CAVEAT_DEATH,
	CAVEAT_ENDING, /* by a limit, or with another status than 0 */
	CAVEAT_NOTHING_JUDGED,
	CAVEAT_UNRECORDED,
	CAVEAT_LEFT_OUT, /* by the engine */
	CAVEAT_JITDUMP,
	CAVEAT_EXCUSED,
	CAVEAT_FRAGMENTS,
	CAVEAT_CPU_FEATURES,
	CAVEAT_KIND_COUNT,
};

enum caveat_weight {
	ONLY_NOTED,
	UNJUDGED, /* it fails --require-judged */
	NO_AUDIT, /* the audit could not be done */
};

struct caveat_form {
	const char *name; /* of its test; kinds that are next to each other may share one */
	enum caveat_weight weight;
	const char *label; /* for the report's last line; NULL if it is only noted */
};

extern const struct caveat_form caveat_forms[CAVEAT_KIND_COUNT];

struct caveat {
	enum caveat_kind kind;
	const char *text; /* a sentence that stands alone */
};

/* Adds it once, and keeps the audit's caveats in the order of their kinds. */
PRINTF_LIKE(3, 4)
void caveat_add(struct audit *audit, enum caveat_kind kind, const char *format, ...);

/* What a recording says that it does not hold. */
void caveats_read(struct audit *audit, const struct summary *summary);

/* Those that the finished codes show. */
void caveats_collect(struct audit *audit);

bool caveat_fails(const struct audit *audit, enum caveat_kind kind);

/* The first of that kind, or NULL. */
const char *caveat_text(const struct audit *audit, enum caveat_kind kind);

static inline const struct caveat *caveat_at(const struct audit *audit, guint index)
{
	return &g_array_index(audit->caveats, struct caveat, index);
}
