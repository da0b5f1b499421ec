/*
 * The guest's memory as the host's /proc/PID/maps shows it. QEMU maps guest files with mmap, so
 * this gives the file and offset behind an address whoever loaded it, with no sysroot to undo.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct host_view {
	pid_t pid;
	uint64_t guest_base; /* host address minus guest address */
};

struct host_map {
	uint64_t start, end; /* guest addresses */
	uint64_t offset, inode;
	bool readable;
	char *path; /* empty for anonymous memory */
};

/* An array of struct host_map, rising. Those below the guest's memory are left out. */
GArray *hostmaps_read(const struct host_view *view);

const struct host_map *hostmaps_find(const GArray *maps, uint64_t address);
