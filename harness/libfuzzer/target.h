/* What the libFuzzer targets share. docs/testing.md describes each target and its input. */
#pragma once

#include <stdlib.h>

#include "harness/format/sample.h"

/* libFuzzer's interface. Each fuzz_NAME.c defines the first two, and may define the third. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Something that must hold for every input. Unlike assert(), no flag turns it off. */
#define REQUIRE(condition) ((condition) ? (void)0 : target_fail(__FILE__, __LINE__, #condition))
_Noreturn void target_fail(const char *file, int line, const char *condition);

/* A new anonymous file that holds BYTES, positioned at its start. */
int target_file(const void *bytes, size_t size);

/* A path that opens FD's file. The caller frees it. */
char *target_path(int fd);

/* Reads every byte, so that the sanitizer checks the range. */
void target_touch(const void *bytes, size_t size);

/* A few samples of each target, from the committed corpus; the same ones on every call. */
struct specimen {
	const struct arch *arch;
	uint64_t signature_mask;
	struct sample *sample;
};

const GArray *specimens(void);

/* Takes a byte from C and chooses by it. */
const struct specimen *specimen_choose(struct cursor *c);

/* The first byte of an input to fuzz_recording. */
enum recording_form {
	FORM_FILE,  /* the rest is the file */
	FORM_PLAIN, /* a u16 size and the summary's records, then the body's; all uncompressed */
	FORM_COUNT,
};
