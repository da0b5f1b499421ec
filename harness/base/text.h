/* Users' text on its way in and out: numbers, names from binaries, and printed commands. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A whole decimal or 0x number no greater than MAX. */
bool text_to_number(const char *text, uint64_t max, uint64_t *number);

/* Valid UTF-8 with control characters escaped, safe for a terminal. The caller frees it. */
char *text_printable(const char *text);

/* Appends a space, unless COMMAND is empty, and WORD quoted for a shell if it needs that. */
void text_append_word(GString *command, const char *word);

/* The non-empty words of a list separated by blanks or commas. The caller frees it. */
char **text_split_list(const char *text);

/* The index of NAME among COUNT names, whatever its letter case, or -1. */
int text_find_name(const char *const *names, size_t count, const char *name);

/* "a, b, c". The caller frees it. */
char *text_join_names(const char *const *names, size_t count);
