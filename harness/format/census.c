#include "harness/format/census.h"

#include "harness/base/macros.h"
#include "harness/format/mirror.h"

struct thread_census {
	uint64_t frames;
	uint64_t room[FCR_MAX_SEGMENTS]; /* no less than that of the reader's mirrors */
};

void process_census_init(struct process_census *process, uint64_t mappings)
{
	*process = (struct process_census){
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free), .mappings = mappings};
}

static void subtract_thread(UNUSED void *tid, void *data, void *context)
{
	const struct thread_census *thread = data;
	struct census *all = context;

	all->threads--;
	all->frames -= thread->frames;
	for (size_t i = 0; i < FCR_MAX_SEGMENTS; i++)
		all->stack_bytes -= thread->room[i];
}

void process_census_deinit(struct process_census *process, struct census *all)
{
	g_hash_table_foreach(process->threads, subtract_thread, all);
	g_hash_table_unref(process->threads);
}

static struct thread_census *thread_of(struct census *all, struct process_census *process,
				       void *tid)
{
	struct thread_census *thread = g_hash_table_lookup(process->threads, tid);

	if (!thread) {
		thread = g_new0(struct thread_census, 1);
		g_hash_table_insert(process->threads, tid, thread);
		all->threads++;
	}
	return thread;
}

static void skip_register_change(struct cursor *c)
{
	while (cursor_uleb(c))
		;
	while (cursor_uleb(c))
		cursor_sleb(c);
}

static void add_sample(struct census *all, struct thread_census *thread, struct cursor *c)
{
	cursor_uleb(c); /* the truth */
	skip_register_change(c);
	const uint64_t dropped = cursor_uleb(c), added = cursor_uleb(c);

	thread->frames += added - dropped;
	all->frames += added - dropped;
	for (uint64_t i = 0; i < added && cursor_ok(c); i++) {
		cursor_uleb(c); /* its id */
		if (cursor_uleb(c) & FRAME_CONJECTURED)
			cursor_uleb(c);
		skip_register_change(c);
	}
	const uint64_t segments = cursor_uleb(c);

	for (size_t i = 0; i < MIN(segments, FCR_MAX_SEGMENTS); i++) {
		if (cursor_sleb(c)) { /* another stack, for which the reader starts afresh */
			all->stack_bytes -= thread->room[i];
			thread->room[i] = 0;
		}
		const uint64_t room = mirror_room_for(cursor_uleb(c));

		all->stack_bytes += room - MIN(room, thread->room[i]);
		thread->room[i] = MAX(room, thread->room[i]);
		for (uint64_t length; i + 1 < segments && (length = cursor_uleb(c));) {
			cursor_uleb(c); /* the gap */
			cursor_bytes(c, length);
		}
	}
}

char *census_limit(uint64_t count, int limit, const char *what)
{
	return count > (uint64_t)limit ? g_strdup_printf("%d %s", limit, what) : NULL;
}

char *census_add(struct census *all, struct process_census *process, uint64_t type,
		 struct cursor record)
{
	if (type == RECORD_SAMPLE || type == RECORD_THREAD_NAME || type == RECORD_THREAD_END) {
		void *tid = GUINT_TO_POINTER((uint32_t)cursor_uleb(&record));
		struct thread_census *thread = thread_of(all, process, tid);

		if (type == RECORD_SAMPLE)
			add_sample(all, thread, &record);
		if (type == RECORD_THREAD_END) {
			subtract_thread(tid, thread, all);
			g_hash_table_remove(process->threads, tid);
		}
	}
	/* The recorder ends mappings one by one. */
	process->mappings += type == RECORD_MAP;
	process->mappings -= type == RECORD_UNMAP && process->mappings;
	return census_limit(all->frames, FCR_MAX_FRAMES, "frames at once")
		?: census_limit(all->stack_bytes, FCR_MAX_STACK_BYTES, "bytes of stack at once")
		?: census_limit(all->threads, FCR_MAX_THREADS, "threads at once")
		?: census_limit(process->mappings, FCR_MAX_MAPPINGS, "mappings at once");
}
