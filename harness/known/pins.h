/* The exact samples and frames in which an unwinder's expected faults occur. `expect` writes them.
 */
#pragma once

#include "harness/results/ranges.h"
#include "harness/results/setting.h"

/* The last frame that the unwinder got right. */
static const size_t PIN_TO_END = SIZE_MAX - 1;

struct pin {
	const struct setting *setting;
	enum verdict verdict;
	struct regset regs;   /* the pc where the verdict names none */
	size_t first, last;   /* frames; both are NO_FRAME for any */
	GArray *samples;      /* ranges */
	struct extras extras; /* a pin of `regressed` is no fault, but the least that will do */
};

struct pinned_recording {
	const struct arch *arch;
	GArray *pins; /* struct pin */
};

struct pins {
	bool is_partial;      /* they say nothing of the recordings that they do not list */
	const char *comments; /* interned lines for the head of its file, or NULL */
	GTree *recordings;    /* struct pinned_recording, by the recording's key */
	struct description
		declared; /* its layouts, abilities and registers, when these were written */
};

struct pins *pins_create(void);
void pins_destroy(struct pins *pins);
DEFINE_AUTO(pins, pins_destroy)

/* SETTINGS are those of every suite. A file that does not exist holds no pins. NULL on an error. */
struct pins *pins_read(const char *path, const GPtrArray *settings, struct fc_error *err);
bool pins_write(const struct pins *pins, const struct description *declared, const char *path,
		const GPtrArray *settings, struct fc_error *err);

/* Finds the recording, or adds it with no pins. */
struct pinned_recording *pins_recording(struct pins *pins, const char *key,
					const struct arch *arch);
