#include "generators/recorder/engines/stub.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "harness/base/interrupt.h"
#include "harness/base/io.h"

enum {
	MOST_BYTES_A_REQUEST = 2000
};

bool stub_init(struct stub *stub, struct fc_error *err)
{
	g_autoptr(GError) error = NULL;

	*stub = (struct stub){.fd = -1,
			      .reply = g_string_new(NULL),
			      .folder = g_dir_make_tmp("framecheck-XXXXXX", &error)};
	if (!stub->folder)
		return error_set(err, "%s; set TMPDIR to a folder you can write", error->message);
	stub->socket_path = g_build_filename(stub->folder, "stub", NULL);
	interrupt_watch_path(stub->folder);
	interrupt_watch_path(stub->socket_path);
	return strlen(stub->socket_path) < sizeof((struct sockaddr_un){0}.sun_path) ||
	       error_set(err, "%s is too long for a socket; set TMPDIR to a shorter path",
			 stub->socket_path);
}

void stub_deinit(struct stub *stub)
{
	io_close(&stub->fd);
	if (stub->folder) {
		unlink(stub->socket_path);
		rmdir(stub->folder);
		interrupt_forget_path(stub->socket_path);
		interrupt_forget_path(stub->folder);
	}
	g_free(stub->socket_path);
	g_free(stub->folder);
	g_string_free(stub->reply, TRUE);
	buffer_deinit(&stub->input);
}

bool stub_connect(struct stub *stub, struct child *qemu, struct fc_error *err)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	g_strlcpy(address.sun_path, stub->socket_path, sizeof(address.sun_path));
	stub->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (stub->fd < 0)
		return error_set(err, "cannot make a socket: %s", g_strerror(errno));
	while (connect(stub->fd, (struct sockaddr *)&address, sizeof(address)) != 0) {
		if (child_wait(qemu, 2)) {
			g_autofree char *ending = child_describe_status(qemu->status);

			return error_set(
				err, "QEMU %s before the program started; see its message above",
				ending);
		}
	}
	return true;
}

static bool answers_in_time(const struct stub *stub)
{
	while (stub->give_up_at && poll(&(struct pollfd){stub->fd, POLLIN, 0}, 1, 50) <= 0) {
		if (g_get_monotonic_time() > stub->give_up_at)
			return false;
	}
	return true;
}

/*
 * A packet is $DATA#CC. Acknowledgements before it are skipped, and the
 * socket needs no checksum.
 */
static bool receive(struct stub *stub)
{
	struct buffer *input = &stub->input;

	for (;;) {
		const uint8_t *start = input->size ? memchr(input->bytes, '$', input->size) : NULL;
		const uint8_t *limit = start ? input->bytes + input->size : NULL;
		const uint8_t *end = start ? memchr(start, '#', (size_t)(limit - start)) : NULL;

		if (end && limit - end >= 3) {
			g_string_append_len(stub->reply, (const char *)start + 1, end - start - 1);
			buffer_consume(input, (size_t)(end + 3 - input->bytes));
			return true;
		}
		if (!answers_in_time(stub))
			return false;
		buffer_reserve(input, 8192);
		ssize_t count = read(stub->fd, input->bytes + input->size, 8192);

		if (count > 0)
			input->size += (size_t)count;
		else if (count == 0 || errno != EINTR)
			return false;
	}
}

const char *stub_request(struct stub *stub, const char *format, ...)
{
	/* QEMU ignores a stray '+', so the last reply's acknowledgement can travel with this
	 * request. */
	g_autoptr(GString) packet = g_string_new("+$");
	uint8_t checksum = 0;
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(packet, format, args);
	va_end(args);
	for (size_t i = 2; i < packet->len; i++)
		checksum += (uint8_t)packet->str[i];
	g_string_append_printf(packet, "#%02x", checksum);
	g_string_truncate(stub->reply, 0);
	stub->closed =
		stub->closed || !io_write_all(stub->fd, packet->str, packet->len) || !receive(stub);
	return stub->reply->str;
}

bool stub_reply_bytes(const struct stub *stub, struct buffer *bytes)
{
	const GString *reply = stub->reply;

	/* An error is "E" and two digits, so its length is odd. */
	if (!reply->len || reply->len % 2)
		return false;
	for (size_t i = 0; i < reply->len; i += 2) {
		int high = g_ascii_xdigit_value(reply->str[i]),
		    low = g_ascii_xdigit_value(reply->str[i + 1]);

		if (high < 0 || low < 0)
			return false;
		buffer_put_uint(bytes, 1, (uint64_t)high << 4 | (uint64_t)low);
	}
	return true;
}

bool stub_read_memory(struct stub *stub, uint64_t address, size_t size, struct buffer *bytes)
{
	for (size_t done = 0; done < size; done += MOST_BYTES_A_REQUEST) {
		size_t count = MIN(size - done, MOST_BYTES_A_REQUEST);

		stub_request(stub, "m%" PRIx64 ",%zx", address + done, count);
		if (stub->reply->len != 2 * count || !stub_reply_bytes(stub, bytes))
			return false;
	}
	return true;
}

bool stub_read_object(struct stub *stub, const char *object, const char *annex,
		      struct buffer *bytes)
{
	for (const size_t start = bytes->size;;) {
		const char *reply = stub_request(stub, "qXfer:%s:read:%s:%zx,%x", object, annex,
						 bytes->size - start, MOST_BYTES_A_REQUEST);

		if (*reply != 'm' && *reply != 'l')
			return false;
		for (size_t i = 1; i < stub->reply->len; i++)
			buffer_put_uint(bytes, 1,
					(uint8_t)(reply[i] == '}' ? reply[++i] ^ 0x20 : reply[i]));
		if (*reply == 'l')
			return true;
	}
}
