/* Text in aligned columns. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "harness/base/macros.h"

struct table *table_create(void);
void table_destroy(struct table *table);
DEFINE_AUTO(table, table_destroy)

/* Starts a row, and adds a cell to the latest. */
void table_row(struct table *table);
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

bool table_has_rows(const struct table *table);
void table_print(const struct table *table, FILE *out, const char *indent);

/* On a terminal, columns that do not fit follow below, behind the first column again. */
void table_print_folded(const struct table *table, FILE *out);
