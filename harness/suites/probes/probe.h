/* The probes that a recording describes in its property `probes`. docs/probes.md has the form. */
#pragma once

#include "harness/subject/layout.h"

/* A few samples whose step needs one requirement, and otherwise only its prerequisites. */
struct probe {
	enum requirement_id id;
	const struct recording *recording;
	GPtrArray *samples; /* struct sample, which the set owns */
	const struct sample
		*after;	    /* goes first, to the same process, and is not judged; or NULL */
	size_t frame;	    /* that the step finds; PROBE_TO_END for all, and the end */
	struct regset regs; /* judged in that frame, beside pc and sp */
	bool is_for_pcs;    /* an unwinder that reports preserved registers is not asked */
	enum layout layout; /* LAYOUT_COUNT for the unwinder's first */
	size_t stack_bytes;
	struct features needs; /* prerequisites of this probe alone */
	bool is_alternative;   /* of those that its requirement has, one that passes will do */
};

static const size_t PROBE_TO_END = SIZE_MAX;

/* Whether a failure of the requirement ID may be why PROBE fails. */
static inline bool probe_may_fail_for(const struct probe *probe, int id)
{
	return !requirement_is(id, EXPLAINS_NO_PROBE) &&
	       !(requirement_is(id, IN_EVERY_FIRST_STEP) && probe->frame > 1);
}

/* Those of one target. */
struct probe_set {
	GPtrArray *probes; /* struct probe, in the order of their recordings */
	GPtrArray *recordings, *samples;
};

struct probe_set *probe_set_create(void);
void probe_set_destroy(struct probe_set *set);
DEFINE_AUTO(probe_set, probe_set_destroy)

/* Reads a recording that has probes. */
bool probe_set_add(struct probe_set *set, const struct recording *recording, struct fc_error *err);

/* The folder of the probes that come with framecheck, or NULL. The caller frees it. */
char *probes_folder(void);
