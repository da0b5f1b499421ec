/*
 * The guest's memory as the host's /proc/PID/maps shows it. QEMU maps guest files with mmap, so
 * this gives the file and offset behind an address whoever loaded it, with no sysroot to undo.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "generators/recorder/truth/inquiry.h"

struct host_view {
	pid_t pid;
	uint64_t guest_base; /* host address minus guest address */
	inquiry_asker *ask;  /* one thread at a time */
	void *ask_context;
};

struct host_map {
	uint64_t start, end; /* guest addresses */
	uint64_t offset, device, inode;
	bool readable;
	char *path; /* empty for anonymous memory */
};

/* An array of struct host_map, rising. Those below the guest's memory are left out. */
GArray *hostmaps_read(const struct host_view *view);

const struct host_map *hostmaps_find(const GArray *maps, uint64_t address);

/*
 * The maps file of PID, or NULL; the caller frees it. A first thread that has ended shows nothing,
 * so *TID, unless NULL, gets the thread through which /proc shows the process.
 */
char *hostmaps_text(pid_t pid, pid_t *tid);
