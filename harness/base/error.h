/* Errors as values: a fallible function returns false or NULL and fills its caller's fc_error. */
#pragma once

#include <stdbool.h>

#include "harness/base/macros.h"

struct fc_error {
	char message[1024]; /* one line: where, what went wrong and, if there is one, the remedy */
};

void error_format(struct fc_error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "CONTEXT: " before the message. */
void error_add_context(struct fc_error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Both are false, for `return error_set(...)`; macros, so that static analysis sees that too. */
#define error_set(...) (error_format(__VA_ARGS__), error_result())
#define error_prefix(...) (error_add_context(__VA_ARGS__), error_result())

static inline bool error_result(void)
{
	return false;
}
