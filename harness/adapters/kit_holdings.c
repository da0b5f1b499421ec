#include "harness/adapters/kit_holdings.h"

#include <dirent.h>
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_uint bad_closes;

/* A second close may hit another file that has taken the number. Its owner's close then fails. */
__attribute__((visibility("default"))) int close(int fd)
{
	const int result = (int)syscall(SYS_close, fd);

	if (result != 0 && errno == EBADF && fd >= 0)
		bad_closes++;
	return result;
}

struct holdings kit_holdings(void)
{
	const struct mallinfo2 heap = mallinfo2(); /* all zero under a sanitizer's malloc */
	struct holdings holdings = {.heap_bytes = heap.uordblks + heap.hblkhd,
				    .bad_closes = bad_closes};
	DIR *folder = opendir("/proc/self/fd");

	if (!folder) {
		perror("adapter: cannot list /proc/self/fd");
		exit(2);
	}
	for (const struct dirent *entry; (entry = readdir(folder));)
		holdings.descriptors += entry->d_name[0] != '.';
	closedir(folder);
	return holdings;
}
