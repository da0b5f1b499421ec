#include "harness/format/writer.h"

#include "harness/format/blob.h"
#include "harness/format/container.h"

enum {
	CHUNK_SIZE = 1 << 20
};

struct writer {
	struct container_out out;
	bool share_modules;
	struct buffer input, body, summary, payload;
	GHashTable *blob_numbers; /* from a hash's GBytes; the first is 1 */
	uint64_t sample_count;
};

static void put_payload(struct writer *writer, struct buffer *to, enum record_type type)
{
	record_put(to, type, writer->payload.bytes, writer->payload.size);
	writer->payload.size = 0;
}

struct writer *writer_create(const char *path, const struct arch *arch, uint64_t signature_mask,
			     bool share_modules, struct fc_error *err)
{
	struct writer *writer = g_new0(struct writer, 1);

	writer->share_modules = share_modules;
	writer->blob_numbers = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						     (GDestroyNotify)g_bytes_unref, NULL);
	if (!container_out_open(&writer->out, path, err)) {
		writer_destroy(writer);
		return NULL;
	}
	buffer_put_string(&writer->payload, arch->name);
	buffer_put_uleb(&writer->payload, signature_mask);
	buffer_put_uleb(&writer->payload, (uint64_t)arch->reg_count);
	for (int i = 0; i < arch->reg_count; i++)
		buffer_put_uleb(&writer->payload, (uint64_t)arch->regs[i].dwarf);
	put_payload(writer, &writer->summary, RECORD_TARGET);
	return writer;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	container_out_close(&writer->out);
	buffer_deinit(&writer->input);
	buffer_deinit(&writer->body);
	buffer_deinit(&writer->summary);
	buffer_deinit(&writer->payload);
	g_hash_table_unref(writer->blob_numbers);
	g_free(writer);
}

void writer_property(struct writer *writer, const char *key, const char *value)
{
	if (!value || !*value)
		return;
	buffer_put_string(&writer->payload, key);
	buffer_put_string(&writer->payload, value);
	put_payload(writer, &writer->summary, RECORD_PROPERTY);
}

uint64_t writer_sample_count(const struct writer *writer)
{
	return writer->sample_count;
}

bool writer_has_modules(const struct writer *writer)
{
	return g_hash_table_size(writer->blob_numbers) > 0;
}

static bool flush_if_full(struct writer *writer, struct fc_error *err)
{
	return writer->body.size < CHUNK_SIZE ||
	       container_out_chunk(&writer->out, &writer->body, err);
}

static bool store_blob(struct writer *writer, const uint8_t *hash, const char *bytes, size_t size,
		       struct fc_error *err)
{
	buffer_put(&writer->payload, hash, FCR_HASH_SIZE);
	buffer_put_uleb(&writer->payload, size);
	buffer_put_uleb(&writer->payload, writer->share_modules ? BLOB_SHARED : BLOB_INSIDE);
	put_payload(writer, &writer->body, RECORD_BLOB);
	if (writer->share_modules)
		return blob_share(writer->out.file.path, hash, bytes, size, err);
	for (size_t done = 0; done < size; done += CHUNK_SIZE) {
		record_put(&writer->body, RECORD_BLOB_DATA, bytes + done,
			   MIN(size - done, CHUNK_SIZE));
		if (!flush_if_full(writer, err))
			return false;
	}
	return true;
}

/* *NUMBER is 0 for an empty PATH. */
static bool add_file(struct writer *writer, const char *path, unsigned *number,
		     struct fc_error *err)
{
	g_autoptr(GError) error = NULL;
	uint8_t hash[FCR_HASH_SIZE];

	*number = 0;
	if (!*path)
		return true;
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &error);

	if (!file)
		return error_set(err, "cannot copy a module into the recording: %s",
				 error->message);
	const char *bytes = g_mapped_file_get_contents(file);
	size_t size = g_mapped_file_get_length(file);

	blob_hash(bytes, size, hash);
	g_autoptr(GBytes) key = g_bytes_new(hash, sizeof(hash));

	*number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->blob_numbers, key));
	if (*number)
		return true;
	*number = g_hash_table_size(writer->blob_numbers) + 1;
	g_hash_table_insert(writer->blob_numbers, g_bytes_ref(key), GUINT_TO_POINTER(*number));
	return store_blob(writer, hash, bytes, size, err);
}

static bool add_mapping(struct writer *writer, struct cursor record, struct fc_error *err)
{
	unsigned file, debug_file;

	if (!add_file(writer, cursor_string(&record), &file, err) ||
	    !add_file(writer, cursor_string(&record), &debug_file, err))
		return false;
	buffer_put_uleb(&writer->payload, file);
	buffer_put_uleb(&writer->payload, debug_file);
	buffer_put(&writer->payload, record.at, record.left);
	put_payload(writer, &writer->body, RECORD_MAP);
	return true;
}

static bool add_record(struct writer *writer, uint64_t type, struct cursor record,
		       struct fc_error *err)
{
	if (type == RECORD_MAP_FILE)
		return add_mapping(writer, record, err);
	if (type == RECORD_NEEDS_VERSION) {
		writer->out.needs_latest_version = true;
		return true;
	}
	bool in_summary = type >= RECORD_TARGET && type < RECORD_OPTIONAL;

	writer->sample_count += type == RECORD_SAMPLE;
	record_put(in_summary ? &writer->summary : &writer->body, type, record.at, record.left);
	return flush_if_full(writer, err);
}

bool writer_feed(struct writer *writer, const uint8_t *bytes, size_t size, struct fc_error *err)
{
	buffer_put(&writer->input, bytes, size);
	struct cursor input = cursor_over(writer->input.bytes, writer->input.size, false);
	size_t whole = 0;

	while (input.left) {
		uint64_t type;
		struct cursor record = record_take(&input, &type);

		if (!cursor_ok(&input))
			break;
		if (!add_record(writer, type, record, err))
			return false;
		whole = writer->input.size - input.left;
	}
	buffer_consume(&writer->input, whole);
	return true;
}

bool writer_finish(struct writer *writer, uint64_t instructions, struct fc_error *err)
{
	buffer_put_uleb(&writer->payload, writer->sample_count);
	buffer_put_uleb(&writer->payload, instructions);
	put_payload(writer, &writer->summary, RECORD_TOTALS);
	return container_out_chunk(&writer->out, &writer->body, err) &&
	       container_out_finish(&writer->out, &writer->summary, err);
}
