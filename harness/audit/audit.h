/*
 * Checks programs' own CFI against the truth of their recordings. The stages: inspect.c notes the
 * faults at each instruction, coverage.c what was seen, and findings.c joins both into ranges.
 */
#pragma once

#include "harness/audit/code.h"
#include "harness/format/sample.h"

enum fault_kind {
	FAULT_BAD_CFI,
	FAULT_ABI_VIOLATION,
	FAULT_NO_CFI,
	FAULT_UNPROVEN,	  /* a rule gave the right value, perhaps by chance */
	FAULT_NOT_RUN,	  /* of a required function */
	FAULT_TRUTH_LOST, /* not a fault of the program: where the recorder could not tell */
	FAULT_SWITCHING,  /* the same, while the program moved to another stack */
	FAULT_UNREADABLE, /* the code may have CFI, which could not be read */
	FAULT_NO_SFRAME,  /* it has CFI, but an unwinder that reads only SFrame would stop */
	FAULT_KIND_COUNT,
};

extern const char *const fault_names[FAULT_KIND_COUNT];

enum {
	NO_REGISTER = -1
};

/* What was wrong the first time it was seen. Each text is the audit's, or NULL. */
struct code_fault {
	enum fault_kind kind;
	int reg;
	const char *rule, *gives, *truth, *hint;
	const char *recording;
	uint64_t sample;
	bool has_sample;
	const char *table; /* that has the row or the damage */
};

/* One fault over a range of instructions, with no instruction between them that was right. */
struct audit_finding {
	const struct function *function;
	struct code_fault fault;
	struct address_range range;
	bool fails;
	const struct known_entry *suppression;
};

struct audit_options {
	struct audit_scope scope;
	GPtrArray *registers; /* names; if there are any, only these are judged */
	GPtrArray *suppressions;
	bool strict, require_proof, require_judged, require_sframe;
};

struct audited_recording {
	const char *path; /* NULL if it was not kept */
	const char *program, *ending, *unrecorded,
		*lacked_features; /* its properties; each may be NULL */
	const struct arch *arch;
};

struct audit {
	const struct audit_options *options;
	GArray *recordings;	/* struct audited_recording */
	GPtrArray *codes;	/* in the order that they first ran */
	GHashTable *code_index; /* the same as a set, by code_equal() */
	bool has_several_targets;
	bool has_canaries; /* some recording */
	bool has_sframe;   /* some module that ran */
	GStringChunk *texts;
	uint64_t instructions, samples, truths[TRUTH_COUNT];
	GArray *caveats; /* struct caveat */
	/* After audit_finish(). */
	GArray *findings;   /* struct audit_finding, by kind, module and address */
	GPtrArray *missing; /* patterns of required functions that no module has */
	uint64_t selected_ran, selected_judged,
		selected_excused; /* instructions, each counted once */
};

void audit_options_init(struct audit_options *options);
void audit_options_deinit(struct audit_options *options);

struct audit *audit_create(const struct audit_options *options);
void audit_destroy(struct audit *audit);
DEFINE_AUTO(audit, audit_destroy)

/* Reports refer to the recording only if it is KEPT. */
bool audit_add(struct audit *audit, const char *path, bool kept, struct fc_error *err);

/* Fails if a pattern selects nothing, or if nothing was judged. */
bool audit_finish(struct audit *audit, struct fc_error *err);

bool audit_fails(const struct audit *audit);

/* Why the audit could not be done, though it has a report of what came before; or NULL. */
const char *audit_obstacle(const struct audit *audit);

/* Whether the user named the functions, or at least the modules, to audit. */
bool audit_has_scope(const struct audit *audit);

/* Returns the fault, for the caller to describe, only the first time that it is seen there. */
struct code_fault *audit_note(struct instruction *instruction, struct code_fault sighting);

/* Frees TEXT, which may be NULL, and returns the audit's one copy of it. */
const char *audit_keep(struct audit *audit, char *text);
