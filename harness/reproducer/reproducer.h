/*
 * Writes calls of libdw, with what they should give, as plain text for the program in
 * reproducer.c.in, whose head describes the lines. The modules go beside the text.
 */
#pragma once

#include "harness/subject/trial.h"

/* That program's source. */
extern const char reproducer_program[] __attribute__((visibility("hidden")));

/* NULL unless the unwinder is an entry point of libdw. Nothing is written before it is saved. */
struct reproducer *reproducer_create(const struct unwinder *unwinder, struct fc_error *err);
void reproducer_destroy(struct reproducer *out);
DEFINE_AUTO(reproducer, reproducer_destroy)

/* Writes NAME and its modules into FOLDER, which it makes. FILES, unless NULL, gets their names. */
bool reproducer_save(const struct reproducer *out, const char *folder, const char *name,
		     GHashTable *files, struct fc_error *err);

void reproducer_line(struct reproducer *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* The name of a file beside the text that has these bytes. It is interned. */
const char *reproducer_file(struct reproducer *out, GBytes *bytes);

/* Before anything that depends on the target. reproducer_input() says it by itself. */
void reproducer_target(struct reproducer *out, const struct arch *arch, int pc_number,
		       uint64_t signature_mask);

/* One mapping of a process. A NAME or PATH of NULL stands for the module's own file. */
void reproducer_module(struct reproducer *out, uint32_t pid, const struct mapping *mapping,
		       const char *name, const char *path, bool with_debug_file);

/* Brings the process's modules to SPACE; and ends it, if it has any. */
void reproducer_space(struct reproducer *out, uint32_t pid, struct space *space);
void reproducer_exit(struct reproducer *out, uint32_t pid);

/* What the next call must give for REG. Unless it MUST be seen, it may be unknown too. */
void reproducer_value(struct reproducer *out, size_t frame, int reg, uint64_t value, bool must);

/* That it must give the pcs that a judged trial's answer has right, up to the frame END. */
void reproducer_true_pcs(struct reproducer *out, const struct trial *trial, size_t end);

/* The parts of MESSAGE that differ from the one before; then, after any expectations, the call. */
void reproducer_input(struct reproducer *out, const struct sample_message *message);
void reproducer_call(struct reproducer *out, const struct sample_message *message);
