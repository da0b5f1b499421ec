/* Answers the tracer's inquiries about files, from outside the guest, and records the modules. */
#pragma once

#include "generators/recorder/truth/inquiry.h"
#include "harness/base/buffer.h"
#include "harness/format/writer.h"

struct finder *finder_create(struct writer *writer, const struct arch *arch);
void finder_destroy(struct finder *finder);
DEFINE_AUTO(finder, finder_destroy)

/* All that was encoded before the inquiry must have been fed. Fails only if the writer does. */
bool finder_answer(struct finder *finder, const struct inquiry *inquiry, struct cursor data,
		   struct buffer *answer, struct fc_error *err);
