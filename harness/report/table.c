#include "harness/report/table.h"

#include <sys/ioctl.h>

#include "harness/base/text.h"

enum {
	GAP = 2
};

struct table {
	GPtrArray *rows;
	GArray *widths; /* of each column, in characters */
};

struct table *table_create(void)
{
	struct table *table = g_new(struct table, 1);

	*table = (struct table){g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
				g_array_new(FALSE, TRUE, sizeof(glong))};
	return table;
}

void table_destroy(struct table *table)
{
	if (!table)
		return;
	g_ptr_array_unref(table->rows);
	g_array_unref(table->widths);
	g_free(table);
}

void table_row(struct table *table)
{
	g_ptr_array_add(table->rows, g_ptr_array_new_with_free_func(g_free));
}

void table_cell(struct table *table, const char *format, ...)
{
	GPtrArray *row = table->rows->pdata[table->rows->len - 1];
	va_list args;

	va_start(args, format);
	g_autofree char *raw = g_strdup_vprintf(format, args);

	va_end(args);
	char *text = text_printable(raw);

	if (table->widths->len == row->len)
		g_array_set_size(table->widths, row->len + 1);
	glong *width = &g_array_index(table->widths, glong, row->len);

	*width = MAX(*width, g_utf8_strlen(text, -1));
	g_ptr_array_add(row, text);
}

static glong column_width(const struct table *table, guint column)
{
	return g_array_index(table->widths, glong, column) + GAP;
}

/* The first column, and those from FROM up to END. */
static void print_columns(const struct table *table, FILE *out, const char *indent, guint from,
			  guint end)
{
	for (guint i = 0; i < table->rows->len; i++) {
		const GPtrArray *row = table->rows->pdata[i];
		g_autoptr(GString) line = g_string_new(indent);

		for (guint j = 0; j < MIN(row->len, end); j = j ? j + 1 : from) {
			const glong padding =
				column_width(table, j) - g_utf8_strlen(row->pdata[j], -1);

			g_string_append_printf(line, "%s%*s", (char *)row->pdata[j], (int)padding,
					       "");
		}
		fprintf(out, "%s\n", g_strchomp(line->str));
	}
}

bool table_has_rows(const struct table *table)
{
	return table->rows->len;
}

void table_print(const struct table *table, FILE *out, const char *indent)
{
	print_columns(table, out, indent, 1, table->widths->len);
}

void table_print_folded(const struct table *table, FILE *out)
{
	struct winsize terminal = {0};
	guint end = 1;

	ioctl(fileno(out), TIOCGWINSZ, &terminal);
	do {
		const guint from = end;
		glong width = column_width(table, 0) - GAP;

		for (; end < table->widths->len; end++) {
			width += column_width(table, end);
			if (terminal.ws_col && width > terminal.ws_col && end > from)
				break;
		}
		fputs(from > 1 ? "\n" : "", out);
		print_columns(table, out, "", from, end);
	} while (end < table->widths->len);
}
