#include "generators/recorder/engines/channel.h"

#include <sys/mman.h>
#include <sys/stat.h>

struct channel *channel_map(int fd)
{
	struct stat status;

	if (fstat(fd, &status) != 0 || status.st_size != sizeof(struct channel))
		return NULL;
	void *memory =
		mmap(NULL, sizeof(struct channel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void channel_unmap(struct channel *channel)
{
	if (channel)
		munmap(channel, sizeof(*channel));
}

void channel_write(void *context, const uint8_t *record, size_t size)
{
	struct channel *channel = context;
	const bool names_a_file = record[0] == RECORD_MAP_FILE;
	uint64_t written = channel->written;

	while (size) {
		size_t offset = written % CHANNEL_RING_SIZE;
		size_t room = CHANNEL_RING_SIZE - (written - channel->consumed);
		size_t count = MIN(MIN(size, room), CHANNEL_RING_SIZE - offset);

		if (!count)
			g_usleep(CHANNEL_POLL_MICROSECONDS);
		memcpy(channel->ring + offset, record, count);
		record += count;
		size -= count;
		written += count;
		atomic_store_explicit(&channel->written, written, memory_order_release);
	}
	/* The guest must not delete or replace the file before it has been copied. */
	while (names_a_file && channel->consumed != written)
		g_usleep(CHANNEL_POLL_MICROSECONDS);
}

size_t channel_peek(struct channel *channel, const uint8_t **bytes)
{
	const uint64_t consumed = channel->consumed, waiting = channel->written - consumed;
	const size_t offset = consumed % CHANNEL_RING_SIZE;

	*bytes = channel->ring + offset;
	return MIN(waiting, CHANNEL_RING_SIZE - offset);
}
