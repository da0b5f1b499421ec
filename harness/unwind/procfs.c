#include "harness/unwind/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In proc(5)'s numbering of the fields of stat. */
enum {
	FIELD_STATE = 3,
	FIELD_START_TIME = 22
};

enum fc_status procfs_error(void)
{
	if (errno == ENOENT || errno == ESRCH)
		return FC_ERROR_GONE;
	return errno == ENOMEM ? FC_ERROR_MEMORY : FC_ERROR_SYSTEM;
}

/* The start of a file, as a string. */
static enum fc_status read_head(const char *path, char *text, size_t size)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return procfs_error();
	const ssize_t count = TEMP_FAILURE_RETRY(read(fd, text, size - 1));
	const enum fc_status status = count < 0 ? procfs_error() : FC_OK;

	text[count < 0 ? 0 : count] = '\0';
	close(fd);
	return status;
}

enum fc_status procfs_read_task(pid_t pid, pid_t tid, struct task_stat *stat)
{
	char path[64], text[1024] = "";

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, tid);
	const enum fc_status status = read_head(path, text, sizeof(text));

	if (status != FC_OK)
		return status;
	/* The name may hold any byte, parentheses too. */
	const char *name = strchr(text, '('), *name_end = strrchr(text, ')');

	if (!name || !name_end || !name_end[1] || strchr("ZXx", name_end[2]))
		return FC_ERROR_GONE;
	const char *field = name_end + 1;

	for (int number = FIELD_STATE; field && number < FIELD_START_TIME; number++)
		field = strchr(field + 1, ' ');
	stat->start_time = field ? strtoull(field, NULL, 10) : 0;
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(name_end - name - 1), name + 1);
	return FC_OK;
}

enum fc_status procfs_read_pid(pid_t tid, pid_t *pid)
{
	static const char key[] = "\nTgid:";
	char path[64], text[512] = "";

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	const enum fc_status status = read_head(path, text, sizeof(text));
	const char *line = strstr(text, key);

	if (status != FC_OK)
		return status;
	*pid = line ? (pid_t)strtol(line + strlen(key), NULL, 10) : 0;
	return *pid ? FC_OK : FC_ERROR_GONE;
}

enum fc_status procfs_each_task(pid_t pid, enum fc_status (*visit)(pid_t tid, void *arg), void *arg)
{
	enum fc_status status = FC_ERROR_GONE;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	DIR *folder = opendir(path);

	if (!folder)
		return procfs_error();
	for (const struct dirent *entry;
	     (status == FC_OK || status == FC_ERROR_GONE) && (entry = readdir(folder));) {
		const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
		const enum fc_status visited = tid > 0 ? visit(tid, arg) : FC_ERROR_GONE;

		if (visited != FC_ERROR_GONE)
			status = visited;
	}
	closedir(folder);
	return status;
}
