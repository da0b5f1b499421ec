/* A guest with as many calls as ordinary code has, most of them through libc. `workload ROUNDS` */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	WORDS = 500,
	WORD_SIZE = 24
};

static int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

int main(int argc, char **argv)
{
	static char words[WORDS][WORD_SIZE];
	unsigned seed = 1;

	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
		for (int i = 0; i < WORDS; i++) {
			seed = seed * 1103515245 + 12345;
			snprintf(words[i], WORD_SIZE, "%u-%x", seed >> 8, (unsigned)i);
		}
		qsort(words, WORDS, WORD_SIZE, compare);
	}
	return strcmp(words[0], words[WORDS - 1]) > 0;
}
