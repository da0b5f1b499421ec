/*
 * Files that people type: [sections] of `key = value` lines, and # comments. CRLF, a byte-order
 * mark, blank lines, stray spaces and the case of keys change nothing. GKeyFile is not used because
 * it keeps no line numbers and lets a repeated key or section replace the first in silence.
 */
#pragma once

#include <glib.h>

#include "harness/base/error.h"

struct ini_field {
	char *key; /* lower case */
	char *value;
	unsigned line;
};

struct ini_section {
	char *title;
	unsigned line, last_line;
	GArray *fields; /* struct ini_field, in order; a key may repeat */
};

/* The file as UTF-8 with plain line ends, or NULL. The caller frees it. */
char *inifile_text(const char *path, struct fc_error *err);

/* The file's struct ini_section pointers, in order, or NULL. A line ending in \ continues. */
GPtrArray *inifile_read(const char *path, struct fc_error *err);
