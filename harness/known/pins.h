/* The exact samples in which an unwinder's expected findings occur. `expect` writes them. */
#pragma once

#include "harness/results/ranges.h"
#include "harness/results/setting.h"

struct pin {
	const struct setting *setting;
	enum verdict verdict;
	int reg;	 /* REG_PC where the verdict names none */
	GArray *samples; /* ranges */
};

struct pinned_recording {
	const struct arch *arch;
	GArray *pins; /* struct pin */
};

/* A map from a recording's key to its struct pinned_recording, in the order of the keys. */
GTree *pins_create(void);

/* SETTINGS are those of every suite. A file that does not exist holds no pins. NULL on an error. */
GTree *pins_read(const char *path, const GPtrArray *settings, struct fc_error *err);
bool pins_write(GTree *pins, const char *path, const GPtrArray *settings, struct fc_error *err);

/* Finds the recording, or adds it with no pins. */
struct pinned_recording *pins_recording(GTree *pins, const char *key, const struct arch *arch);
