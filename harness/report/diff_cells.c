#include "harness/report/diff_cells.h"

#include "harness/base/text.h"

const char *member_text(const json_t *object, const char *name)
{
	const char *text = json_string_value(json_object_get(object, name));

	return text ? text : "";
}

static char *cell_name(const char *unwinder, const json_t *row)
{
	return g_strjoin("\n", unwinder, member_text(row, "arch"), member_text(row, "layout"),
			 member_text(row, "case"), NULL);
}

struct diff_cell *diff_side_cell(const struct diff_side *side, const char *unwinder,
				 const json_t *row)
{
	g_autofree char *name = unwinder ? cell_name(unwinder, row) : NULL;

	return name ? g_hash_table_lookup(side->by_name, name) : NULL;
}

static bool has_unwinder(const struct diff_side *side, const char *name)
{
	return g_ptr_array_find_with_equal_func(side->unwinders, name, g_str_equal, NULL);
}

static void cell_destroy(void *data)
{
	struct diff_cell *cell = data;

	g_ptr_array_unref(cell->findings);
	g_ptr_array_unref(cell->recordings);
	g_free(cell);
}

static bool add_cell(struct diff_side *side, const json_t *row)
{
	const char *unwinder = member_text(row, "unwinder"), *name;
	struct diff_cell *cell = g_new(struct diff_cell, 1);
	json_t *count;

	*cell = (struct diff_cell){row, .findings = g_ptr_array_new(),
				   .recordings = g_ptr_array_new()};
	g_ptr_array_add(side->cells, cell);
	if (!has_unwinder(side, unwinder))
		g_ptr_array_add(side->unwinders, (char *)unwinder);
	json_object_foreach(json_object_get(row, "verdicts"), name, count)
	{
		const int verdict = text_find_name(verdict_names, VERDICT_COUNT, name);

		if (verdict < 0 || !json_is_integer(count) || json_integer_value(count) < 0)
			return false;
		cell->samples += cell->verdicts[verdict] = json_integer_value(count);
	}
	return *unwinder && *member_text(row, "arch") &&
	       cell->samples == (uint64_t)json_integer_value(json_object_get(row, "samples")) &&
	       g_hash_table_insert(side->by_name, cell_name(unwinder, row), cell);
}

struct diff_side *diff_side_create(const json_t *report)
{
	AUTO(diff_side) side = g_new(struct diff_side, 1);
	size_t i;
	json_t *row;

	*side = (struct diff_side){g_ptr_array_new_with_free_func(cell_destroy), g_ptr_array_new(),
				   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
	json_array_foreach(json_object_get(report, "results"), i, row)
	{
		if (!add_cell(side, row))
			return NULL;
	}
	json_array_foreach(json_object_get(report, "findings"), i, row)
	{
		struct diff_cell *cell = diff_side_cell(side, member_text(row, "unwinder"), row);

		if (cell)
			g_ptr_array_add(cell->findings, row);
	}
	json_array_foreach(json_object_get(report, "sample_verdicts"), i, row)
	{
		struct diff_cell *cell = diff_side_cell(side, member_text(row, "unwinder"), row);

		if (cell)
			g_ptr_array_add(cell->recordings, row);
	}
	return g_steal_pointer(&side);
}

void diff_side_destroy(struct diff_side *side)
{
	if (!side)
		return;
	g_ptr_array_unref(side->cells);
	g_ptr_array_unref(side->unwinders);
	g_hash_table_unref(side->by_name);
	g_free(side);
}

/* The only unwinder of SIDE that is a version of NAME and that OTHER lacks; or NULL. */
static const char *only_version(const struct diff_side *side, const char *name,
				const struct diff_side *other)
{
	const size_t length = strcspn(name, "@");
	const char *found = NULL;

	for (guint i = 0; i < side->unwinders->len; i++) {
		const char *candidate = side->unwinders->pdata[i];

		if (strcspn(candidate, "@") != length || strncmp(candidate, name, length) != 0 ||
		    has_unwinder(other, candidate))
			continue;
		if (found)
			return NULL;
		found = candidate;
	}
	return found;
}

const char *diff_side_counterpart(const struct diff_side *side, const char *unwinder,
				  const struct diff_side *other)
{
	if (has_unwinder(other, unwinder))
		return unwinder;
	if (side->unwinders->len == 1 && other->unwinders->len == 1)
		return other->unwinders->pdata[0];
	return only_version(side, unwinder, other) ? only_version(other, unwinder, side) : NULL;
}
