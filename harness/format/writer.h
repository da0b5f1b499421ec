/* Makes a recording from an encoder's records: adds the modules, the summary and the container. */
#pragma once

#include <glib.h>

#include "arch/arch.h"
#include "harness/base/error.h"

struct writer *writer_create(const char *path, const struct arch *arch, uint64_t signature_mask,
			     bool share_modules, struct fc_error *err);

/* Discards the file unless it was finished. */
void writer_destroy(struct writer *writer);
DEFINE_AUTO(writer, writer_destroy)

/* Takes the encoder's output in pieces of any size. */
bool writer_feed(struct writer *writer, const uint8_t *bytes, size_t size, struct fc_error *err);

/* A mapping whose file is at hand, or could not be read. */
struct written_mapping {
	uint64_t start, end, offset;
	const char *name;
	GBytes *file;		/* may be NULL */
	const char *debug_path; /* the same */
	const char *unreadable; /* as in struct mapping */
};

bool writer_map(struct writer *writer, const struct written_mapping *mapping, struct fc_error *err);

/* What is fed and mapped from now on belongs to PROCESS. A recording starts with process 0. */
void writer_select(struct writer *writer, uint32_t process);

/* Returns a new process: a child of the selected one if FORKED, and else one with no mappings. */
uint32_t writer_add_process(struct writer *writer, bool forked);

/* Ends the selected process. Another must be selected before more is fed. */
void writer_end_process(struct writer *writer);

/* The readers' limit from which on only amendments were kept, as "9 frames at once"; or NULL. */
const char *writer_limit(const struct writer *writer);

/* Notes where the recording came from. An empty or NULL value is left out. */
void writer_property(struct writer *writer, const char *key, const char *value);

uint64_t writer_sample_count(const struct writer *writer);
bool writer_has_modules(const struct writer *writer);

/* A record that was fed only in part, because its encoder died, is dropped. */
bool writer_finish(struct writer *writer, uint64_t instructions, struct fc_error *err);
