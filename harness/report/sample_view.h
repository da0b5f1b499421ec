/* Recordings and their samples, for `show`. */
#pragma once

#include "harness/base/json.h"
#include "harness/format/reader.h"
#include "harness/subject/layout.h"

/* THREAD_NAME may be NULL. */
json_t *sample_json(const struct sample *sample, const struct arch *arch, const char *thread_name);

/* What an unwinder is given. */
json_t *input_json(const struct input *input, const struct sample *sample);

void print_summary(FILE *out, const struct summary *summary);
void print_sample_line(FILE *out, const struct sample *sample);
void print_sample_frames(FILE *out, const struct sample *sample, const struct arch *arch,
			 const char *thread_name);

/* "leaf+0x10". The caller frees it. */
char *describe_frame(const struct sample *sample, size_t index);

/* Words in lines of at most 100 columns, each line indented. */
void print_wrapped(FILE *out, const char *indent, const GPtrArray *words);
