/* The parent's side of the plugin engine: it starts QEMU and drains the channel into the writer. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "generators/recorder/engines/channel.h"
#include "generators/recorder/engines/engine.h"
#include "harness/base/home.h"
#include "harness/base/io.h"

static void enforce_deadline(struct engine_run *run, struct channel *channel)
{
	const gint64 late = g_get_monotonic_time() - run->deadline;

	/* However short the time, the recording gets its first sample. */
	if (!run->deadline || late < 0 || !writer_sample_count(run->writer) || !run->qemu.pid)
		return;
	if (!atomic_exchange(&channel->counts.out_of_time, true))
		run->deadline += late;
	else if (late > ENGINE_GRACE_MICROSECONDS)
		child_kill(&run->qemu);
}

static bool drain(struct engine_run *run, struct channel *channel, struct fc_error *err)
{
	for (bool ended = false;;) {
		const uint8_t *bytes;
		size_t size = channel_peek(channel, &bytes);

		if (size) {
			if (!writer_feed(run->writer, bytes, size, err))
				return false;
			channel->consumed += size;
		} else if (ended) {
			return true;
		} else {
			ended = child_wait(&run->qemu, 0);
		}
		enforce_deadline(run, channel);
		/* Small reads would fight the plugin for the same cache lines. */
		if (!ended && size < CHANNEL_RING_SIZE / 16)
			g_usleep(CHANNEL_POLL_MICROSECONDS);
	}
}

enum engine_outcome plugin_engine_run(struct engine_run *run, struct fc_error *err)
{
	const struct launch *launch = run->launch;
	g_autofree char *plugin = home_path("framecheck-plugin.so");
	AUTO_CLOSE int fd = memfd_create("framecheck-channel", MFD_CLOEXEC);
	AUTO(channel)
	channel = fd >= 0 && ftruncate(fd, sizeof(*channel)) == 0 ? channel_map(fd) : NULL;

	if (!channel) {
		error_format(err, "cannot share memory with the plugin: %s", g_strerror(errno));
		return ENGINE_UNAVAILABLE;
	}
	if (access(plugin, R_OK) != 0) {
		error_format(err, "the plugin %s is missing", plugin);
		return ENGINE_UNAVAILABLE;
	}
	g_strlcpy(channel->arch, launch->machine->arch->name, sizeof(channel->arch));
	channel->settings = launch->options->settings;

	g_autoptr(GString) option = g_string_new(plugin);
	struct child_options child_options = {0};

	g_string_replace(option, ",", ",,", 0);
	g_string_prepend(option, "file=");
	child_pass_fd(&child_options, fd, CHANNEL_FD);
	if (!launch_start(launch, (const char *[]){"-plugin", option->str, NULL}, &child_options,
			  &run->qemu, err) ||
	    !drain(run, channel, err))
		return ENGINE_FAILED;
	if (channel->state == PLUGIN_NOT_LOADED || channel->state == PLUGIN_REFUSED) {
		error_format(err, "%s cannot run the plugin: %s", launch->qemu,
			     channel->state == PLUGIN_REFUSED ? channel->refusal
							      : "it did not load it");
		return ENGINE_UNAVAILABLE;
	}
	memcpy(run->counts, &channel->counts, sizeof(*run->counts));
	return ENGINE_DONE;
}
