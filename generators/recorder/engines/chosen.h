/* The code that --module and --function choose, by its addresses in one address space. */
#pragma once

#include "generators/recorder/engines/record.h"

struct chosen_range {
	uint64_t start, end;
	const char *name; /* interned */
	bool may_be_data; /* a label without a type, which only a wildcard has chosen */
};

/* Knows the patterns, and remembers what each file has of them. */
struct chooser *chooser_create(const struct record_options *options, const struct arch *arch);
void chooser_destroy(struct chooser *chooser);
DEFINE_AUTO(chooser, chooser_destroy)

/* Whether any mapping has had chosen code. */
bool chooser_has_found(const struct chooser *chooser);

struct chosen_mapping {
	uint64_t start, end, offset, inode;
	const char *name; /* its path, or a name in brackets */
	const char *file; /* a path that opens it; NULL for anonymous memory */
};

struct chosen {
	/* Both hold struct chosen_range, by address. The second is code that is chosen whole. */
	GArray *functions, *areas;
};

void chosen_init(struct chosen *chosen, const struct chosen *copied);
void chosen_deinit(struct chosen *chosen);

/* How an engine can watch a mapping. */
enum choice {
	CHOOSE_EITHER,
	CHOOSE_FUNCTIONS, /* a module that is chosen whole gives all its functions instead */
	CHOOSE_WHOLE,	  /* one that has a chosen function is an area */
};

/* Adds what is chosen in MAPPING, in place of what was there. */
void chosen_add(struct chosen *chosen, struct chooser *chooser,
		const struct chosen_mapping *mapping, enum choice choice);

void chosen_forget(struct chosen *chosen, uint64_t start, uint64_t end);
void chosen_forget_areas(struct chosen *chosen, uint64_t start, uint64_t end);

/* The range of RANGES that holds PC, or NULL. */
const struct chosen_range *chosen_find(const GArray *ranges, uint64_t pc);

static inline bool chosen_has(const struct chosen *chosen, uint64_t pc)
{
	return chosen_find(chosen->areas, pc) || chosen_find(chosen->functions, pc);
}
