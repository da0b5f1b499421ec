#include "harness/libfuzzer/target.h"

#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/io.h"
#include "harness/format/reader.h"

enum {
	SPECIMENS_A_RECORDING = 4
};

void target_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
	abort();
}

int target_file(const void *bytes, size_t size)
{
	const int fd = memfd_create("framecheck-fuzz", MFD_CLOEXEC);

	REQUIRE(fd >= 0 && io_write_all(fd, bytes, size) && lseek(fd, 0, SEEK_SET) == 0);
	return fd;
}

char *target_path(int fd)
{
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

/* Not instrumented for coverage, which would reward the fuzzer for mere length. */
#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#endif
void target_touch(const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		(void)((const volatile uint8_t *)bytes)[i];
}

static void add_specimens(GArray *all, const char *path)
{
	struct fc_error err;
	AUTO(reader) reader = reader_open(path, &err);

	if (!reader) {
		fprintf(stderr, "%s\n", err.message);
		exit(2);
	}
	const struct summary *summary = reader_summary(reader);

	for (uint64_t i = 1; i <= SPECIMENS_A_RECORDING; i++) {
		const struct specimen specimen = {
			summary->arch, summary->signature_mask,
			reader_seek(reader, summary->sample_count * i / (SPECIMENS_A_RECORDING + 1),
				    &err)};

		REQUIRE(specimen.sample);
		g_array_append_val(all, specimen);
	}
}

const GArray *specimens(void)
{
	static GArray *all;
	glob_t found;

	if (all)
		return all;
	if (glob("corpus/*/witness-static.fcr", 0, NULL, &found) != 0) {
		fputs("no corpus here; run this from the top of the source tree\n", stderr);
		exit(2);
	}
	all = g_array_new(FALSE, FALSE, sizeof(struct specimen));
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_specimens(all, found.gl_pathv[i]);
	globfree(&found);
	return all;
}

const struct specimen *specimen_choose(struct cursor *c)
{
	return &g_array_index(specimens(), struct specimen, cursor_u8(c) % specimens()->len);
}
