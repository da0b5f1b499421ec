#include "harness/report/verdict_map.h"

#include "harness/base/text.h"
#include "harness/judge/ranges.h"

static const char *const name_fields[] = {"unwinder", "arch", "layout", "recording", "key"};

struct row {
	const char *names[ARRAY_LEN(name_fields)]; /* interned, and valid UTF-8 */
	GArray *samples[VERDICT_COUNT];
};

struct verdict_map {
	GTree *rows;
};

static int compare_rows(const void *left, const void *right, UNUSED void *context)
{
	const struct row *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; !order && i < ARRAY_LEN(name_fields); i++)
		order = strcmp(a->names[i], b->names[i]);
	return order;
}

static void row_destroy(void *row)
{
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		g_array_unref(((struct row *)row)->samples[verdict]);
	g_free(row);
}

struct verdict_map *verdict_map_create(void)
{
	const struct verdict_map map = {g_tree_new_full(compare_rows, NULL, row_destroy, NULL)};

	return g_memdup2(&map, sizeof(map));
}

void verdict_map_destroy(struct verdict_map *map)
{
	if (map)
		g_tree_unref(map->rows);
	g_free(map);
}

static struct row *row_named(struct verdict_map *map, struct row wanted)
{
	for (size_t i = 0; i < ARRAY_LEN(name_fields); i++) {
		g_autofree char *valid = g_utf8_make_valid(wanted.names[i], -1);

		wanted.names[i] = g_intern_string(valid);
	}
	struct row *row = g_tree_lookup(map->rows, &wanted);

	if (row)
		return row;
	row = g_memdup2(&wanted, sizeof(wanted));
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		row->samples[verdict] = ranges_create();
	g_tree_insert(map->rows, row, row);
	return row;
}

void verdict_map_observe(void *map, const struct block_outcome *outcome)
{
	const struct sample_block *block = outcome->block;

	/* A case picks its own few samples, and is compared by its counts. */
	if (outcome->cell.test)
		return;
	struct row *row =
		row_named(map, (struct row){{outcome->cell.unwinder, outcome->cell.arch->name,
					     layout_names[outcome->cell.layout],
					     block->recording->path, block->key}});

	for (guint i = 0; i < block->samples->len; i++)
		ranges_add(row->samples[outcome->judgements[i].verdict],
			   ((struct sample *)block->samples->pdata[i])->number);
}

json_t *verdict_map_json(const struct verdict_map *map)
{
	json_t *rows = json_array();

	for (GTreeNode *node = g_tree_node_first(map->rows); node; node = g_tree_node_next(node)) {
		const struct row *row = g_tree_node_value(node);
		json_t *object = json_object(), *verdicts = json_object();

		for (size_t i = 0; i < ARRAY_LEN(name_fields); i++)
			json_object_set_new(object, name_fields[i], json_string(row->names[i]));
		for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
			ranges_normalise(row->samples[verdict]);
			g_autofree char *text = ranges_text(row->samples[verdict]);

			if (*text)
				json_object_set_new(verdicts, verdict_names[verdict],
						    json_string(text));
		}
		json_object_set_new(object, "verdicts", verdicts);
		json_array_append_new(rows, object);
	}
	return rows;
}

static bool read_row(struct verdict_map *map, const json_t *object)
{
	struct row wanted = {0};
	const char *name;
	json_t *value;

	for (size_t i = 0; i < ARRAY_LEN(name_fields); i++) {
		wanted.names[i] = json_string_value(json_object_get(object, name_fields[i]));
		if (!wanted.names[i])
			return false;
	}
	struct row *row = row_named(map, wanted);

	json_object_foreach(json_object_get(object, "verdicts"), name, value)
	{
		const int verdict = text_find_name(verdict_names, VERDICT_COUNT, name);
		g_autoptr(GArray) samples =
			json_is_string(value) ? ranges_parse(json_string_value(value)) : NULL;

		if (verdict < 0 || !samples)
			return false;
		g_array_append_vals(row->samples[verdict], samples->data, samples->len);
	}
	return true;
}

bool verdict_map_read(struct verdict_map *map, const json_t *rows)
{
	for (size_t i = 0; i < json_array_size(rows); i++) {
		if (!read_row(map, json_array_get(rows, i)))
			return false;
	}
	return json_is_array(rows);
}
