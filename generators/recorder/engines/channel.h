/*
 * Shared memory between `record` and the plugin: settings go in; records and counts come out.
 * Unlike a pipe, the guest cannot close it, and what was written survives the guest's death or
 * exec. Each process that is followed has its own.
 */
#pragma once

#include "generators/recorder/truth/tracer.h"

enum {
	CHANNEL_FD = 3, /* in QEMU, until the plugin has mapped and closed it */
	CHANNEL_RING_SIZE = 1 << 22,
	CHANNEL_TALK_SIZE =
		1 << 25, /* for an inquiry's data or its answer; untouched, it is free */
	CHANNEL_POLL_MICROSECONDS = 200,
};

enum plugin_state {
	PLUGIN_NOT_LOADED,
	PLUGIN_LOADED,
	PLUGIN_REFUSED, /* before the guest ran; `refusal` says why */
	PLUGIN_RUNNING,
};

struct channel { // NOLINT(clang-analyzer-optin.performance.Padding): a cache line for each side
	char arch[32];
	struct tracer_settings settings;
	pid_t recorder;
	bool follows_tree;

	atomic_int state;
	char refusal[256];
	struct tracer_counts counts;
	char exec_path[128]; /* the start of what it last tried to exec */
	atomic_bool
		claimed; /* a child holds a shared flock() on this file for as long as it lives */
	atomic_uint child_crashes; /* a bit for each signal of which it has seen a child die */
	atomic_bool abandoned;	   /* nobody reads any more */

	atomic_bool is_asking; /* set by the plugin, and cleared with the answer */
	struct inquiry inquiry;
	size_t talk_size;

	_Alignas(64) _Atomic uint64_t written;
	_Alignas(64) _Atomic uint64_t consumed;
	_Alignas(64) uint8_t ring[CHANNEL_RING_SIZE];
	uint8_t talk[CHANNEL_TALK_SIZE];
};

/* NULL with errno set, or if FD is not of a channel's size. */
struct channel *channel_map(int fd);
void channel_unmap(struct channel *channel);
DEFINE_AUTO(channel, channel_unmap)

/* The plugin's record_sink, with a channel as context. It waits while the ring is full. */
void channel_write(void *context, const uint8_t *record, size_t size);

/* The plugin's inquiry_asker, with a channel as context. */
struct cursor channel_ask(void *context, const struct inquiry *inquiry, const void *data,
			  size_t size);

/* The next bytes to read, which stay until they are added to `consumed`. */
size_t channel_peek(struct channel *channel, const uint8_t **bytes);
