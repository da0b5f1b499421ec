#include "harness/format/blob.h"

#include <errno.h>
#include <zstd.h>

#include "harness/base/io.h"
#include "harness/base/outfile.h"
#include "harness/modules/module.h"

void blob_hash(const void *bytes, size_t size, uint8_t hash[FCR_HASH_SIZE])
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	gsize hash_size = FCR_HASH_SIZE;

	g_checksum_update(checksum, bytes, (gssize)size);
	g_checksum_get_digest(checksum, hash, &hash_size);
}

static bool has_hash(const void *bytes, size_t size, const uint8_t *hash)
{
	uint8_t own[FCR_HASH_SIZE];

	blob_hash(bytes, size, own);
	return memcmp(own, hash, FCR_HASH_SIZE) == 0;
}

static char *shared_path(const char *recording_path, const uint8_t *hash)
{
	g_autofree char *folder = g_path_get_dirname(recording_path);
	GString *path = g_string_new(folder);

	g_string_append(path, "/modules/");
	for (size_t i = 0; i < FCR_HASH_SIZE; i++)
		g_string_append_printf(path, "%02x", hash[i]);
	return g_string_free(g_string_append(path, ".zst"), FALSE);
}

bool blob_share(const char *recording_path, const uint8_t *hash, const void *bytes, size_t size,
		struct fc_error *err)
{
	g_autofree char *path = shared_path(recording_path, hash);
	g_autofree char *folder = g_path_get_dirname(path);

	if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return true;
	if (g_mkdir_with_parents(folder, 0777) != 0)
		return error_set(err, "cannot create %s: %s", folder, g_strerror(errno));
	size_t bound = ZSTD_compressBound(size);
	g_autofree void *packed = g_malloc(bound);
	size_t packed_size = ZSTD_compress(packed, bound, bytes, size, ZSTD_CLEVEL_DEFAULT);

	if (ZSTD_isError(packed_size))
		return error_set(err, "cannot compress: %s", ZSTD_getErrorName(packed_size));
	return outfile_save(path, packed, packed_size, err);
}

struct blob *blob_create(uint64_t size, struct fc_error *err)
{
	const int fd = module_file_create(NULL, 0, err);

	if (fd < 0)
		return NULL;
	struct blob *blob = g_new(struct blob, 1);

	*blob = (struct blob){.fd = fd, .missing = size};
	return blob;
}

void blob_destroy(struct blob *blob)
{
	if (!blob)
		return;
	io_close(&blob->fd);
	g_clear_pointer(&blob->file, g_mapped_file_unref);
	g_free(blob);
}

bool blob_append(struct blob *blob, const void *bytes, size_t size, struct fc_error *err)
{
	if (size == 0)
		return true;
	if (size > blob->missing)
		return error_set(err, "a module is longer than it should be");
	if (!io_write_all(blob->fd, bytes, size))
		return error_set(err, "cannot hold a module: %s", g_strerror(errno));
	blob->missing -= size;
	return true;
}

bool blob_load_shared(struct blob *blob, const char *recording_path, const uint8_t *hash,
		      struct fc_error *err)
{
	g_autofree char *path = shared_path(recording_path, hash);
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);

	if (!file)
		return error_set(
			err,
			"cannot read its shared module %s; copy the modules folder along with it",
			path);
	const char *packed = g_mapped_file_get_contents(file);
	size_t packed_size = g_mapped_file_get_length(file);
	size_t size = blob->missing;
	g_autofree void *bytes =
		ZSTD_getFrameContentSize(packed, packed_size) == size ? g_try_malloc(size) : NULL;

	if (!bytes || ZSTD_decompress(bytes, size, packed, packed_size) != size ||
	    !has_hash(bytes, size, hash) || !blob_append(blob, bytes, size, err))
		return error_set(
			err, "its shared module %s is damaged; delete that and record again", path);
	return true;
}

int blob_take_descriptor(struct blob *blob, struct fc_error *err)
{
	g_autoptr(GError) error = NULL;
	const int fd = blob->fd;

	if (blob->file)
		return module_file_create(g_mapped_file_get_contents(blob->file),
					  g_mapped_file_get_length(blob->file), err);
	blob->file = g_mapped_file_new_from_fd(fd, FALSE, &error);
	if (!blob->file) {
		error_format(err, "cannot hold a module: %s", error->message);
		return -1;
	}
	blob->fd = -1;
	return fd;
}
