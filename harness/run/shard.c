/* Writes a shard's object. merge.c reads it. */
#include <inttypes.h>

#include "harness/run/run.h"

static void digest_text(GChecksum *digest, const char *text)
{
	g_checksum_update(digest, (const guchar *)text, (gssize)strlen(text) + 1);
}

static json_t *recordings_digest(const GPtrArray *recordings, struct fc_error *err)
{
	g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);

	for (guint i = 0; i < recordings->len; i++) {
		const struct recording *recording = recordings->pdata[i];
		g_autofree char *key = recording_key(recording, err);
		g_autofree char *count = g_strdup_printf("%" PRIu64, recording->sample_count);

		if (!key)
			return NULL;
		digest_text(digest, key);
		digest_text(digest, count);
	}
	return json_string(g_checksum_get_string(digest));
}

static void digest_file(GChecksum *digest, const char *path)
{
	g_autofree char *text = NULL;

	digest_text(digest, g_file_get_contents(path, &text, NULL, NULL) ? text : "");
}

static json_t *expectations_digest(const GPtrArray *all)
{
	g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);

	for (guint i = 0; all && i < all->len; i++) {
		digest_file(digest, ((struct expectations *)all->pdata[i])->path);
		digest_file(digest, ((struct expectations *)all->pdata[i])->pins_path);
	}
	return json_string(g_checksum_get_string(digest));
}

static json_t *options_text(const struct run_options *options, const struct results *results)
{
	g_autofree char *settings = settings_text(options->settings, ",", NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%s strict=%d allow-unlisted=%d limit=%" PRIu32 " seed=%" PRIu64,
			settings, options->strict, options->allow_unlisted,
			options->selection.limit, options->selection.seed);
	g_string_append(text, options->probe ? "" : " no-probes");
	for (guint i = 0; i < results->replay_arguments->len; i++)
		g_string_append_printf(text, " %s", (char *)results->replay_arguments->pdata[i]);
	return json_string(text->str);
}

static json_t *unwinder_names(const GPtrArray *unwinders)
{
	json_t *names = json_array();

	for (guint i = 0; i < unwinders->len; i++) {
		const struct unwinder *unwinder = unwinders->pdata[i];

		json_array_append_new(names, json_pack("[oo]", json_text(unwinder->name),
						       json_text(unwinder_host(unwinder))));
	}
	return names;
}

json_t *shard_json(const struct shard_place *place, const struct results *results,
		   const struct run_options *options, struct fc_error *err)
{
	json_t *recordings =
		place->own_recordings ? json_null() : recordings_digest(options->recordings, err);

	if (!recordings)
		return NULL;
	json_t *own = json_array();
	json_t *run =
		json_pack("{ss so so so so}", "framecheck versions", FRAMECHECK_VERSION, "options",
			  options_text(options, results), "unwinders",
			  unwinder_names(options->unwinders), "expectation files",
			  expectations_digest(options->expectations), "recordings", recordings);

	for (guint i = 0; place->own_recordings && i < options->recordings->len; i++)
		json_array_append_new(
			own, json_text(((struct recording *)options->recordings->pdata[i])->path));
	return json_pack("{si si so so sb}", "index", (int)place->index, "count", (int)place->count,
			 "run", run, "own_recordings", own, "named_unwinders",
			 place->named_unwinders);
}
