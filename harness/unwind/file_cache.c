#include "harness/unwind/file_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "harness/base/io.h"
#include "harness/unwind/lock.h"

enum {
	MAX_UNUSED_FILES = 32
};

/* All zeroes for no file. The inode's number cannot be reused while its file is mapped here. */
struct identity {
	uint64_t device, inode, size, seconds, nanoseconds;
};

struct file_cache_entry {
	struct file_cache_entry *next;
	struct unwind_file *file;
	struct identity identity, debug_identity;
	char path[];
};

struct source {
	int fd, debug_fd;
	struct identity identity, debug_identity;
};

void file_cache_init(struct file_cache *cache)
{
	*cache = (struct file_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
}

static void drop(struct file_cache_entry **link)
{
	struct file_cache_entry *entry = *link;

	*link = entry->next;
	unwind_file_unref(entry->file);
	free(entry);
}

void file_cache_deinit(struct file_cache *cache)
{
	while (cache->entries)
		drop(&cache->entries);
	pthread_mutex_destroy(&cache->lock);
}

void file_cache_sweep(struct file_cache *cache)
{
	HOLD(&cache->lock);
	size_t unused = 0;

	for (struct file_cache_entry **link = &cache->entries; *link;) {
		if (refcount_is_sole(&(*link)->file->references) && ++unused > MAX_UNUSED_FILES)
			drop(link);
		else
			link = &(*link)->next;
	}
}

static struct identity identity_of(const struct stat *info)
{
	return (struct identity){info->st_dev, info->st_ino, info->st_size, info->st_mtim.tv_sec,
				 info->st_mtim.tv_nsec};
}

static bool identity_equal(const struct identity *a, const struct identity *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* Processes map devices too, and merely opening one can have effects. */
static enum fc_status open_regular(const char *path, int *fd, struct identity *identity)
{
	struct stat info;

	if (strncmp(path, "/dev/", strlen("/dev/")) == 0 && stat(path, &info) == 0 &&
	    !S_ISREG(info.st_mode))
		return FC_ERROR_FORMAT;
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (*fd < 0 || fstat(*fd, &info) != 0)
		return FC_ERROR_SYSTEM;
	*identity = identity_of(&info);
	return S_ISREG(info.st_mode) ? FC_OK : FC_ERROR_FORMAT;
}

static enum fc_status source_open(struct source *source, const struct fc_mapping *mapping)
{
	enum fc_status status = FC_OK;

	if (mapping->path) {
		status = open_regular(mapping->path, &source->fd, &source->identity);
	} else {
		source->fd = memfd_create("framecheck", MFD_CLOEXEC);
		if (source->fd < 0 ||
		    !io_write_all(source->fd, mapping->bytes, mapping->bytes_size))
			status = FC_ERROR_SYSTEM;
	}
	if (status != FC_OK || !mapping->debug_path)
		return status;
	return open_regular(mapping->debug_path, &source->debug_fd, &source->debug_identity);
}

static void source_close(struct source *source)
{
	const int cause = errno;

	io_close(&source->fd);
	io_close(&source->debug_fd);
	errno = cause;
}

static struct unwind_file *take(struct file_cache *cache, struct file_cache_entry **link)
{
	struct file_cache_entry *entry = *link;

	*link = entry->next;
	entry->next = cache->entries;
	cache->entries = entry;
	return unwind_file_ref(entry->file);
}

static struct unwind_file *find_by_inode(struct file_cache *cache, const struct source *source)
{
	HOLD(&cache->lock);

	for (struct file_cache_entry **link = &cache->entries; *link && source->identity.inode;) {
		const struct file_cache_entry *entry = *link;

		if (identity_equal(&entry->identity, &source->identity) &&
		    identity_equal(&entry->debug_identity, &source->debug_identity))
			return take(cache, link);
		link = &(*link)->next;
	}
	return NULL;
}

static bool has_build_id(const struct unwind_file *file, const void *id, size_t size)
{
	return size && file->build_id_size == size && memcmp(file->build_id, id, size) == 0;
}

/*
 * If a file was overwritten in place, its bytes in our memory have changed too, or are gone. Where
 * its path no longer tells, only a process that still runs it vouches for it.
 */
static bool is_intact(const struct file_cache_entry *entry)
{
	struct stat info;

	if (stat(entry->path, &info) != 0 || info.st_dev != entry->identity.device ||
	    info.st_ino != entry->identity.inode)
		return !*entry->path || !refcount_is_sole(&entry->file->references);
	const struct identity now = identity_of(&info);

	return identity_equal(&now, &entry->identity);
}

static bool is_same_section(const struct cfi_section *a, const struct cfi_section *b)
{
	return a->size == b->size && (!a->size || memcmp(a->bytes, b->bytes, a->size) == 0);
}

/* A build id survives stripping and patching, and a linker may be told which one to write. */
static bool has_same_cfi(const struct image *a, const struct image *b)
{
	bool same = a->arch == b->arch && is_same_section(&a->eh_frame_hdr, &b->eh_frame_hdr);

	for (int kind = 0; same && kind < TABLE_KINDS; kind++)
		same = is_same_section(&a->tables[kind], &b->tables[kind]);
	return same;
}

/* LIKE may be NULL. The caller holds the lock. */
static struct unwind_file *find_by_build_id(struct file_cache *cache, const void *id, size_t size,
					    const struct image *like)
{
	for (struct file_cache_entry **link = &cache->entries; *link; link = &(*link)->next) {
		const struct unwind_file *file = (*link)->file;

		if (has_build_id(file, id, size) && is_intact(*link) &&
		    (!like || has_same_cfi(file->image, like)))
			return take(cache, link);
	}
	return NULL;
}

/* Takes over PARSED, and returns a reference to it or to its twin; NULL without memory. */
static struct unwind_file *keep(struct file_cache *cache, struct unwind_file *parsed,
				const struct source *source, const char *path)
{
	HOLD(&cache->lock);
	struct unwind_file *twin =
		find_by_build_id(cache, parsed->build_id, parsed->build_id_size, parsed->image);
	const size_t path_size = strlen(path) + 1;
	struct file_cache_entry *entry = twin ? NULL : malloc(sizeof(*entry) + path_size);

	if (!entry) {
		unwind_file_unref(parsed);
		return twin;
	}
	*entry = (struct file_cache_entry){cache->entries, parsed, source->identity,
					   source->debug_identity};
	memcpy(entry->path, path, path_size);
	cache->entries = entry;
	return unwind_file_ref(parsed);
}

static enum fc_status load(struct file_cache *cache, const struct fc_mapping *mapping,
			   struct unwind_file **file)
{
	__attribute__((cleanup(source_close))) struct source source = {-1, -1};
	enum fc_status status = source_open(&source, mapping);
	struct unwind_file *parsed;

	if (status != FC_OK)
		return status;
	*file = find_by_inode(cache, &source);
	if (*file)
		return FC_OK;
	status = unwind_file_create(source.fd, source.debug_fd, &parsed);
	if (status != FC_OK)
		return status;
	*file = keep(cache, parsed, &source, mapping->path ?: "");
	file_cache_sweep(cache);
	return *file ? FC_OK : FC_ERROR_MEMORY;
}

enum fc_status file_cache_get(struct file_cache *cache, const struct fc_mapping *mapping,
			      struct unwind_file **file)
{
	enum fc_status status = load(cache, mapping, file);

	if (!mapping->build_id_size || status == FC_ERROR_MEMORY)
		return status;
	if (status == FC_OK) {
		if (has_build_id(*file, mapping->build_id, mapping->build_id_size))
			return FC_OK;
		unwind_file_unref(*file);
		status = FC_ERROR_FORMAT;
	}
	/* The path is gone or leads to a newer file, but another process may have the right one. */
	HOLD(&cache->lock);

	*file = find_by_build_id(cache, mapping->build_id, mapping->build_id_size, NULL);
	return *file ? FC_OK : status;
}
