/* A process's executable mappings, from /proc. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/io.h"
#include "harness/unwind/process.h"
#include "harness/unwind/procfs.h"

enum {
	MAX_KERNEL_CODE_SIZE = 1 << 20
};

struct maps_reading {
	struct fc_tracker *tracker;
	pid_t tid; /* any living thread: a leader that has exited shows no memory */
	struct address_map *map;
};

/* The vDSO, and the pages of signal trampolines that some kernels supply, are in no file. */
static enum fc_status create_from_memory(struct maps_reading *reading, struct fc_mapping mapping,
					 struct fc_module **module)
{
	const size_t size = mapping.end - mapping.start;
	void *bytes = malloc(size);
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/mem", reading->tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (!bytes)
		return FC_ERROR_MEMORY;
	if (pread(fd, bytes, size, (off_t)mapping.start) == (ssize_t)size) {
		mapping.bytes = bytes;
		mapping.bytes_size = size;
	}
	const enum fc_status status =
		unwind_module_create(reading->tracker->files, &mapping, module);

	free(bytes);
	return status;
}

/*
 * map_files leads to the very file, even a deleted one, but needs CAP_CHECKPOINT_RESTORE. The name
 * is one in the process's own root. That of a deleted file ends in " (deleted)", so it does not
 * lead to the file's successor; /proc/PID/exe still leads to a deleted program.
 */
static enum fc_status create_from_file(struct maps_reading *reading, struct fc_mapping mapping,
				       struct fc_module **module)
{
	char path[PATH_MAX + 64], program[PATH_MAX] = "";
	struct stat info;

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, reading->tid,
		 mapping.start, mapping.end);
	if (access(path, R_OK) != 0) {
		snprintf(path, sizeof(path), "/proc/%d/exe", reading->tid);
		if (readlink(path, program, sizeof(program) - 1) < 0 ||
		    strcmp(program, mapping.name) != 0)
			snprintf(path, sizeof(path), "/proc/%d/root%s", reading->tid, mapping.name);
	}
	if (stat(path, &info) == 0 && S_ISREG(info.st_mode))
		mapping.path = path;
	return unwind_module_create(reading->tracker->files, &mapping, module);
}

/* False if memory ran out. */
static bool add_line(struct maps_reading *reading, char *line)
{
	struct fc_mapping mapping = {.size = sizeof(mapping)};
	struct fc_module *module = NULL;
	char rights[5];
	int name_at = 0;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping.start,
		   &mapping.end, rights, &mapping.offset, &name_at) != 4 ||
	    !name_at || !strchr(rights, 'x') || mapping.start >= mapping.end)
		return true;
	mapping.name = line + name_at;
	if (*mapping.name == '/')
		create_from_file(reading, mapping, &module);
	else if (*mapping.name == '[' && mapping.end - mapping.start <= MAX_KERNEL_CODE_SIZE)
		create_from_memory(reading, mapping, &module);
	else
		unwind_module_create(reading->tracker->files, &mapping, &module);
	if (!module)
		return false;
	reading->map = address_map_change(reading->map, mapping.start, mapping.end, module);
	unwind_module_unref(module);
	return reading->map;
}

static enum fc_status read_from_thread(pid_t tid, void *arg)
{
	struct maps_reading *reading = arg;
	enum fc_status status = FC_ERROR_GONE;
	char path[64], *line = NULL;
	size_t room = 0;

	if (reading->map)
		return FC_OK;
	reading->tid = tid;
	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	FILE *maps = fopen(path, "re");

	if (!maps)
		return procfs_error();
	while (status != FC_ERROR_MEMORY && getline(&line, &room, maps) >= 0)
		status = add_line(reading, line) ? FC_OK : FC_ERROR_MEMORY;
	if (status != FC_ERROR_MEMORY && !feof(maps))
		status = procfs_error();
	if (status != FC_OK) {
		address_map_unref(reading->map);
		reading->map = NULL;
	}
	free(line);
	fclose(maps);
	return status;
}

enum fc_status fc_process_read_maps(struct fc_tracker *tracker, pid_t pid)
{
	struct maps_reading reading = {tracker};
	const enum fc_status status =
		pid > 0 ? procfs_each_task(pid, read_from_thread, &reading) : FC_ERROR_ARGUMENT;

	if (status != FC_OK) {
		address_map_unref(reading.map);
		return status;
	}
	return process_set_map(tracker, pid, reading.map) ? FC_OK : FC_ERROR_MEMORY;
}
