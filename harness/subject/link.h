/* The pipes to one running adapter: whole messages in and out, under a deadline. */
#pragma once

#include "harness/adapters/protocol.h"
#include "harness/base/child.h"

struct link {
	struct child child;
	int request_fd, reply_fd, log_fd;
	struct buffer out, in;
	size_t out_sent, in_taken;
	size_t backlog; /* requests not yet answered; only speed depends on it */
};

enum link_event {
	LINK_MESSAGE,
	LINK_WANTS_MORE, /* all of `out` has been sent */
	LINK_CLOSED,
	LINK_TIMEOUT,
	LINK_GARBAGE,
};

void link_init(struct link *link);
void link_deinit(struct link *link);

/*
 * An INTERACTIVE adapter, one under a debugger, keeps our terminal.
 * Others' output goes to a log.
 */
bool link_start(struct link *link, const char *const *argv, bool interactive, struct fc_error *err);

/* Closes the pipes, gives the adapter GRACE_MS to end (negative: for ever), and kills it. */
void link_stop(struct link *link, int grace_ms);

static inline bool link_is_open(const struct link *link)
{
	return link->reply_fd >= 0;
}

/*
 * Sends `out` until a message of TYPE has arrived; *PAYLOAD holds until the next call. DEADLINE is
 * on the monotonic clock, or 0 for none. ERR is set for LINK_GARBAGE.
 */
enum link_event link_exchange(struct link *link, enum message_type type, bool has_more,
			      gint64 deadline, struct cursor *payload, struct fc_error *err);

/* The end of what the adapter has printed, or "". The caller frees it. */
char *link_log_tail(const struct link *link);
void link_clear_log(struct link *link);
