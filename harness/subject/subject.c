#include "harness/subject/subject.h"

#include "harness/subject/crash.h"

enum {
	EXIT_GRACE_MS = 2000, /* for a sanitizer's report, or for coverage data to be written */
	START_TIMEOUT_SECONDS = 20, /* gdb, or an emulated adapter, starts slowly */
	SLOW_TIMEOUT_SECONDS = 120, /* for a batch, or a slow unwinder that the user did not name */
};

struct subject *subject_create(const struct unwinder *unwinder,
			       const struct replay_options *options)
{
	struct subject *subject = g_new(struct subject, 1);

	*subject = (struct subject){
		.unwinder = unwinder,
		.options = options,
		.spaces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)space_unref)};
	link_init(&subject->link);
	return subject;
}

static void stop(struct subject *subject, int grace_ms)
{
	link_stop(&subject->link, subject->options->wrapper ? -1 : grace_ms);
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
	g_hash_table_unref(subject->spaces);
	g_free(subject);
}

static gint64 deadline_after(const struct subject *subject, double least_seconds)
{
	const double seconds = MAX(subject->options->timeout, least_seconds);

	return subject->options->wrapper
		       ? 0
		       : g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);
}

gint64 subject_deadline(const struct subject *subject)
{
	return deadline_after(subject, subject->unwinder->thinned ||
						       subject->unwinder->description.takes_batches
					       ? SLOW_TIMEOUT_SECONDS
					       : 0);
}

char *subject_stop_after(struct subject *subject, enum link_event event,
			 const struct fc_error *garbage)
{
	stop(subject, event == LINK_CLOSED ? EXIT_GRACE_MS : 0);
	g_autofree char *log = link_log_tail(&subject->link);

	if (event == LINK_CLOSED)
		return crash_detail(subject->link.child.status, log);
	return g_strconcat(event == LINK_TIMEOUT ? "the adapter gave no answer in time"
						 : garbage->message,
			   *log ? "\n" : "", log, NULL);
}

bool subject_start(struct subject *subject, struct description *description, struct fc_error *err)
{
	const struct replay_options *options = subject->options;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	struct link *link = &subject->link;
	struct cursor payload;

	if (options->wrapper)
		g_strv_builder_addv(builder, (const char **)options->wrapper);
	g_strv_builder_addv(builder, (const char **)subject->unwinder->argv);
	g_auto(GStrv) argv = g_strv_builder_end(builder);

	if (!link_start(link, (const char *const *)argv, options->wrapper, err))
		return false;
	size_t hello = message_begin(&link->out, MESSAGE_HELLO);

	buffer_put_uint(&link->out, 4, PROTOCOL_VERSION);
	message_end(&link->out, hello);
	enum link_event event =
		link_exchange(link, MESSAGE_DESCRIPTION, false,
			      deadline_after(subject, START_TIMEOUT_SECONDS), &payload, err);

	if (event == LINK_MESSAGE && description_init(description, payload, err))
		return true;
	g_autofree char *failure = subject_stop_after(subject, event, err);

	return error_set(err, "no valid answer to HELLO: %s", g_strdelimit(failure, "\n", ' '));
}

static bool has_mapping(const struct space *space, const struct mapping *wanted)
{
	const struct mapping *found = space ? space_find(space, wanted->start) : NULL;

	return found && found->start == wanted->start && found->end == wanted->end &&
	       found->offset == wanted->offset && found->module == wanted->module &&
	       found->name == wanted->name && found->code == wanted->code;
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
			message_put_map(out,
					&(struct map_message){
						pid, m->start, m->end, m->offset, m->name,
						m->module ? m->module->path : NULL,
						m->module ? m->module->debug_path : NULL,
						m->code ? g_bytes_get_data(m->code, NULL) : NULL,
						m->code ? g_bytes_get_size(m->code) : 0});
	}
	g_hash_table_insert(subject->spaces, GUINT_TO_POINTER(pid), space_ref(space));
}

void subject_put_sample(struct subject *subject, const struct sample_message *message,
			struct space *space)
{
	put_space_changes(subject, message->pid, space);
	message_put_sample(&subject->link.out, message);
}

void subject_end_process(struct subject *subject, uint32_t pid)
{
	if (g_hash_table_remove(subject->spaces, GUINT_TO_POINTER(pid)))
		message_put_exit(&subject->link.out, pid);
}

static gboolean put_exit(void *pid, UNUSED void *space, void *out)
{
	message_put_exit(out, GPOINTER_TO_UINT(pid));
	return TRUE;
}

void subject_end_processes(struct subject *subject)
{
	g_hash_table_foreach_remove(subject->spaces, put_exit, &subject->link.out);
}
