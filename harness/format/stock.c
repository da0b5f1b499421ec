#include "harness/format/stock.h"

#include "harness/base/io.h"
#include "harness/format/blob.h"
#include "harness/format/summary.h"

enum {
	/* Unmapped modules that are kept, so that a reload shares the parsed file. */
	MOST_SPARE_MODULES = 32,
};

struct stock {
	const char *recording_path;
	const struct arch *arch;
	bool resting;
	GPtrArray *blobs;
	GHashTable *modules; /* by blob numbers and name */
	guint sweep_at;	     /* the number of modules at which the unmapped ones are dropped */
};

struct stock *stock_create(const char *recording_path, const struct arch *arch)
{
	struct stock *stock = g_new(struct stock, 1);

	*stock = (struct stock){
		.recording_path = recording_path,
		.arch = arch,
		.blobs = g_ptr_array_new_with_free_func((GDestroyNotify)blob_destroy),
		.modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						 (GDestroyNotify)module_unref),
		.sweep_at = MOST_SPARE_MODULES,
	};
	return stock;
}

void stock_destroy(struct stock *stock)
{
	if (!stock)
		return;
	g_ptr_array_unref(stock->blobs);
	g_hash_table_unref(stock->modules);
	g_free(stock);
}

void stock_rest_modules(struct stock *stock)
{
	stock->resting = true;
}

bool stock_read_blob(struct stock *stock, struct cursor *c, struct fc_error *err)
{
	const uint8_t *hash = cursor_bytes(c, FCR_HASH_SIZE);
	uint64_t size = cursor_uleb(c), place = cursor_uleb(c);

	if (!cursor_ok(c) || place > BLOB_SHARED)
		return record_malformed(RECORD_BLOB, err);
	if (!record_within(size, FCR_MAX_MODULE_BYTES, "bytes in one module", err) ||
	    !record_within(stock->blobs->len + 1, FCR_MAX_BLOBS, "modules", err))
		return false;
	struct blob *blob = blob_create(size, err);

	if (!blob)
		return false;
	g_ptr_array_add(stock->blobs, blob);
	return place == BLOB_INSIDE || blob_load_shared(blob, stock->recording_path, hash, err);
}

bool stock_read_blob_data(struct stock *stock, struct cursor *c, struct fc_error *err)
{
	if (!stock->blobs->len)
		return record_malformed(RECORD_BLOB_DATA, err);
	return blob_append(stock->blobs->pdata[stock->blobs->len - 1], c->at, c->left, err);
}

/* A whole blob, or NULL for number 0. */
static struct blob *read_blob_number(const struct stock *stock, struct cursor *c)
{
	uint64_t number = cursor_uleb(c);
	struct blob *blob = number - 1 < stock->blobs->len ? stock->blobs->pdata[number - 1] : NULL;

	if (number && (!blob || blob->missing))
		cursor_fail(c);
	return blob;
}

static gboolean is_spare(UNUSED void *key, void *module, void *mapped)
{
	return !g_hash_table_contains(mapped, module);
}

static void sweep(struct stock *stock, const struct space *space)
{
	g_autoptr(GHashTable) mapped = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < space->count; i++)
		g_hash_table_add(mapped, space->mappings[i].module);
	g_hash_table_foreach_remove(stock->modules, is_spare, mapped);
	stock->sweep_at = g_hash_table_size(stock->modules) + MOST_SPARE_MODULES;
}

static struct module *module_of(struct stock *stock, const char *name, struct blob *file,
				struct blob *debug_file, struct fc_error *err)
{
	g_autofree char *key = g_strdup_printf("%p %p %s", (void *)file, (void *)debug_file, name);
	struct module *module = g_hash_table_lookup(stock->modules, key);

	if (module)
		return module;
	AUTO_CLOSE int fd = blob_take_descriptor(file, err);
	AUTO_CLOSE int debug_fd = debug_file ? blob_take_descriptor(debug_file, err) : -1;

	module = fd < 0 || (debug_file && debug_fd < 0) ? NULL
							: module_create(name, fd, debug_fd, err);
	if (module && stock->resting)
		module_wake(module);
	if (module)
		g_hash_table_insert(stock->modules, g_steal_pointer(&key), module);
	return module;
}

bool stock_read_map(struct stock *stock, struct cursor *c, const struct space *space,
		    struct mapping *mapping, struct fc_error *err)
{
	struct blob *file = read_blob_number(stock, c);
	struct blob *debug_file = read_blob_number(stock, c);

	*mapping = (struct mapping){.start = cursor_uleb(c)};
	mapping->end = cursor_uleb(c);
	mapping->offset = cursor_uleb(c);
	mapping->name = (char *)cursor_string(c);
	mapping->unreadable = c->left ? g_intern_string(cursor_string(c)) : NULL;
	if (!cursor_ok(c) || mapping->start >= mapping->end)
		return record_malformed(RECORD_MAP, err);
	if (!file)
		return true;
	if (!stock->resting && g_hash_table_size(stock->modules) >= stock->sweep_at)
		sweep(stock, space);
	mapping->module = module_of(stock, mapping->name, file, debug_file, err);
	if (!mapping->module)
		return false;
	const struct image *image = mapping->module->image;

	return (image->arch == stock->arch &&
		image_bias(image, mapping->start, mapping->end, mapping->offset, &mapping->bias)) ||
	       error_set(err, "module %s has no %s code where it is mapped; record it again",
			 mapping->name, stock->arch->name);
}
