/* The code mappings of a process at one moment. Immutable once it is shared. */
#pragma once

#include "arch/signal.h"
#include "harness/modules/module.h"

struct mapping {
	uint64_t start, end, offset;
	uint64_t bias;	       /* run-time address minus the module's own */
	struct module *module; /* NULL for code that no ELF file backs */
	char *name;	       /* a GRefString: the module's path, or what else is there */
	/*
	 * Interned: why the recorder could not read this code's file, or NULL. It may have unwind
	 * tables, so a missing row proves nothing here.
	 */
	const char *unreadable;
	GBytes *code; /* the bytes at `start` of a signal trampoline's page, or NULL */
};

struct space {
	size_t count, capacity;
	gatomicrefcount references;
	uint32_t *by_address;	   /* indexes of `mappings` */
	struct mapping mappings[]; /* the oldest first */
};

/* MAPPING may be NULL. */
static inline bool mapping_is_qemu_sigreturn(const struct mapping *mapping)
{
	return mapping && !mapping->module && strcmp(mapping->name, QEMU_SIGRETURN_MAPPING) == 0;
}

struct space *space_create(void);
struct space *space_ref(struct space *space);
void space_unref(struct space *space);

/* A new space without the mappings that overlap [START, END), and with ADDED unless it is NULL. */
struct space *space_change(const struct space *space, uint64_t start, uint64_t end,
			   const struct mapping *added);

/* The same in place of *SPACE, whose reference it takes. It copies only if others hold one too. */
void space_update(struct space **space, uint64_t start, uint64_t end, const struct mapping *added);

const struct mapping *space_find(const struct space *space, uint64_t address);

/* The function at ADDRESS, or NULL. *OFFSET, unless NULL, gets the distance from its start. */
const char *space_function(const struct space *space, uint64_t address, uint64_t *offset);

/* "leaf+0x10", "libc.so.6+0x2710" or "?" for PC, found at LOOKUP_PC. The caller frees it. */
char *space_describe(const struct space *space, uint64_t pc, uint64_t lookup_pc);
