#include "harness/adapters/kit.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/adapters/stopwatch.h"
#include "harness/base/io.h"

struct kit_reply {
	struct buffer out;
	uint32_t frame_count, frame_limit;
	size_t register_count_at;
	enum stop_reason stop;
	const char *detail;
	bool wants_time, has_time;
	struct stopwatch watch;
	uint64_t nanoseconds;
};

/* Memory between two inaccessible pages. */
struct fenced {
	uint8_t *start;
	size_t size;
};

struct server {
	const struct kit_adapter *adapter;
	struct kit_reply reply;
	struct fenced regs, mapping, stack;
	struct buffer gathered; /* the payloads of unanswered samples, each after its size */
};

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static void fenced_deinit(struct fenced *area)
{
	if (area->start)
		munmap(area->start - page_size(), area->size + 2 * page_size());
}

/* SIZE bytes that end at the guard page. Never NULL, even when empty. */
static void *fenced_take(struct fenced *area, size_t size)
{
	if (!area->start || size > area->size) {
		const size_t page = page_size(), room = (size + size / 2 + page) / page * page;
		uint8_t *memory =
			mmap(NULL, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (memory == MAP_FAILED ||
		    mprotect(memory + page, room, PROT_READ | PROT_WRITE) != 0) {
			perror("adapter: cannot map a buffer");
			exit(2);
		}
		fenced_deinit(area);
		*area = (struct fenced){memory + page, room};
	}
	return area->start + area->size - size;
}

void kit_declare(struct kit_reply *reply, const char *key, const char *value)
{
	kit_declare_more(reply, "\n%s=%s", key, value);
}

void kit_declare_more(struct kit_reply *reply, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int length = vasprintf(&text, format, args);

	va_end(args);
	if (length < 0)
		abort();
	buffer_put(&reply->out, text, (size_t)length);
	free(text);
}

bool kit_frame(struct kit_reply *reply, uint64_t pc, enum frame_method method)
{
	buffer_put_uint(&reply->out, 8, pc);
	buffer_put_uint(&reply->out, 4, method);
	reply->register_count_at = reply->out.size;
	buffer_put_uint(&reply->out, 4, 0);
	return ++reply->frame_count < reply->frame_limit;
}

void kit_interrupted(struct kit_reply *reply)
{
	uint8_t *method = reply->out.bytes + reply->register_count_at - 4;

	store_uint(method, 4, false, load_uint(method, 4, false) | FRAME_WAS_INTERRUPTED);
}

void kit_register(struct kit_reply *reply, int dwarf, uint64_t value)
{
	uint8_t *entry = buffer_extend(&reply->out, 12);
	uint8_t *count = reply->out.bytes + reply->register_count_at;

	store_uint(entry, 4, false, (uint32_t)dwarf);
	store_uint(entry + 4, 8, false, value);
	store_uint(count, 4, false, load_uint(count, 4, false) + 1);
}

void kit_time_start(struct kit_reply *reply)
{
	if (reply->wants_time)
		reply->watch = stopwatch_start();
}

void kit_time_stop(struct kit_reply *reply)
{
	if (reply->wants_time)
		kit_time_add(reply, stopwatch_read(reply->watch));
}

void kit_time_add(struct kit_reply *reply, uint64_t nanoseconds)
{
	reply->has_time = true;
	reply->nanoseconds += nanoseconds;
}

void kit_stop(struct kit_reply *reply, enum stop_reason reason, const char *detail)
{
	reply->stop = reason;
	reply->detail = detail;
}

static void answer_hello(struct server *server)
{
	struct buffer *out = &server->reply.out;
	size_t start = message_begin(out, MESSAGE_DESCRIPTION);

	kit_declare_more(&server->reply, "protocol=%d", PROTOCOL_VERSION);
	server->adapter->describe(&server->reply);
	message_end(out, start);
}

static struct sample_message read_sample(struct server *server, struct cursor *c)
{
	struct sample_message sample = message_read_sample_head(c);

	if (!cursor_ok(c))
		return sample;
	uint64_t *regs = fenced_take(&server->regs, sample.n_regs * sizeof(*regs));
	int *mapping = fenced_take(&server->mapping, sample.n_regs_mapping * sizeof(*mapping));
	uint8_t *stack = fenced_take(&server->stack, sample.stack_size + sample.stack_misalignment);

	for (size_t i = 0; i < sample.n_regs; i++)
		regs[i] = cursor_u64(c);
	for (size_t i = 0; i < sample.n_regs_mapping; i++)
		mapping[i] = (int32_t)cursor_u32(c);
	sample.regs = regs;
	sample.regs_mapping = mapping;
	sample.stack = memcpy(stack, c->at, sample.stack_size);
	return sample;
}

static void answer_sample(struct server *server, struct cursor *c)
{
	const struct sample_message sample = read_sample(server, c);
	struct kit_reply *reply = &server->reply;

	if (!cursor_ok(c))
		return;
	*reply = (struct kit_reply){.out = reply->out,
				    .frame_limit = sample.frame_limit,
				    .wants_time = sample.flags & SAMPLE_WANTS_TIME};
	size_t start = message_begin(&reply->out, MESSAGE_FRAMES);

	buffer_put_uint(&reply->out, 4, sample.id);
	buffer_put_uint(&reply->out, 4, 0);
	kit_time_start(reply);
	server->adapter->unwind(&sample, reply);
	if (!reply->has_time)
		kit_time_stop(reply);
	store_uint(reply->out.bytes + start + 4, 4, false, reply->frame_count);
	buffer_put_uint(&reply->out, 4, reply->stop);
	buffer_put_string(&reply->out, reply->detail);
	if (reply->wants_time)
		buffer_put_uint(&reply->out, 8, reply->nanoseconds);
	message_end(&reply->out, start);
}

static void gather_sample(struct server *server, struct cursor *c)
{
	buffer_put_uint(&server->gathered, 4, c->left);
	buffer_put(&server->gathered, c->at, c->left);
	const struct sample_message sample = read_sample(server, c);

	if (cursor_ok(c))
		server->adapter->gather(&sample);
}

/* Each reply goes out at once, so a crash costs no other. */
static bool send_replies(struct server *server)
{
	struct buffer *out = &server->reply.out;
	const size_t size = out->size;

	out->size = 0;
	return io_write_all(PROTOCOL_REPLY_FD, out->bytes, size);
}

static bool answer_gathered(struct server *server)
{
	struct cursor all = cursor_over(server->gathered.bytes, server->gathered.size, false);
	bool sent = true;

	for (server->gathered.size = 0; sent && all.left; sent = send_replies(server)) {
		struct cursor payload = cursor_take(&all, cursor_u32(&all));

		answer_sample(server, &payload);
	}
	return sent;
}

static void server_deinit(struct server *server)
{
	buffer_deinit(&server->gathered);
	buffer_deinit(&server->reply.out);
	fenced_deinit(&server->regs);
	fenced_deinit(&server->mapping);
	fenced_deinit(&server->stack);
}

static void answer_tracker(struct server *server, struct cursor *c)
{
	const enum tracker_command command = (enum tracker_command)cursor_u32(c);
	const bool threaded = cursor_u32(c);
	struct buffer *out = &server->reply.out;

	if (!cursor_ok(c))
		return;
	const struct holdings holdings = server->adapter->tracker(command, threaded);
	const size_t start = message_begin(out, MESSAGE_HOLDINGS);

	buffer_put_uint(out, 8, holdings.heap_bytes);
	buffer_put_uint(out, 4, holdings.descriptors);
	buffer_put_uint(out, 4, holdings.bad_closes);
	message_end(out, start);
}

struct lane {
	struct server server;
	struct cursor sample;
	pthread_t thread;
	pthread_barrier_t *start;
};

static void *run_lane(void *arg)
{
	struct lane *lane = arg;

	pthread_barrier_wait(lane->start);
	answer_sample(&lane->server, &lane->sample);
	return NULL;
}

static void answer_together(struct server *server, struct cursor *c)
{
	struct lane lanes[TRACKER_THREADS];
	pthread_barrier_t start;

	pthread_barrier_init(&start, NULL, TRACKER_THREADS);
	for (struct lane *lane = lanes; lane < lanes + TRACKER_THREADS; lane++) {
		if (cursor_u32(c) != MESSAGE_SAMPLE)
			cursor_fail(c);
		*lane = (struct lane){.server.adapter = server->adapter,
				      .sample = cursor_take(c, cursor_u32(c)),
				      .start = &start};
		if (pthread_create(&lane->thread, NULL, run_lane, lane) != 0) {
			fputs("adapter: cannot start a thread\n", stderr);
			exit(2);
		}
	}
	for (struct lane *lane = lanes; lane < lanes + TRACKER_THREADS; lane++) {
		pthread_join(lane->thread, NULL);
		if (cursor_ok(&lane->sample))
			buffer_put(&server->reply.out, lane->server.reply.out.bytes,
				   lane->server.reply.out.size);
		else
			cursor_fail(c);
		server_deinit(&lane->server);
	}
	pthread_barrier_destroy(&start);
}

static bool handle(struct server *server, uint32_t type, struct cursor c)
{
	if (type == MESSAGE_HELLO) {
		answer_hello(server);
	} else if (type == MESSAGE_SAMPLE && server->adapter->gather) {
		gather_sample(server, &c);
	} else if (type == MESSAGE_SAMPLE) {
		answer_sample(server, &c);
	} else if (type == MESSAGE_MAP) {
		struct map_message map = message_read_map(&c);

		if (cursor_ok(&c))
			server->adapter->map(&map);
	} else if (type == MESSAGE_UNMAP) {
		uint32_t pid = cursor_u32(&c);
		uint64_t start = cursor_u64(&c), end = cursor_u64(&c);

		if (cursor_ok(&c))
			server->adapter->unmap(pid, start, end);
	} else if (type == MESSAGE_EXIT) {
		server->adapter->exit(cursor_u32(&c));
	} else if (type == MESSAGE_TRACKER && server->adapter->tracker) {
		answer_tracker(server, &c);
	} else if (type == MESSAGE_TOGETHER && server->adapter->tracker) {
		answer_together(server, &c);
	}
	return cursor_ok(&c);
}

/* Handles the whole messages in INPUT. */
static const char *handle_all(struct server *server, struct buffer *input)
{
	struct cursor c = cursor_over(input->bytes, input->size, false);

	for (size_t done = 0;; done = input->size - c.left) {
		uint32_t type = cursor_u32(&c);
		struct cursor payload = cursor_take(&c, cursor_u32(&c));

		if (!cursor_ok(&c)) {
			buffer_consume(input, done);
			return NULL;
		}
		const bool sent =
			(type != MESSAGE_FLUSH && type != MESSAGE_EXIT) || answer_gathered(server);

		if (sent && !handle(server, type, payload))
			return "a request is malformed";
		if (!sent || !send_replies(server))
			return "cannot write to descriptor 4";
	}
}

int kit_serve(const struct kit_adapter *adapter)
{
	enum {
		READ_SIZE = 1 << 18
	};
	struct server server = {.adapter = adapter};
	struct buffer input = {0};
	const char *problem = NULL;

	for (ssize_t count = 1; count && !problem;) {
		buffer_reserve(&input, READ_SIZE);
		count = read(PROTOCOL_REQUEST_FD, input.bytes + input.size, READ_SIZE);
		if (count > 0) {
			input.size += (size_t)count;
			problem = handle_all(&server, &input);
		} else if (count < 0 && errno != EINTR) {
			problem = "cannot read descriptor 3; run this through 'framecheck check "
				  "--unwinder'";
		}
	}
	if (problem)
		fprintf(stderr, "adapter: %s\n", problem);
	buffer_deinit(&input);
	server_deinit(&server);
	return problem ? 2 : 0;
}
