/* Makes a recording from an encoder's records: adds the modules, the summary and the container. */
#pragma once

#include "arch/arch.h"
#include "harness/base/error.h"

struct writer *writer_create(const char *path, const struct arch *arch, uint64_t signature_mask,
			     bool share_modules, struct fc_error *err);

/* Discards the file unless it was finished. */
void writer_destroy(struct writer *writer);
DEFINE_AUTO(writer, writer_destroy)

/* Takes the encoder's output in pieces of any size. */
bool writer_feed(struct writer *writer, const uint8_t *bytes, size_t size, struct fc_error *err);

/* Notes where the recording came from. An empty or NULL value is left out. */
void writer_property(struct writer *writer, const char *key, const char *value);

uint64_t writer_sample_count(const struct writer *writer);
bool writer_has_modules(const struct writer *writer);

/* A record that was fed only in part, because its encoder died, is dropped. */
bool writer_finish(struct writer *writer, uint64_t instructions, struct fc_error *err);
