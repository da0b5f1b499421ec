/* Joins the reports of shards. shard.c wrote them. */
#include "harness/report/results_reader.h"
#include "harness/report/shard.h"
#include "harness/report/verdict_map.h"

struct part {
	const char *path;
	json_t *document;
	int index, count, named_unwinders;
	json_t *run, *own_recordings, *awaited, *originals, *comparisons; /* in the document */
};

static void part_deinit(void *part)
{
	json_decref(((struct part *)part)->document);
}

static bool part_init(struct part *part, const char *path, struct fc_error *err)
{
	*part = (struct part){path, report_load(path, err)};
	if (!part->document)
		return false;
	if (json_unpack(json_object_get(part->document, "shard"), "{si si so so sb so so so}",
			"index", &part->index, "count", &part->count, "run", &part->run,
			"own_recordings", &part->own_recordings, "named_unwinders",
			&part->named_unwinders, "awaited", &part->awaited, "originals",
			&part->originals, "comparisons", &part->comparisons) != 0 ||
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

/* An entry that no shard met is stale, in the first cell that it applies to. */
static bool add_if_unmet(struct results *results, const GArray *parts, size_t entry,
			 struct fc_error *err)
{
	AUTO(results) places = results_create();

	g_array_append_vals(places->unwinders, results->unwinders->data, results->unwinders->len);
	for (guint i = 0; i < parts->len; i++) {
		const struct part *part = PART(parts, i);
		const json_t *state = json_array_get(part->awaited, entry);
		struct finding finding;

		if (json_is_true(state))
			return true;
		if (!json_is_object(state))
			continue;
		if (!finding_read(&finding, results, state, part->originals, err))
			return error_prefix(err, "%s", part->path);
		results_add_finding(places, &finding);
	}
	if (!places->findings->len)
		return true;
	results_sort(places);
	struct finding *first = places->findings->pdata[0];

	first->stale = true;
	first->count = first->new_count = 1;
	results_add_finding(results, first);
	return true;
}

static bool add_parts(struct merged *merged, const GArray *parts, struct fc_error *err)
{
	AUTO(verdict_map) map = verdict_map_create();

	for (guint i = 0; i < parts->len; i++) {
		const struct part *part = PART(parts, i);

		if (!results_read(merged->results, part->document, part->originals, err))
			return error_prefix(err, "%s", part->path);
		if (!verdict_map_read(map, json_object_get(part->document, "sample_verdicts")))
			return error_set(err, "%s: \"sample_verdicts\" is damaged; run it again",
					 part->path);
		json_object_update(merged->comparisons, part->comparisons);
		merged->named_unwinders |= part->named_unwinders;
	}
	for (size_t entry = 0; entry < json_array_size(PART(parts, 0)->awaited); entry++) {
		if (!add_if_unmet(merged->results, parts, entry, err))
			return false;
	}
	results_sort(merged->results);
	merged->sample_verdicts = verdict_map_json(map);
	return true;
}

static int by_index(const void *left, const void *right)
{
	return ((const struct part *)left)->index - ((const struct part *)right)->index;
}

bool merged_init(struct merged *merged, char *const *paths, size_t count, struct fc_error *err)
{
	g_autoptr(GArray) parts = g_array_new(FALSE, TRUE, sizeof(struct part));

	*merged = (struct merged){results_create(), json_object()};
	g_array_set_clear_func(parts, part_deinit);
	g_array_set_size(parts, count);
	for (size_t i = 0; i < count; i++) {
		if (!part_init(PART(parts, i), paths[i], err))
			return false;
	}
	g_array_sort(parts, by_index);
	return check_complete(parts, err) && check_disjoint(parts, err) &&
	       add_parts(merged, parts, err);
}

void merged_deinit(struct merged *merged)
{
	results_destroy(merged->results);
	json_decref(merged->comparisons);
	json_decref(merged->sample_verdicts);
}
