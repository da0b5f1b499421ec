#include "generators/recorder/engines/channel.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* In a new pid namespace kill() cannot find the recorder, but the old /proc still does. */
static bool has_recorder(const struct channel *channel)
{
	char path[32];

	if (kill(channel->recorder, 0) == 0 || errno != ESRCH)
		return true;
	g_snprintf(path, sizeof(path), "/proc/%d/fd", channel->recorder);
	return access(path, F_OK) == 0;
}

/* False if nobody is left to wait for. */
static bool wait_a_little(struct channel *channel)
{
	if (!has_recorder(channel))
		channel->abandoned = true;
	if (!channel->abandoned)
		g_usleep(CHANNEL_POLL_MICROSECONDS);
	return !channel->abandoned;
}

void channel_write(void *context, const uint8_t *record, size_t size)
{
	struct channel *channel = context;
	uint64_t written = channel->written;

	while (size) {
		size_t offset = written % CHANNEL_RING_SIZE;
		size_t room = CHANNEL_RING_SIZE - (written - channel->consumed);
		size_t count = MIN(MIN(size, room), CHANNEL_RING_SIZE - offset);

		if (!count && !wait_a_little(channel))
			return;
		memcpy(channel->ring + offset, record, count);
		record += count;
		size -= count;
		written += count;
		atomic_store_explicit(&channel->written, written, memory_order_release);
	}
}

struct cursor channel_ask(void *context, const struct inquiry *inquiry, const void *data,
			  size_t size)
{
	struct channel *channel = context;

	if (size > CHANNEL_TALK_SIZE || channel->abandoned)
		return (struct cursor){.failed = true};
	channel->inquiry = *inquiry;
	channel->talk_size = size;
	if (size)
		memcpy(channel->talk, data, size);
	for (channel->is_asking = true; channel->is_asking;) {
		if (!wait_a_little(channel))
			return (struct cursor){.failed = true};
	}
	return cursor_over(channel->talk, channel->talk_size, false);
}

size_t channel_peek(struct channel *channel, const uint8_t **bytes)
{
	const uint64_t consumed = channel->consumed, waiting = channel->written - consumed;
	const size_t offset = consumed % CHANNEL_RING_SIZE;

	*bytes = channel->ring + offset;
	return MIN(waiting, CHANNEL_RING_SIZE - offset);
}
