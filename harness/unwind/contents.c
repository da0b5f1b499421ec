#include "harness/unwind/contents.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "harness/base/io.h"
#include "harness/unwind/lock.h"

enum {
	/* A process may have only some 65,000 mappings, and a JIT may make more files than that. */
	LARGEST_WHOLE = 32 * 1024,
	BLOCK = 4096, /* any pipe holds as much */
};

static enum fc_status allocate(struct contents *contents, size_t size)
{
	*contents = (struct contents){malloc(size ?: 1), size};
	return contents->bytes ? FC_OK : FC_ERROR_MEMORY;
}

enum fc_status contents_init_copy(struct contents *contents, const void *bytes, size_t size)
{
	const enum fc_status status = allocate(contents, size);

	if (status == FC_OK)
		memcpy(contents->bytes, bytes, size);
	return status;
}

static enum fc_status read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	const ssize_t count = TEMP_FAILURE_RETRY(pread(fd, bytes, size, (off_t)offset));

	return count < 0 ? FC_ERROR_SYSTEM : (size_t)count < size ? FC_ERROR_FORMAT : FC_OK;
}

static void attach(struct origin *origin, struct partial_contents *partial)
{
	HOLD(&partial->lock);

	insque(origin, &partial->origins);
}

static void detach(struct origin *origin, struct partial_contents *partial)
{
	HOLD(&partial->lock);

	remque(origin);
}

/* The copy is as large as the file, but only the blocks that are fetched take up memory. */
static enum fc_status init_partial(struct contents *contents, struct origin *origin, int fd,
				   size_t size)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
	struct partial_contents *partial =
		calloc(1, sizeof(*partial) + (size / BLOCK + 1) * sizeof(*partial->fetched));
	void *copy = partial ? mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0) : MAP_FAILED;

	if (copy == MAP_FAILED) {
		free(partial);
		return FC_ERROR_MEMORY;
	}
	pthread_mutex_init(&partial->lock, NULL);
	*contents = (struct contents){copy, size, partial};
	const void *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	struct fingerprint *print = &partial->fingerprint;

	if (mapped == MAP_FAILED)
		return errno == ENOMEM ? FC_ERROR_MEMORY : FC_ERROR_SYSTEM;
	*origin = (struct origin){.mapped = mapped, .size = size};
	attach(origin, partial);
	return read_at(fd, print->head, sizeof(print->head), 0)
		       ?: read_at(fd, print->tail, sizeof(print->tail), size - sizeof(print->tail));
}

enum fc_status contents_init_file(struct contents *contents, struct origin *origin, int fd,
				  uint64_t size)
{
	*contents = (struct contents){0};
	*origin = (struct origin){0};
	if (size > SIZE_MAX / 2)
		return FC_ERROR_FORMAT;
	if (size > LARGEST_WHOLE)
		return init_partial(contents, origin, fd, size);
	return allocate(contents, size) ?: read_at(fd, contents->bytes, size, 0);
}

void contents_deinit(struct contents *contents)
{
	if (!contents->partial) {
		free(contents->bytes);
		return;
	}
	munmap(contents->bytes, contents->size);
	pthread_mutex_destroy(&contents->partial->lock);
	free(contents->partial);
}

void origin_move(struct origin *origin, struct contents *from, struct contents *to)
{
	if (!origin->mapped)
		return;
	detach(origin, from->partial);
	attach(origin, to->partial);
}

void origin_deinit(struct origin *origin, struct contents *contents)
{
	if (!origin->mapped)
		return;
	detach(origin, contents->partial);
	munmap((void *)origin->mapped, origin->size);
}

int contents_compare(const struct contents *a, const struct contents *b)
{
	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	if (a->partial && b->partial)
		return memcmp(&a->partial->fingerprint, &b->partial->fingerprint,
			      sizeof(struct fingerprint));
	return !b->partial - !a->partial ?: memcmp(a->bytes, b->bytes, a->size);
}

/* Where a load would raise SIGBUS, a system call fails. Emulators and sandboxes lack the first. */
static bool copy_safely(void *to, const void *from, size_t size)
{
	const struct iovec local = {to, size}, remote = {(void *)from, size};
	const ssize_t count = process_vm_readv(gettid(), &local, 1, &remote, 1, 0);
	int ends[2];

	if (count >= 0 || errno == EFAULT || pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
		return count == (ssize_t)size;
	const bool copied =
		write(ends[1], from, size) == (ssize_t)size && io_read_all(ends[0], to, size);

	io_close(&ends[0]);
	io_close(&ends[1]);
	return copied;
}

static bool is_intact(const struct origin *origin, const struct fingerprint *expected)
{
	struct fingerprint now;

	return copy_safely(now.head, origin->mapped, sizeof(now.head)) &&
	       copy_safely(now.tail, origin->mapped + origin->size - sizeof(now.tail),
			   sizeof(now.tail)) &&
	       memcmp(&now, expected, sizeof(now)) == 0;
}

static bool fetch_block(struct contents *contents, size_t block)
{
	struct partial_contents *partial = contents->partial;
	const size_t at = block * BLOCK, left = contents->size - at;
	HOLD(&partial->lock);
	bool fetched = atomic_load_explicit(&partial->fetched[block], memory_order_relaxed);

	for (const struct origin *from = partial->origins.next; from && !fetched; from = from->next)
		fetched = copy_safely(contents->bytes + at, from->mapped + at,
				      left < BLOCK ? left : BLOCK) &&
			  is_intact(from, &partial->fingerprint);
	atomic_store_explicit(&partial->fetched[block], fetched, memory_order_release);
	return fetched;
}

bool contents_fetch(void *context, uint64_t offset, size_t size)
{
	struct contents *contents = context;

	for (size_t block = offset / BLOCK; block * BLOCK < offset + size; block++) {
		if (!atomic_load_explicit(&contents->partial->fetched[block],
					  memory_order_acquire) &&
		    !fetch_block(contents, block))
			return false;
	}
	return true;
}
