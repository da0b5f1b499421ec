/*
 * The files in which a JIT describes its code to perf (Linux's
 * tools/perf/Documentation/jitdump-specification.txt). A JIT may write one long after the code has
 * run, so it is read afterwards, as `perf inject --jit` reads it.
 */
#pragma once

#include "harness/modules/module.h"

struct dumped_code {
	uint64_t start, end;
	const char *name;
	struct cursor text, table; /* the second is an .eh_frame, and may be empty */
	bool is_ambiguous;	   /* other code has been at these addresses too */
	struct module *module;	   /* from jitdump_module() */
};

struct jitdump *jitdump_create(const struct arch *arch);
void jitdump_destroy(struct jitdump *dump);

/* Adds a file's records. After a failure, those before the damage are still there. */
bool jitdump_read(struct jitdump *dump, const char *path, struct fc_error *err);

/* The code with a table that holds ADDRESS, or NULL. It holds until the next jitdump_read(). */
struct dumped_code *jitdump_find(const struct jitdump *dump, uint64_t address);

/* CODE as a module, whose addresses are the program's. It needs module_wake(). */
struct module *jitdump_module(const struct jitdump *dump, struct dumped_code *code,
			      struct fc_error *err);
