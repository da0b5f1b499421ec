#include "harness/format/writer.h"

#include "harness/format/blob.h"
#include "harness/format/census.h"
#include "harness/format/container.h"

enum {
	CHUNK_SIZE = 1 << 20
};

struct process {
	uint32_t number;
	struct buffer input; /* the start of a record whose rest is still to come */
	struct process_census census;
	struct census *all;
};

/* The body or the summary. */
struct part {
	struct buffer records;
	uint32_t process; /* that a reader takes the next record to belong to */
};

struct writer {
	struct container_out out;
	bool share_modules;
	struct part body, summary;
	struct buffer payload;
	GHashTable *blob_numbers; /* from a hash's GBytes; the first is 1 */
	uint64_t sample_count;
	GHashTable *processes;
	struct process *selected;
	uint32_t process_count;
	struct census census;
	char *limit;
};

static void process_destroy(void *data)
{
	struct process *process = data;

	process_census_deinit(&process->census, process->all);
	buffer_deinit(&process->input);
	g_free(process);
}

static struct process *process_create(struct writer *writer, uint64_t mappings)
{
	struct process *process = g_new(struct process, 1);

	*process = (struct process){.number = writer->process_count++, .all = &writer->census};
	process_census_init(&process->census, mappings);
	g_hash_table_insert(writer->processes, GUINT_TO_POINTER(process->number), process);
	return process;
}

static void put_payload(struct writer *writer, struct part *to, enum record_type type)
{
	record_put(&to->records, type, writer->payload.bytes, writer->payload.size);
	writer->payload.size = 0;
}

static void name_process(struct writer *writer, struct part *part)
{
	if (part->process == writer->selected->number)
		return;
	part->process = writer->selected->number;
	buffer_put_uleb(&writer->payload, part->process);
	put_payload(writer, part, RECORD_PROCESS);
}

/* Whether the body takes a record of the selected process, which the caller then adds. */
static bool admit(struct writer *writer, uint64_t type, struct cursor record)
{
	if (!writer->limit)
		writer->limit =
			census_add(&writer->census, &writer->selected->census, type, record);
	if (!writer->limit)
		name_process(writer, &writer->body);
	return !writer->limit;
}

struct writer *writer_create(const char *path, const struct arch *arch, uint64_t signature_mask,
			     bool share_modules, struct fc_error *err)
{
	struct writer *writer = g_new0(struct writer, 1);

	writer->share_modules = share_modules;
	writer->blob_numbers = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						     (GDestroyNotify)g_bytes_unref, NULL);
	writer->processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy);
	writer->selected = process_create(writer, 0);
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
	g_hash_table_unref(writer->processes);
	g_free(writer->limit);
	buffer_deinit(&writer->body.records);
	buffer_deinit(&writer->summary.records);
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

const char *writer_limit(const struct writer *writer)
{
	return writer->limit;
}

void writer_select(struct writer *writer, uint32_t process)
{
	writer->selected = g_hash_table_lookup(writer->processes, GUINT_TO_POINTER(process));
}

uint32_t writer_add_process(struct writer *writer, bool forked)
{
	const struct process *process =
		process_create(writer, forked ? writer->selected->census.mappings : 0);

	writer->out.needs_latest_version = true;
	writer->limit = writer->limit
				?: census_limit(g_hash_table_size(writer->processes),
						FCR_MAX_PROCESSES, "processes at once");
	if (forked && admit(writer, RECORD_FORK, (struct cursor){0})) {
		buffer_put_uleb(&writer->payload, process->number);
		put_payload(writer, &writer->body, RECORD_FORK);
	}
	return process->number;
}

void writer_end_process(struct writer *writer)
{
	if (admit(writer, RECORD_PROCESS_END, (struct cursor){0}))
		put_payload(writer, &writer->body, RECORD_PROCESS_END);
	g_hash_table_remove(writer->processes, GUINT_TO_POINTER(writer->selected->number));
	writer->selected = NULL;
}

static bool flush_if_full(struct writer *writer, struct fc_error *err)
{
	return writer->body.records.size < CHUNK_SIZE ||
	       container_out_chunk(&writer->out, &writer->body.records, err);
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
		record_put(&writer->body.records, RECORD_BLOB_DATA, bytes + done,
			   MIN(size - done, CHUNK_SIZE));
		if (!flush_if_full(writer, err))
			return false;
	}
	return true;
}

/* *NUMBER is 0 for no FILE. */
static bool add_file(struct writer *writer, GBytes *file, unsigned *number, struct fc_error *err)
{
	uint8_t hash[FCR_HASH_SIZE];
	gsize size;

	*number = 0;
	if (!file)
		return true;
	const char *bytes = g_bytes_get_data(file, &size);

	blob_hash(bytes, size, hash);
	g_autoptr(GBytes) key = g_bytes_new(hash, sizeof(hash));

	*number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->blob_numbers, key));
	if (*number)
		return true;
	*number = g_hash_table_size(writer->blob_numbers) + 1;
	writer->limit = writer->limit ?: census_limit(*number, FCR_MAX_BLOBS, "modules")
			?: census_limit(size, FCR_MAX_MODULE_BYTES, "bytes in one module");
	if (writer->limit)
		return true;
	g_hash_table_insert(writer->blob_numbers, g_bytes_ref(key), GUINT_TO_POINTER(*number));
	return store_blob(writer, hash, bytes, size, err);
}

/* *FILE stays NULL for no PATH. */
static bool load_file(const char *path, GBytes **file, struct fc_error *err)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GMappedFile) mapped =
		path && *path ? g_mapped_file_new(path, FALSE, &error) : NULL;

	if (mapped)
		*file = g_mapped_file_get_bytes(mapped);
	return !error ||
	       error_set(err, "cannot copy a module into the recording: %s", error->message);
}

bool writer_map(struct writer *writer, const struct written_mapping *mapping, struct fc_error *err)
{
	g_autoptr(GBytes) debug_file = NULL;
	unsigned number, debug_number;

	if (!admit(writer, RECORD_MAP, (struct cursor){0}))
		return true;
	if (!load_file(mapping->debug_path, &debug_file, err) ||
	    !add_file(writer, mapping->file, &number, err) ||
	    !add_file(writer, debug_file, &debug_number, err))
		return false;
	if (writer->limit)
		return true;
	buffer_put_uleb(&writer->payload, number);
	buffer_put_uleb(&writer->payload, debug_number);
	buffer_put_uleb(&writer->payload, mapping->start);
	buffer_put_uleb(&writer->payload, mapping->end);
	buffer_put_uleb(&writer->payload, mapping->offset);
	buffer_put_string(&writer->payload, mapping->name);
	if (mapping->unreadable)
		buffer_put_string(&writer->payload, mapping->unreadable);
	put_payload(writer, &writer->body, RECORD_MAP);
	return true;
}

static bool add_mapping(struct writer *writer, struct cursor record, struct fc_error *err)
{
	g_autoptr(GBytes) file = NULL;

	if (!load_file(cursor_string(&record), &file, err))
		return false;
	struct written_mapping mapping = {.file = file, .debug_path = cursor_string(&record)};

	mapping.start = cursor_uleb(&record);
	mapping.end = cursor_uleb(&record);
	mapping.offset = cursor_uleb(&record);
	mapping.name = cursor_string(&record);
	return writer_map(writer, &mapping, err);
}

static bool add_record(struct writer *writer, uint64_t type, struct cursor record,
		       struct fc_error *err)
{
	if (type == RECORD_MAP_FILE)
		return add_mapping(writer, record, err);
	if (type == RECORD_NEEDS_VERSION) {
		writer->out.needs_latest_version = true;
	} else if (type >= RECORD_TARGET && type < RECORD_OPTIONAL) {
		name_process(writer, &writer->summary);
		record_put(&writer->summary.records, type, record.at, record.left);
	} else if (admit(writer, type, record)) {
		writer->sample_count += type == RECORD_SAMPLE;
		record_put(&writer->body.records, type, record.at, record.left);
	}
	return flush_if_full(writer, err);
}

bool writer_feed(struct writer *writer, const uint8_t *bytes, size_t size, struct fc_error *err)
{
	struct buffer *pending = &writer->selected->input;

	buffer_put(pending, bytes, size);
	struct cursor input = cursor_over(pending->bytes, pending->size, false);
	size_t whole = 0;

	while (input.left) {
		uint64_t type;
		struct cursor record = record_take(&input, &type);

		if (!cursor_ok(&input))
			break;
		if (!add_record(writer, type, record, err))
			return false;
		whole = pending->size - input.left;
	}
	if (whole)
		buffer_consume(pending, whole);
	return true;
}

bool writer_finish(struct writer *writer, uint64_t instructions, struct fc_error *err)
{
	buffer_put_uleb(&writer->payload, writer->sample_count);
	buffer_put_uleb(&writer->payload, instructions);
	put_payload(writer, &writer->summary, RECORD_TOTALS);
	return container_out_chunk(&writer->out, &writer->body.records, err) &&
	       container_out_finish(&writer->out, &writer->summary.records, err);
}
