/*
 * The guest's code mappings, recorded when code in them first runs. Modules that never run stay out
 * of the recording, and both engines find the same ones at the same moment.
 */
#pragma once

#include "generators/recorder/truth/hostmaps.h"
#include "harness/format/encoder.h"
#include "harness/modules/jit.h"

enum {
	GUEST_PAGE_SIZE = 4096
};

struct codemap {
	const struct host_view *host;
	struct encoder *encoder;
	char *folder;		/* files below it are named relative to it */
	GTree *mappings;	/* those that are recorded, by their start */
	GTree *registered;	/* struct jit_code, by their start */
	GHashTable *starts;	/* of the registered code: a GArray for each key */
	GHashTable *registrars; /* struct registrar, by their pc */
};

void codemap_init(struct codemap *map, const struct host_view *host, struct encoder *encoder);
void codemap_deinit(struct codemap *map);

/* Records the mapping that holds PC. True if it is new. */
bool codemap_cover(struct codemap *map, uint64_t pc);

/* The same, but anonymous code gets a mapping of just that page, which the caller may rename. */
bool codemap_cover_page(struct codemap *map, uint64_t pc);

/* Announces anonymous memory that holds a whole ELF file, of which there is a copy at PATH. */
void codemap_add_image(struct codemap *map, uint64_t start, uint64_t size, const char *name,
		       const char *path);

/* While the descriptor of a file just mapped at ADDRESS is open: it may have no name left later. */
void codemap_hold_file(struct codemap *map, uint64_t address);

/* Is told that whatever runs in [START, END) from now on is new code. */
typedef void code_gone(void *context, uint64_t start, uint64_t end);

/* Records the end of the mappings in [START, END) that are gone or replaced. */
void codemap_revalidate(struct codemap *map, uint64_t start, uint64_t end, code_gone *gone,
			void *context);

/* The registrar that begins at PC, in a mapping that is covered; or NULL. */
const struct registrar *codemap_registrar(const struct codemap *map, uint64_t pc);

bool codemap_is_in_module(const struct codemap *map, uint64_t pc);

/* Whether ADDRESS is in the headers or the data that share a segment with a module's code. */
bool codemap_is_beside_text(const struct codemap *map, uint64_t address);

/* Takes CODE, which becomes a mapping of its own when it runs, in place of what it overlaps. */
void codemap_register(struct codemap *map, struct jit_code *code, code_gone *gone, void *context);

/* Forgets all that was registered under KEY. */
void codemap_deregister(struct codemap *map, uint64_t key, code_gone *gone, void *context);
