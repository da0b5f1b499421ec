/* Stands in for libFuzzer, so that any compiler can run a target over the files that are named. */
#include <stdio.h>

#include "harness/libfuzzer/target.h"

int main(int argc, char **argv)
{
	LLVMFuzzerInitialize(&argc, &argv);
	for (int i = 1; i < argc; i++) {
		g_autofree char *bytes = NULL;
		gsize size;

		REQUIRE(g_file_get_contents(argv[i], &bytes, &size, NULL));
		printf("%s\n", argv[i]);
		fflush(stdout);
		LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
	}
	return 0;
}
