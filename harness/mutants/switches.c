/* Linked into a mutated unwinder. The words are in a file, so that the counts outlive a crash. */
#include "harness/mutants/switches.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

unsigned long long *mutant_words;

__attribute__((constructor)) static void map_words(void)
{
	/* A mutant may allocate in an endless loop, and hundreds of them crash. */
	const struct rlimit memory = {1 << 30, 1 << 30}, no_core = {0, 0};
	const int fd = open(getenv("MUTANT_WORDS") ?: "", O_RDWR | O_CLOEXEC);

	mutant_words = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ | PROT_WRITE,
			    MAP_SHARED, fd, 0);
	if (mutant_words == MAP_FAILED) {
		fputs("this unwinder holds mutants; run it through 'make mutants'\n", stderr);
		exit(2);
	}
	close(fd);
	setrlimit(RLIMIT_AS, &memory);
	setrlimit(RLIMIT_CORE, &no_core);
}
