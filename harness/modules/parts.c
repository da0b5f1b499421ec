#include "harness/modules/parts.h"

/* Compilers name a further part NAME.cold, NAME.cold.1 or NAME.__part.1. */
static const char *suffix_of(const struct symbol *symbol)
{
	return strstr(symbol->name, ".cold") ?: strstr(symbol->name, ".__part.");
}

struct parts_span parts_span_of(const GArray *symbols)
{
	g_autoptr(GHashTable) parted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct parts_span span = {0};

	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
		const char *suffix = suffix_of(symbol);

		if (suffix)
			g_hash_table_add(parted,
					 g_strndup(symbol->name, (gsize)(suffix - symbol->name)));
	}
	for (guint i = 0; g_hash_table_size(parted) && i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

		if (!suffix_of(symbol) && !g_hash_table_contains(parted, symbol->name))
			continue;
		span.start = span.end ? span.start : symbol->address;
		span.end = MAX(span.end, symbol->end);
	}
	return span;
}
