#include "harness/unwind/file_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "harness/base/io.h"
#include "harness/unwind/lock.h"

enum {
	MAX_UNUSED_FILES = 32,
	/* File times step by a tick of the kernel, or on some file systems by up to two seconds. */
	FINE_TICK_NS = 20 * 1000 * 1000,
	COARSE_TICK_NS = 2000 * 1000 * 1000,
};

/* All zeroes for no file. A program can set a file's time of modification, but not of change. */
struct identity {
	uint64_t device, inode, size, modified, changed;
};

/* One inode as it was when it was read, or bytes that the caller gave. */
struct cached_file {
	struct file_cache *cache;
	struct unwind_file *file;
	struct origin origin;
	struct identity identities[2]; /* its own, and that of its debug file */
	size_t users;
	bool has_identity, has_build_id; /* whether it is in each tree */
};

struct file_cache {
	pthread_mutex_t lock;
	size_t users; /* the tracker, and each entry that is in use */
	bool destroyed;
	void *by_identity, *by_build_id;	      /* trees of tsearch() */
	struct cached_file *unused[MAX_UNUSED_FILES]; /* the oldest first */
	size_t unused_count;
};

struct source {
	int fds[2]; /* as `identities` */
	struct identity identities[2];
	bool is_settled; /* any later change will show in the identities */
};

static int compare_identities(const void *left, const void *right)
{
	const struct cached_file *a = left, *b = right;

	return memcmp(a->identities, b->identities, sizeof(a->identities));
}

/* Each of these three orders refines the one before, so all can search one tree. */
static int compare_build_ids(const void *left, const void *right)
{
	const struct cached_file *a = left, *b = right;

	return build_id_compare(&a->file->build_id, &b->file->build_id);
}

static int compare_files(const void *left, const void *right)
{
	const struct cached_file *a = left, *b = right;

	return compare_build_ids(a, b) ?: unwind_file_compare(a->file, b->file);
}

static int compare_entries(const void *a, const void *b)
{
	return compare_files(a, b) ?: ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static struct cached_file *find(void *const *tree, const struct cached_file *key,
				int (*compare)(const void *, const void *))
{
	struct cached_file **node = tfind(key, tree, compare);

	return node ? *node : NULL;
}

static void drop(struct cached_file *entry)
{
	if (entry->has_identity)
		tdelete(entry, &entry->cache->by_identity, compare_identities);
	if (entry->has_build_id)
		tdelete(entry, &entry->cache->by_build_id, compare_entries);
	origin_deinit(&entry->origin, &entry->file->contents);
	unwind_file_unref(entry->file);
	free(entry);
}

static struct cached_file *remove_unused(struct file_cache *cache, size_t index)
{
	struct cached_file *entry = cache->unused[index];

	for (cache->unused_count--; index < cache->unused_count; index++)
		cache->unused[index] = cache->unused[index + 1];
	return entry;
}

/* ENTRY may be NULL. The caller holds the lock. */
static struct cached_file *take(struct cached_file *entry)
{
	if (!entry || entry->users++)
		return entry;
	struct file_cache *cache = entry->cache;

	cache->users++;
	for (size_t i = 0; i < cache->unused_count; i++) {
		if (cache->unused[i] == entry)
			return remove_unused(cache, i);
	}
	return entry;
}

struct file_cache *file_cache_create(void)
{
	struct file_cache *cache = malloc(sizeof(*cache));

	if (cache)
		*cache = (struct file_cache){.lock = PTHREAD_MUTEX_INITIALIZER, .users = 1};
	return cache;
}

static void unlock_and_unref(struct file_cache *cache)
{
	const bool is_last = --cache->users == 0;

	pthread_mutex_unlock(&cache->lock);
	if (is_last) {
		pthread_mutex_destroy(&cache->lock);
		free(cache);
	}
}

void file_cache_destroy(struct file_cache *cache)
{
	if (!cache)
		return;
	pthread_mutex_lock(&cache->lock);
	cache->destroyed = true;
	while (cache->unused_count)
		drop(cache->unused[--cache->unused_count]);
	unlock_and_unref(cache);
}

void cached_file_release(struct cached_file *entry)
{
	if (!entry)
		return;
	struct file_cache *cache = entry->cache;

	pthread_mutex_lock(&cache->lock);
	if (--entry->users) {
		pthread_mutex_unlock(&cache->lock);
		return;
	}
	if (cache->destroyed || !(entry->has_identity || entry->has_build_id)) {
		drop(entry);
	} else {
		if (cache->unused_count == MAX_UNUSED_FILES)
			drop(remove_unused(cache, 0));
		cache->unused[cache->unused_count++] = entry;
	}
	unlock_and_unref(cache);
}

struct unwind_file *cached_file_parsed(const struct cached_file *entry)
{
	return entry->file;
}

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Processes map devices too, and merely opening one can have effects. */
static enum fc_status open_regular(struct source *source, int index, const char *path)
{
	struct timespec now;
	struct stat info;

	if (strncmp(path, "/dev/", strlen("/dev/")) == 0 && stat(path, &info) == 0 &&
	    !S_ISREG(info.st_mode))
		return FC_ERROR_FORMAT;
	clock_gettime(CLOCK_REALTIME, &now);
	source->fds[index] = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (source->fds[index] < 0 || fstat(source->fds[index], &info) != 0)
		return FC_ERROR_SYSTEM;
	source->identities[index] =
		(struct identity){info.st_dev, info.st_ino, info.st_size, nanoseconds(info.st_mtim),
				  nanoseconds(info.st_ctim)};
	/* A second change within one tick would leave the file's times as they are. */
	source->is_settled &=
		nanoseconds(now) >
		nanoseconds(info.st_ctim) + (info.st_ctim.tv_nsec ? FINE_TICK_NS : COARSE_TICK_NS);
	return S_ISREG(info.st_mode) ? FC_OK : FC_ERROR_FORMAT;
}

static enum fc_status source_open(struct source *source, const struct fc_mapping *mapping)
{
	*source = (struct source){.fds = {-1, -1}, .is_settled = mapping->path};
	const enum fc_status status =
		mapping->path ? open_regular(source, 0, mapping->path) : FC_OK;

	return status ?: mapping->debug_path ? open_regular(source, 1, mapping->debug_path) : FC_OK;
}

static void source_close(struct source *source)
{
	const int cause = errno;

	io_close(&source->fds[0]);
	io_close(&source->fds[1]);
	errno = cause;
}

/* What was read of such a file may be part old and part new. */
static bool was_written_meanwhile(const struct source *source)
{
	struct stat info;

	for (size_t i = 0; i < ARRAY_LEN(source->fds); i++) {
		if (source->fds[i] >= 0 &&
		    (fstat(source->fds[i], &info) != 0 ||
		     (uint64_t)info.st_size != source->identities[i].size ||
		     nanoseconds(info.st_mtim) != source->identities[i].modified))
			return true;
	}
	return false;
}

static enum fc_status parse(struct cached_file *entry, const struct source *source,
			    const struct fc_mapping *mapping)
{
	struct contents *contents = &entry->file->contents;
	const enum fc_status status =
		mapping->path ? contents_init_file(contents, &entry->origin, source->fds[0],
						   source->identities[0].size)
			      : contents_init_copy(contents, mapping->bytes, mapping->bytes_size);

	return status
		       ?: unwind_file_parse(entry->file, source->fds[0], source->fds[1])
		       ?: was_written_meanwhile(source) ? FC_ERROR_FORMAT
							: FC_OK;
}

/* An entry that cannot be put in a tree, for lack of memory, is merely not shared. */
static struct cached_file *keep(struct cached_file *entry, bool is_settled)
{
	struct file_cache *cache = entry->cache;
	HOLD(&cache->lock);

	if (entry->file->build_id.size) {
		const struct cached_file *twin = find(&cache->by_build_id, entry, compare_files);

		if (twin) {
			origin_move(&entry->origin, &entry->file->contents, &twin->file->contents);
			unwind_file_unref(entry->file);
			entry->file = unwind_file_ref(twin->file);
		}
		entry->has_build_id = tsearch(entry, &cache->by_build_id, compare_entries);
	}
	struct cached_file **node =
		is_settled ? tsearch(entry, &cache->by_identity, compare_identities) : NULL;

	entry->has_identity = node && *node == entry;
	return take(entry);
}

static struct cached_file *take_by_identity(const struct cached_file *key)
{
	HOLD(&key->cache->lock);

	return take(find(&key->cache->by_identity, key, compare_identities));
}

static enum fc_status load(struct file_cache *cache, const struct fc_mapping *mapping,
			   struct cached_file **found)
{
	__attribute__((cleanup(source_close))) struct source source;
	enum fc_status status = source_open(&source, mapping);
	const struct cached_file key = {.cache = cache,
					.identities = {source.identities[0], source.identities[1]}};

	*found = status == FC_OK && source.is_settled ? take_by_identity(&key) : NULL;
	if (status != FC_OK || *found)
		return status;
	struct cached_file *entry = malloc(sizeof(*entry));

	if (!entry)
		return FC_ERROR_MEMORY;
	*entry = key;
	entry->file = unwind_file_create();
	if (!entry->file) {
		free(entry);
		return FC_ERROR_MEMORY;
	}
	status = parse(entry, &source, mapping);
	if (status == FC_OK)
		*found = keep(entry, source.is_settled);
	else
		drop(entry);
	return status;
}

enum fc_status file_cache_get(struct file_cache *cache, const struct fc_mapping *mapping,
			      struct cached_file **found)
{
	enum fc_status status = load(cache, mapping, found);

	if (!mapping->build_id_size || status == FC_ERROR_MEMORY)
		return status;
	struct unwind_file wanted = {0};

	build_id_set(&wanted.build_id, mapping->build_id, mapping->build_id_size);
	if (status == FC_OK) {
		if (wanted.build_id.size &&
		    build_id_compare(&(*found)->file->build_id, &wanted.build_id) == 0)
			return FC_OK;
		cached_file_release(*found);
		status = FC_ERROR_FORMAT;
	}
	/* The path is gone or leads to a newer file, but another process may have the right one. */
	HOLD(&cache->lock);

	*found = take(find(&cache->by_build_id, &(struct cached_file){.file = &wanted},
			   compare_build_ids));
	return *found ? FC_OK : status;
}
