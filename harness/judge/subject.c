#include "harness/judge/subject.h"

#include "harness/judge/link.h"

enum {
	SEND_AHEAD_BYTES = 1 << 17,
	EXIT_GRACE_MS = 2000,
	START_TIMEOUT_SECONDS = 20,
	/* A replay is given up when failures in a row have cost this much. */
	PATIENCE = 4,
	CRASH_COST = 1,
	HANG_COST = 2,
};

struct subject {
	struct subject_options options;
	struct link link;
	struct description description;
	GHashTable *spaces; /* pid to the struct space that the adapter knows */
	GArray *frames;
};

struct subject *subject_create(const struct subject_options *options)
{
	struct subject *subject = g_new0(struct subject, 1);

	subject->options = *options;
	link_init(&subject->link);
	subject->spaces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)space_unref);
	subject->frames = g_array_new(FALSE, FALSE, sizeof(struct answer_frame));
	return subject;
}

static void stop(struct subject *subject, int grace_ms)
{
	link_stop(&subject->link, subject->options.wrapper ? -1 : grace_ms);
	g_hash_table_remove_all(subject->spaces);
}

void subject_stop(struct subject *subject)
{
	stop(subject, EXIT_GRACE_MS);
}

void subject_destroy(struct subject *subject)
{
	if (!subject)
		return;
	subject_stop(subject);
	link_deinit(&subject->link);
	description_deinit(&subject->description);
	g_hash_table_unref(subject->spaces);
	g_array_unref(subject->frames);
	g_free(subject);
}

static gint64 deadline_after(const struct subject *subject, double seconds)
{
	return subject->options.wrapper
		       ? 0
		       : g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);
}

/* Stops the adapter and says how it failed, with what it printed on the following lines. */
static char *stop_after(struct subject *subject, enum link_event event,
			const struct fc_error *garbage)
{
	stop(subject, event == LINK_CLOSED ? EXIT_GRACE_MS : 0);
	g_autofree char *log = link_log_tail(&subject->link);
	g_autofree char *ending = child_describe_status(subject->link.child.status);

	return g_strconcat(event == LINK_CLOSED ? "the adapter " : "",
			   event == LINK_CLOSED	   ? ending
			   : event == LINK_TIMEOUT ? "the adapter gave no answer in time"
						   : garbage->message,
			   *log ? "\n" : "", log, NULL);
}

static bool start(struct subject *subject, struct fc_error *err)
{
	const struct subject_options *options = &subject->options;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	struct link *link = &subject->link;
	struct cursor payload;

	if (options->wrapper)
		g_strv_builder_addv(builder, (const char **)options->wrapper);
	g_strv_builder_addv(builder, (const char **)options->argv);
	g_auto(GStrv) argv = g_strv_builder_end(builder);

	if (!link_start(link, (const char *const *)argv, options->wrapper, err))
		return false;
	size_t hello = message_begin(&link->out, MESSAGE_HELLO);

	buffer_put_uint(&link->out, 4, PROTOCOL_VERSION);
	message_end(&link->out, hello);
	enum link_event event =
		link_exchange(link, MESSAGE_DESCRIPTION, false,
			      deadline_after(subject, MAX(options->timeout, START_TIMEOUT_SECONDS)),
			      &payload, err);

	if (event == LINK_MESSAGE) {
		description_deinit(&subject->description);
		if (description_init(&subject->description, payload, err))
			return true;
	}
	g_autofree char *failure = stop_after(subject, event, err);

	return error_set(err, "no valid answer to HELLO: %s", g_strdelimit(failure, "\n", ' '));
}

const struct description *subject_describe(struct subject *subject, struct fc_error *err)
{
	return link_is_open(&subject->link) || start(subject, err) ? &subject->description : NULL;
}

pid_t subject_pid(const struct subject *subject)
{
	return link_is_open(&subject->link) ? subject->link.child.pid : 0;
}

static bool has_mapping(const struct space *space, const struct mapping *wanted)
{
	const struct mapping *found = space ? space_find(space, wanted->start) : NULL;

	return found && found->start == wanted->start && found->end == wanted->end &&
	       found->offset == wanted->offset && found->module == wanted->module &&
	       found->name == wanted->name;
}

static void put_space_changes(struct subject *subject, uint32_t pid, struct space *space)
{
	const struct space *old = g_hash_table_lookup(subject->spaces, GUINT_TO_POINTER(pid));
	struct buffer *out = &subject->link.out;

	if (old == space)
		return;
	for (size_t i = 0; old && i < old->count; i++) {
		if (!has_mapping(space, &old->mappings[i]))
			message_put_unmap(out, pid, old->mappings[i].start, old->mappings[i].end);
	}
	for (size_t i = 0; i < space->count; i++) {
		const struct mapping *m = &space->mappings[i];

		if (!has_mapping(old, m))
			message_put_map(out, &(struct map_message){
						     pid, m->start, m->end, m->offset, m->name,
						     m->module ? m->module->path : NULL,
						     m->module ? m->module->debug_path : NULL});
	}
	g_hash_table_insert(subject->spaces, GUINT_TO_POINTER(pid), space_ref(space));
}

static gboolean put_exit(void *pid, UNUSED void *space, void *out)
{
	message_put_exit(out, GPOINTER_TO_UINT(pid));
	return TRUE;
}

/* Returns the request's frame limit, or 0 if there is nothing to send. */
static uint32_t put_request(struct subject *subject, const struct replay *replay, size_t index)
{
	struct request request = replay->request(replay->context, index);

	if (!request.message)
		return 0;
	if (request.new_process &&
	    g_hash_table_remove(subject->spaces, GUINT_TO_POINTER(request.message->pid)))
		message_put_exit(&subject->link.out, request.message->pid);
	put_space_changes(subject, request.message->pid, request.space);
	request.message->id = (uint32_t)index;
	message_put_sample(&subject->link.out, request.message);
	return request.message->frame_limit;
}

struct progress {
	const struct replay *replay;
	uint32_t *frame_limits;
	size_t sent, answered;
	unsigned failure_cost;
};

static void deliver(struct progress *p, const struct answer *answer)
{
	p->replay->answer(p->replay->context, p->answered++, answer);
}

static void deliver_failure(struct subject *subject, struct progress *p, enum link_event event,
			    const struct fc_error *garbage)
{
	g_autofree char *detail = stop_after(subject, event, garbage);

	deliver(p, &(struct answer){event == LINK_CLOSED    ? ANSWER_CRASH
				    : event == LINK_TIMEOUT ? ANSWER_HANG
							    : ANSWER_GARBAGE,
				    .detail = detail});
	p->sent = p->answered;
	p->failure_cost += event == LINK_TIMEOUT ? HANG_COST : CRASH_COST;
}

/* Requests are sent ahead, and answered in order: so the oldest one is to blame for a failure. */
static void await_answer(struct subject *subject, struct progress *p)
{
	struct link *link = &subject->link;
	enum link_event event;
	struct fc_error garbage;
	struct cursor payload;
	struct answer answer;

	for (;;) {
		/* The time that we take to make requests is not the adapter's. */
		const gint64 deadline = deadline_after(subject, subject->options.timeout);

		link->backlog = p->sent - p->answered;
		event = link_exchange(link, MESSAGE_FRAMES, p->sent < p->replay->count, deadline,
				      &payload, &garbage);
		if (event != LINK_WANTS_MORE)
			break;
		for (; p->sent < p->replay->count && link->out.size < SEND_AHEAD_BYTES; p->sent++)
			p->frame_limits[p->sent] = put_request(subject, p->replay, p->sent);
	}
	if (event == LINK_MESSAGE &&
	    answer_read(&answer, payload, (uint32_t)p->answered, p->frame_limits[p->answered],
			subject->frames, &garbage)) {
		deliver(p, &answer);
		p->failure_cost = 0;
	} else {
		deliver_failure(subject, p, event, &garbage);
	}
}

bool subject_replay(struct subject *subject, const struct replay *replay, struct fc_error *err)
{
	static const struct answer not_asked = {ANSWER_NOT_ASKED, .detail = ""};
	g_autofree uint32_t *frame_limits = g_new0(uint32_t, replay->count + 1);
	struct progress p = {.replay = replay, .frame_limits = frame_limits};

	g_hash_table_foreach_remove(subject->spaces, put_exit, &subject->link.out);
	link_clear_log(&subject->link);
	while (p.answered < replay->count && (replay->never_give_up || p.failure_cost < PATIENCE)) {
		if (!subject_describe(subject, err))
			return false;
		if (p.sent == p.answered) {
			frame_limits[p.sent] = put_request(subject, replay, p.sent);
			p.sent++;
		}
		if (frame_limits[p.answered])
			await_answer(subject, &p);
		else
			deliver(&p, &not_asked);
	}
	while (p.answered < replay->count)
		deliver(&p, &not_asked);
	return true;
}
