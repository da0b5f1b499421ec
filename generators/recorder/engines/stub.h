/*
 * A client of QEMU's gdb stub, on a UNIX socket in a private folder. The first failure sticks and
 * later requests get an empty reply, so the engine tests `closed` once per step.
 */
#pragma once

#include "harness/base/buffer.h"
#include "harness/base/child.h"

struct stub {
	char *folder, *socket_path;
	int fd;
	bool closed;
	gint64 give_up_at; /* if not 0, a reply later than this closes the stub */
	GString *reply;
	struct buffer input;
};

/* Chooses the socket's path. After either outcome the caller calls stub_deinit(). */
bool stub_init(struct stub *stub, struct fc_error *err);
void stub_deinit(struct stub *stub);

/* Waits for QEMU to listen, or to end. */
bool stub_connect(struct stub *stub, struct child *qemu, struct fc_error *err);

/* The reply holds until the next request. */
const char *stub_request(struct stub *stub, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends the bytes of the latest reply, which is hexadecimal unless it is an error. */
bool stub_reply_bytes(const struct stub *stub, struct buffer *bytes);

/* Both append to BYTES. */
bool stub_read_memory(struct stub *stub, uint64_t address, size_t size, struct buffer *bytes);
bool stub_read_object(struct stub *stub, const char *object, const char *annex,
		      struct buffer *bytes);
