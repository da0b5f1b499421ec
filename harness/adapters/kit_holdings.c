#include "harness/adapters/kit_holdings.h"

#include <dirent.h>
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/base/macros.h"

static atomic_uint bad_closes;

/* A second close may hit another file that has taken the number. Its owner's close then fails. */
__attribute__((visibility("default"))) int close(int fd)
{
	const int result = (int)syscall(SYS_close, fd);

	if (result != 0 && errno == EBADF && fd >= 0)
		bad_closes++;
	return result;
}

/*
 * glibc counts the free blocks in a thread's cache as in use, and that cache can take thousands of
 * calls to fill. A full one is a constant. It has 64 sizes, and keeps 7 blocks of each.
 */
static void fill_malloc_cache(void)
{
	void *volatile blocks[64 * 16];

	for (size_t i = 0; i < ARRAY_LEN(blocks); i++)
		blocks[i] = malloc(i / 16 * 16 + 3 * sizeof(size_t));
	for (size_t i = 0; i < ARRAY_LEN(blocks); i++)
		free(blocks[i]);
}

struct holdings kit_holdings(void)
{
	fill_malloc_cache();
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
