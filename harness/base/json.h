/* JSON values as every report writes them. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* "0x…": a 64-bit value does not survive as a JSON number. */
json_t *json_hex(uint64_t value);

/* null for NULL. Bytes that are not UTF-8 become U+FFFD. */
json_t *json_text(const char *text);

/* An array of them; NULL for NULL. */
json_t *json_texts(const GPtrArray *texts);

/* The text under NAME, or "". */
const char *json_member_text(const json_t *object, const char *name);

json_t *json_count(uint64_t count);

/* Prints VALUE on one line, or indented, and releases it. */
void json_print_line(FILE *out, json_t *value);
void json_print_document(FILE *out, json_t *value);

/* Whether LIST is an array with this string. */
bool json_has_text(const json_t *list, const char *text);
