/*
 * What the tracer asks of `framecheck record`. The plugin runs inside the guest's process, which
 * may have changed its root, given up its rights or used up its descriptors; `record` has not.
 */
#pragma once

#include "harness/base/cursor.h"

enum inquiry_kind {
	/* The answer is the text of the process's maps file. */
	INQUIRY_MAPS,
	/* Keep hold of the file behind the mapping, whose descriptor is open now. Data: its path.
	 */
	INQUIRY_HOLD_FILE,
	/*
	 * Record the module whose code is in the mapping's first page. Data: the start and end of
	 * what is mapped of the file around it, its path, and its name. The answer is a struct
	 * placement.
	 */
	INQUIRY_MAP_FILE,
	/* Record the mapping. Data: its name, why it is unreadable or "", then any ELF file. */
	INQUIRY_MAP_BYTES,
	/* The plugin's own; tree.c has their data and answers. */
	INQUIRY_FORK,
	INQUIRY_EXEC,
	INQUIRY_EXEC_DONE,
};

/* Plain data, because it crosses shared memory. */
struct inquiry {
	enum inquiry_kind kind;
	int pid;
	uint64_t start, end, offset;   /* of a mapping, in the guest */
	uint64_t host_start, host_end; /* of the host's mapping around it */
	uint64_t device, inode;
};

/* Functions by which a program tells unwinders of the CFI for code that it has made. */
enum registrar_kind {
	REGISTRAR_NONE,
	REGISTRAR_ADD,	    /* its first argument is an .eh_frame, from any entry on */
	REGISTRAR_ADD_LIST, /* or a list of those, ended by a null */
	REGISTRAR_ADD_FDE,  /* or one FDE alone, as in LLVM's libunwind */
	REGISTRAR_REMOVE,
	REGISTRAR_GDB, /* the descriptor of gdb's JIT interface has changed */
};

struct registrar {
	uint64_t pc;
	enum registrar_kind kind;
	uint64_t descriptor; /* for REGISTRAR_GDB */
	uint32_t elf_flags;  /* of its module */
};

enum {
	MAX_REGISTRARS =
		32, /* twice the number of their names, as a function may have two entries */
};

struct placement {
	enum {
		PLACED_BARE, /* the file holds no module there, and nothing was recorded */
		PLACED_MODULE,
		PLACED_UNREADABLE,
	} kind;
	uint64_t start, end;
	uint64_t text_start,
		text_end; /* around a module's instructions, without headers and data */
	unsigned registrar_count;
	struct registrar registrars[MAX_REGISTRARS];
};

/* The answer holds until the next inquiry; it is a failed cursor if there is none. */
typedef struct cursor inquiry_asker(void *context, const struct inquiry *inquiry, const void *data,
				    size_t size);
