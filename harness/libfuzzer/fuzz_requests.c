/*
 * The adapter kit. The input is the stream of requests; whatever the kit
 * writes must be readable.
 */
#include <unistd.h>

#include "harness/adapters/kit.h"
#include "harness/libfuzzer/target.h"
#include "harness/subject/answer.h"

static void describe(struct kit_reply *reply)
{
	kit_declare(reply, "name", "echo");
}

static void on_map(const struct map_message *map)
{
	target_touch(map->name, strlen(map->name));
	target_touch(map->path, strlen(map->path));
	target_touch(map->debug_path, strlen(map->debug_path));
}

static void on_unmap(UNUSED uint32_t pid, UNUSED uint64_t start, UNUSED uint64_t end)
{
}

static void on_exit_message(UNUSED uint32_t pid)
{
}

/* Makes a frame of each register. */
static void unwind(const struct sample_message *sample, struct kit_reply *reply)
{
	bool more = true;

	target_touch(sample->regs, sample->n_regs * sizeof(*sample->regs));
	target_touch(sample->regs_mapping, sample->n_regs_mapping * sizeof(*sample->regs_mapping));
	target_touch(sample->stack, sample->stack_size);
	for (size_t i = 0; more && i < MIN(sample->n_regs, sample->n_regs_mapping); i++) {
		more = kit_frame(reply, sample->regs[i], METHOD_GUESS);
		kit_register(reply, sample->regs_mapping[i], sample->regs[i]);
	}
	kit_stop(reply, more ? STOP_END_OF_STACK : STOP_FRAME_LIMIT, sample->arch);
}

static void move_descriptor(int from, int to)
{
	REQUIRE(dup2(from, to) == to && (from == to || close(from) == 0));
}

/* Takes the protocol's descriptors before libFuzzer can. */
int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	move_descriptor(target_file("", 0), PROTOCOL_REQUEST_FD);
	move_descriptor(target_file("", 0), PROTOCOL_REPLY_FD);
	return 0;
}

static void read_replies(void)
{
	const off_t size = lseek(PROTOCOL_REPLY_FD, 0, SEEK_END);
	g_autofree uint8_t *bytes = g_malloc((size_t)size + 1);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct answer_frame));
	struct answer answer;
	struct fc_error err;

	REQUIRE(pread(PROTOCOL_REPLY_FD, bytes, (size_t)size, 0) == size);
	for (struct cursor c = cursor_over(bytes, (size_t)size, false); c.left;) {
		const uint32_t type = cursor_u32(&c);
		const struct cursor payload = cursor_take(&c, cursor_u32(&c));
		struct cursor id = payload;

		REQUIRE(cursor_ok(&c));
		REQUIRE(type == MESSAGE_DESCRIPTION ||
			answer_read(&answer, payload, cursor_u32(&id), UINT32_MAX, frames, &err));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct kit_adapter echo = {.describe = describe,
						.map = on_map,
						.unmap = on_unmap,
						.exit = on_exit_message,
						.unwind = unwind};

	move_descriptor(target_file(data, size), PROTOCOL_REQUEST_FD);
	move_descriptor(target_file("", 0), PROTOCOL_REPLY_FD);
	kit_serve(&echo);
	read_replies();
	return 0;
}
