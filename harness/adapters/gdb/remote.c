#include "harness/adapters/gdb/remote.h"

#include <unistd.h>

#include "harness/adapters/mappings.h"
#include "harness/base/io.h"

static void put_memory(const struct remote *remote, const char *arguments, GString *reply)
{
	static const char digits[] = "0123456789abcdef";
	char *comma;
	const uint64_t address = g_ascii_strtoull(arguments, &comma, 16);
	const uint64_t size = *comma ? g_ascii_strtoull(comma + 1, NULL, 16) : 0;
	const uint64_t offset = address - remote->stack_address;
	const struct cursor memory =
		offset < remote->stack_size
			? cursor_over(remote->stack + offset, remote->stack_size - offset, false)
			: mappings_code_at(remote->pid, address);

	/* gdb reads the word before a trampoline too, which a live process has. */
	if (!memory.left && mappings_code_at(remote->pid, address + 4).left)
		g_string_append(reply, "00");
	else if (!memory.left)
		g_string_append(reply, "E01");
	for (size_t i = 0; i < MIN(size, memory.left); i++) {
		g_string_append_c(reply, digits[memory.at[i] >> 4]);
		g_string_append_c(reply, digits[memory.at[i] & 15]);
	}
}

/* An empty reply tells gdb that the packet is not supported. */
static void put_reply(const struct remote *remote, const char *packet, GString *reply)
{
	if (*packet == 'm')
		put_memory(remote, packet + 1, reply);
	else if (*packet == 'g')
		g_string_append(reply, remote->registers);
	else if (*packet == '?')
		g_string_append(reply, "S05");
	else if (strchr("HT", *packet) || g_str_equal(packet, "QStartNoAckMode"))
		g_string_append(reply, "OK");
	else if (g_str_has_prefix(packet, "qSupported"))
		g_string_append(reply, "PacketSize=4000;QStartNoAckMode+");
}

void remote_serve(struct remote *remote)
{
	char chunk[4096];
	const ssize_t got = read(remote->fd, chunk, sizeof(chunk));
	char *start, *end;

	g_string_append_len(remote->input, chunk, MAX(got, 0));
	while ((start = strchr(remote->input->str, '$')) && (end = strchr(start, '#')) && end[1] &&
	       end[2]) {
		/* gdb skips an acknowledgement that it no longer waits for. */
		g_autoptr(GString) reply = g_string_new("+$");
		uint8_t sum = 0;

		*end = '\0';
		put_reply(remote, start + 1, reply);
		for (size_t i = 2; i < reply->len; i++)
			sum += (uint8_t)reply->str[i];
		g_string_append_printf(reply, "#%02x", sum);
		io_write_all(remote->fd, reply->str, reply->len);
		g_string_erase(remote->input, 0, end + 3 - remote->input->str);
	}
}
