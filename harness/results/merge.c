#include "harness/results/merge.h"

#include "harness/results/document.h"

struct part {
	const char *path;
	json_t *document;
	int index, count, named_unwinders;
	json_t *run, *own_recordings, *comparisons; /* in the document */
};

static void part_deinit(void *part)
{
	json_decref(((struct part *)part)->document);
}

static bool part_init(struct part *part, const char *path, struct fc_error *err)
{
	*part = (struct part){.path = path, .document = document_load(path, err)};
	if (!part->document)
		return false;
	if (json_unpack(json_object_get(part->document, "shard"), "{si si so so sb s[] so}",
			"index", &part->index, "count", &part->count, "run", &part->run,
			"own_recordings", &part->own_recordings, "named_unwinders",
			&part->named_unwinders, "awaited", "comparisons",
			&part->comparisons) != 0 ||
	    part->index < 1 || part->index > part->count)
		return error_set(
			err, "%s is not a shard; write it with 'check --shard I/N --format json'",
			path);
	return true;
}

#define PART(parts, i) (&g_array_index(parts, struct part, i))

static bool check_same_run(const struct part *first, const struct part *part, struct fc_error *err)
{
	const char *name;
	json_t *value;

	if (part->count != first->count)
		return error_set(err,
				 "%s is one of %d shards, but %s one of %d; name those of one run",
				 first->path, first->count, part->path, part->count);
	json_object_foreach(first->run, name, value)
	{
		if (!json_equal(value, json_object_get(part->run, name)))
			return error_set(err,
					 "%s and %s were made with different %s; give every shard "
					 "the same",
					 first->path, part->path, name);
	}
	return true;
}

/* PARTS are sorted by index. */
static bool check_complete(const GArray *parts, struct fc_error *err)
{
	const int count = PART(parts, 0)->count;
	guint present = 0;

	for (guint i = 1; i < parts->len; i++) {
		if (!check_same_run(PART(parts, 0), PART(parts, i), err))
			return false;
		if (PART(parts, i)->index == PART(parts, i - 1)->index)
			return error_set(err, "shard %d/%d is doubled, in %s and %s; name it once",
					 PART(parts, i)->index, count, PART(parts, i - 1)->path,
					 PART(parts, i)->path);
	}
	while (present < parts->len && PART(parts, present)->index == (int)present + 1)
		present++;
	return (int)present == count ||
	       error_set(err,
			 "shard %u/%d is missing (%u of %d are here); run it and name its file",
			 present + 1, count, parts->len, count);
}

static bool check_disjoint(const GArray *parts, struct fc_error *err)
{
	g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < parts->len; i++) {
		const struct part *part = PART(parts, i);

		for (size_t j = 0; j < json_array_size(part->own_recordings); j++) {
			const char *path =
				json_string_value(json_array_get(part->own_recordings, j));
			const char *owner = path ? g_hash_table_lookup(owners, path) : NULL;

			if (owner && owner != part->path)
				return error_set(
					err,
					"%s was judged in both %s and %s; with --as-shard, "
					"give each recording to one shard",
					path, owner, part->path);
			if (path)
				g_hash_table_insert(owners, (char *)path, (char *)part->path);
		}
	}
	return true;
}

static int by_index(const void *left, const void *right)
{
	return ((const struct part *)left)->index - ((const struct part *)right)->index;
}

bool results_merge(struct results *results, char *const *paths, size_t count, bool *named,
		   struct fc_error *err)
{
	g_autoptr(GArray) parts = g_array_new(FALSE, TRUE, sizeof(struct part));

	g_array_set_clear_func(parts, part_deinit);
	g_array_set_size(parts, count);
	for (size_t i = 0; i < count; i++) {
		if (!part_init(PART(parts, i), paths[i], err))
			return false;
	}
	g_array_sort(parts, by_index);
	if (!check_complete(parts, err) || !check_disjoint(parts, err))
		return false;
	results->comparisons = json_object();
	for (size_t i = 0; i < count; i++) {
		const struct part *part = PART(parts, i);

		if (!results_add_json(results, part->document, true, err))
			return error_prefix(err, "%s", part->path);
		json_object_update(results->comparisons, part->comparisons);
		*named |= part->named_unwinders;
	}
	results_settle(results);
	return true;
}
