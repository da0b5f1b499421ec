#include "harness/format/reader.h"

#include <inttypes.h>

#include "harness/format/blob.h"
#include "harness/format/container.h"
#include "harness/format/mirror.h"
#include "harness/format/pool.h"
#include "harness/format/qemu_page.h"

/* An outer frame as recorded. Samples leave out one whose doubt was not confirmed. */
struct recorded_frame {
	struct true_frame *own;
	struct true_frame *listed; /* the innermost from here on that samples list, or NULL */
	bool cut;		   /* the frames that they list do not reach the outermost */
};

struct thread_state {
	char *name;
	struct regs regs;
	GArray *frames; /* struct recorded_frame, outermost first */
	struct mirror mirrors[FCR_MAX_SEGMENTS];
};

struct reader {
	char *path;
	struct container_in in;
	struct summary summary;
	struct cursor chunk;
	GPtrArray *blobs;
	GHashTable *modules; /* by blob numbers and name, so that a reload shares the parsed file */
	GHashTable *threads;
	GArray *violations;
	struct space *space;
	struct sample_pool pool;
	uint64_t sample_count, frame_count;
	uint64_t chunk_offset;
	uint64_t live_frames, live_stack_bytes; /* over all threads */
};

static void recorded_frame_clear(void *data)
{
	true_frame_unref(((struct recorded_frame *)data)->own);
}

static void thread_state_destroy(void *data)
{
	struct thread_state *thread = data;

	for (size_t i = 0; i < FCR_MAX_SEGMENTS; i++)
		mirror_deinit(&thread->mirrors[i]);
	g_array_unref(thread->frames);
	g_free(thread->name);
	g_free(thread);
}

static void violation_clear(void *data)
{
	space_unref(((struct placed_violation *)data)->space);
}

struct reader *reader_open(const char *path, struct fc_error *err)
{
	struct reader *reader = g_new0(struct reader, 1);
	const struct buffer *records = &reader->in.records;

	reader->path = g_strdup(path);
	reader->blobs = g_ptr_array_new_with_free_func((GDestroyNotify)blob_destroy);
	reader->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						(GDestroyNotify)module_unref);
	reader->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_state_destroy);
	reader->violations = g_array_new(FALSE, FALSE, sizeof(struct placed_violation));
	g_array_set_clear_func(reader->violations, violation_clear);
	reader->space = space_create();
	if (container_in_open(&reader->in, path, err) &&
	    summary_init(&reader->summary, cursor_over(records->bytes, records->size, false), err))
		return reader;
	error_add_context(err, "%s", path);
	reader_close(reader);
	return NULL;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	container_in_close(&reader->in);
	summary_deinit(&reader->summary);
	g_ptr_array_unref(reader->blobs);
	g_hash_table_unref(reader->modules);
	g_hash_table_unref(reader->threads);
	g_array_unref(reader->violations);
	sample_pool_deinit(&reader->pool);
	space_unref(reader->space);
	g_free(reader->path);
	g_free(reader);
}

const struct summary *reader_summary(const struct reader *reader)
{
	return &reader->summary;
}

GArray *reader_violations(const struct reader *reader)
{
	return reader->violations;
}

const char *reader_thread_name(const struct reader *reader, uint32_t tid)
{
	const struct thread_state *thread =
		g_hash_table_lookup(reader->threads, GUINT_TO_POINTER(tid));

	return thread ? thread->name : NULL;
}

static uint32_t read_tid(struct cursor *c)
{
	uint64_t tid = cursor_uleb(c);

	if (tid == 0 || tid > INT32_MAX / 2)
		cursor_fail(c);
	return (uint32_t)tid;
}

static struct thread_state *thread_of(struct reader *reader, uint32_t tid)
{
	struct thread_state *thread = g_hash_table_lookup(reader->threads, GUINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new0(struct thread_state, 1);
		thread->frames = g_array_new(FALSE, FALSE, sizeof(struct recorded_frame));
		g_array_set_clear_func(thread->frames, recorded_frame_clear);
		g_hash_table_insert(reader->threads, GUINT_TO_POINTER(tid), thread);
	}
	return thread;
}

/* REGS holds the base on entry. */
static void read_regs(const struct summary *summary, struct cursor *c, struct regs *regs)
{
	regs->known = regset_minus(regs->known, summary_read_regset(summary, c));
	for (int index; (index = summary_read_reg(summary, c)) >= 0;) {
		uint64_t base = regset_has(regs->known, index) ? regs->value[index] : 0;

		regs_set(regs, index, base + (uint64_t)cursor_sleb(c));
	}
	if (regset_any(regset_minus(REGSET_PC_SP, regs->known)))
		cursor_fail(c);
}

static struct recorded_frame innermost_of(const struct thread_state *thread)
{
	const GArray *frames = thread->frames;

	return frames->len ? g_array_index(frames, struct recorded_frame, frames->len - 1)
			   : (struct recorded_frame){0};
}

static void read_frame(struct reader *reader, struct cursor *c, struct thread_state *thread)
{
	struct recorded_frame recorded = innermost_of(thread);
	struct true_frame *frame = true_frame_create(recorded.listed);
	const uint64_t id = cursor_uleb(c), flags = cursor_uleb(c);
	const enum doubt_outcome outcome = flags & FRAME_DOUBTED
						   ? summary_doubt(&reader->summary, cursor_uleb(c))
						   : DOUBT_CONFIRMED;

	frame->violated = summary_violated(&reader->summary, id ? id : ++reader->frame_count);
	frame->interrupted = flags & FRAME_INTERRUPTED;
	if (recorded.own)
		frame->regs = recorded.own->regs;
	read_regs(&reader->summary, c, &frame->regs);
	if (outcome == DOUBT_CONFIRMED)
		recorded.listed = frame;
	else if (outcome == DOUBT_OPEN && !(flags & FRAME_UNLIKELY))
		recorded = (struct recorded_frame){.cut = true};
	recorded.own = frame;
	g_array_append_val(thread->frames, recorded);
}

static void read_frames(struct reader *reader, struct cursor *c, struct thread_state *thread)
{
	uint64_t dropped = cursor_uleb(c), added = cursor_uleb(c);

	if (dropped > thread->frames->len || added > c->left)
		cursor_fail(c);
	if (!cursor_ok(c))
		return;
	reader->live_frames += added - dropped;
	if (reader->live_frames > FCR_MAX_FRAMES)
		cursor_fail(c);
	g_array_set_size(thread->frames, thread->frames->len - (guint)dropped);
	for (; added && cursor_ok(c); added--)
		read_frame(reader, c, thread);
}

static struct segment read_segment(struct reader *reader, struct cursor *c, uint32_t tid,
				   size_t index)
{
	struct mirror *mirror = &thread_of(reader, tid)->mirrors[index];
	uint64_t top = mirror->top + (uint64_t)cursor_sleb(c);
	uint64_t size = cursor_uleb(c);

	if (size > FCR_MAX_SEGMENT || size > top) {
		cursor_fail(c);
		return (struct segment){0};
	}
	if (top != mirror->top)
		sample_pool_note_change(&reader->pool, tid, index, 0);
	reader->live_stack_bytes -= mirror->capacity;
	uint8_t *bytes = mirror_window(mirror, top, size);

	reader->live_stack_bytes += mirror->capacity;
	if (reader->live_stack_bytes > FCR_MAX_STACK_BYTES)
		cursor_fail(c);
	for (uint64_t done = 0, length; (length = cursor_uleb(c));) {
		uint64_t gap = cursor_uleb(c);
		const uint8_t *run = cursor_bytes(c, length);

		if (!run || gap > size - done || length > size - done - gap) {
			cursor_fail(c);
			break;
		}
		memcpy(bytes + done + gap, run, length);
		done += gap + length;
		sample_pool_note_change(&reader->pool, tid, index, size - done);
	}
	return (struct segment){top - size, size, bytes};
}

static struct sample *read_sample(struct reader *reader, struct cursor *c)
{
	struct sample draft = {
		.number = reader->sample_count++, .tid = read_tid(c), .space = reader->space};
	struct thread_state *thread = thread_of(reader, draft.tid);
	uint64_t truth = cursor_uleb(c);

	read_regs(&reader->summary, c, &thread->regs);
	read_frames(reader, c, thread);
	uint64_t segment_count = cursor_uleb(c);

	if (truth >= TRUTH_COUNT || segment_count > FCR_MAX_SEGMENTS)
		cursor_fail(c);
	for (; cursor_ok(c) && draft.segment_count < segment_count; draft.segment_count++)
		draft.segments[draft.segment_count] =
			read_segment(reader, c, draft.tid, draft.segment_count);
	if (!cursor_ok(c))
		return NULL;
	draft.truth = summary_truth(&reader->summary, draft.tid, draft.number, (enum truth)truth);
	draft.sampled.regs = thread->regs;
	draft.sampled.interrupted = true;
	draft.sampled.caller = innermost_of(thread).listed;
	if (draft.truth == TRUTH_KNOWN && innermost_of(thread).cut)
		draft.truth = TRUTH_PARTIAL;
	/* With no caller, there is no step that is known. */
	if (draft.truth == TRUTH_PARTIAL && !draft.sampled.caller)
		draft.truth = TRUTH_LOST;
	return sample_pool_create(&reader->pool, &draft);
}

static bool within(uint64_t count, int limit, const char *what, struct fc_error *err)
{
	return count <= (uint64_t)limit ||
	       error_set(err, "it has more than %d %s; record a smaller run", limit, what);
}

static bool within_limits(const struct reader *reader, struct fc_error *err)
{
	return within(reader->live_frames, FCR_MAX_FRAMES, "frames at once", err) &&
	       within(reader->live_stack_bytes, FCR_MAX_STACK_BYTES, "bytes of stack at once",
		      err) &&
	       within(g_hash_table_size(reader->threads), FCR_MAX_THREADS, "threads at once",
		      err) &&
	       within(reader->space->count, FCR_MAX_MAPPINGS, "mappings at once", err) &&
	       within(reader->blobs->len, FCR_MAX_BLOBS, "modules", err);
}

static void end_thread(struct reader *reader, uint32_t tid)
{
	const struct thread_state *thread = thread_of(reader, tid);

	reader->live_frames -= thread->frames->len;
	for (size_t i = 0; i < FCR_MAX_SEGMENTS; i++)
		reader->live_stack_bytes -= thread->mirrors[i].capacity;
	g_hash_table_remove(reader->threads, GUINT_TO_POINTER(tid));
}

static bool read_blob(struct reader *reader, struct cursor *c, struct fc_error *err)
{
	const uint8_t *hash = cursor_bytes(c, FCR_HASH_SIZE);
	uint64_t size = cursor_uleb(c), place = cursor_uleb(c);

	if (!cursor_ok(c) || place > BLOB_SHARED)
		return record_malformed(RECORD_BLOB, err);
	if (!within(size, FCR_MAX_MODULE_BYTES, "bytes in one module", err))
		return false;
	struct blob *blob = blob_create(hash, size, err);

	if (!blob)
		return false;
	g_ptr_array_add(reader->blobs, blob);
	return place == BLOB_INSIDE || blob_load_shared(blob, reader->path, err);
}

/* The descriptor of a whole blob, or -1 for number 0. */
static int read_blob_number(const struct reader *reader, struct cursor *c)
{
	uint64_t number = cursor_uleb(c);
	const struct blob *blob =
		number - 1 < reader->blobs->len ? reader->blobs->pdata[number - 1] : NULL;

	if (number && (!blob || blob->missing))
		cursor_fail(c);
	return blob ? blob->fd : -1;
}

static void change_space(struct reader *reader, uint64_t start, uint64_t end,
			 const struct mapping *added)
{
	struct space *changed = space_change(reader->space, start, end, added);

	space_unref(reader->space);
	reader->space = changed;
}

static bool attach_module(struct reader *reader, struct mapping *mapping, int fd, int debug_fd,
			  struct fc_error *err)
{
	g_autofree char *key = g_strdup_printf("%d %d %s", fd, debug_fd, mapping->name);

	mapping->module = g_hash_table_lookup(reader->modules, key);
	if (!mapping->module) {
		mapping->module = module_create(mapping->name, fd, debug_fd, err);
		if (!mapping->module)
			return false;
		g_hash_table_insert(reader->modules, g_steal_pointer(&key), mapping->module);
	}
	const struct image *image = mapping->module->image;

	if (image->arch != reader->summary.arch ||
	    !image_bias(image, mapping->start, mapping->end, mapping->offset, &mapping->bias))
		return error_set(err,
				 "module %s has no %s code where it is mapped; record it again",
				 mapping->name, reader->summary.arch->name);
	return true;
}

static bool read_map(struct reader *reader, struct cursor *c, struct fc_error *err)
{
	int fd = read_blob_number(reader, c);
	int debug_fd = read_blob_number(reader, c);
	struct mapping mapping = {.start = cursor_uleb(c)};

	mapping.end = cursor_uleb(c);
	mapping.offset = cursor_uleb(c);
	mapping.name = (char *)cursor_string(c);
	if (!cursor_ok(c) || mapping.start >= mapping.end)
		return record_malformed(RECORD_MAP, err);
	if (fd >= 0 && !attach_module(reader, &mapping, fd, debug_fd, err))
		return false;
	g_autoptr(GBytes) code = mapping.code = qemu_page_recall(&reader->summary, &mapping);

	change_space(reader, mapping.start, mapping.end, &mapping);
	return true;
}

static void read_code(struct reader *reader, struct cursor *c)
{
	const uint64_t start = cursor_uleb(c);
	const struct cursor bytes = cursor_take(c, cursor_uleb(c));
	const struct mapping *found = space_find(reader->space, start);

	if (!cursor_ok(c) || !found || found->start != start || found->module ||
	    bytes.left > MIN(found->end - start, FCR_MAX_CODE)) {
		cursor_fail(c);
		return;
	}
	struct mapping mapping = *found;
	g_autoptr(GBytes) code = mapping.code = g_bytes_new(bytes.at, bytes.left);

	change_space(reader, mapping.start, mapping.end, &mapping);
}

static void read_violation(struct reader *reader, struct cursor *c)
{
	struct placed_violation placed = {.space = space_ref(reader->space),
					  .next_sample = reader->sample_count};

	placed.violation.tid = read_tid(c);
	placed.violation.entry_pc = cursor_uleb(c);
	placed.violation.return_pc = cursor_uleb(c);
	placed.violation.regs = summary_read_regset(&reader->summary, c);
	g_array_append_val(reader->violations, placed);
}

static bool read_record(struct reader *reader, struct sample **sample, struct fc_error *err)
{
	uint64_t type, start;
	struct cursor c = record_take(&reader->chunk, &type);
	struct thread_state *thread;

	if (!cursor_ok(&c))
		return record_malformed(type, err);
	switch (type) {
	case RECORD_SAMPLE:
		*sample = read_sample(reader, &c);
		break;
	case RECORD_BLOB:
		return read_blob(reader, &c, err);
	case RECORD_BLOB_DATA:
		if (!reader->blobs->len)
			return record_malformed(type, err);
		return blob_append(reader->blobs->pdata[reader->blobs->len - 1], c.at, c.left, err);
	case RECORD_MAP:
		return read_map(reader, &c, err);
	case RECORD_CODE:
		read_code(reader, &c);
		break;
	case RECORD_UNMAP:
		start = cursor_uleb(&c);
		change_space(reader, start, cursor_uleb(&c), NULL);
		break;
	case RECORD_THREAD_NAME:
		thread = thread_of(reader, read_tid(&c));
		g_free(thread->name);
		thread->name = g_strdup(cursor_string(&c));
		break;
	case RECORD_THREAD_END:
		end_thread(reader, read_tid(&c));
		break;
	case RECORD_VIOLATION:
		read_violation(reader, &c);
		break;
	default:
		return record_may_be_skipped(type, err);
	}
	/* A limit explains more than the failure that it caused. */
	return cursor_ok(&c) || (within_limits(reader, err) && record_malformed(type, err));
}

static bool read_chunk(struct reader *reader, struct fc_error *err)
{
	reader->chunk_offset = reader->in.offset;
	if (!container_in_chunk(&reader->in, err))
		return false;
	reader->chunk = cursor_over(reader->in.records.bytes, reader->in.records.size, false);
	return true;
}

static bool read_until_sample(struct reader *reader, struct sample **sample, struct fc_error *err)
{
	while (!*sample) {
		if (reader->chunk.left) {
			if (!read_record(reader, sample, err) || !within_limits(reader, err)) {
				g_clear_pointer(sample, sample_destroy);
				return error_prefix(err, "the chunk at byte %" PRIu64,
						    reader->chunk_offset);
			}
		} else if (container_in_at_end(&reader->in)) {
			return reader->sample_count == reader->summary.sample_count ||
			       error_set(err,
					 "it holds %" PRIu64 " samples of %" PRIu64
					 "; record it again",
					 reader->sample_count, reader->summary.sample_count);
		} else if (!read_chunk(reader, err)) {
			return false;
		}
	}
	return true;
}

bool reader_next(struct reader *reader, struct sample **sample, struct fc_error *err)
{
	*sample = NULL;
	return read_until_sample(reader, sample, err) || error_prefix(err, "%s", reader->path);
}

struct sample *reader_seek(struct reader *reader, uint64_t number, struct fc_error *err)
{
	struct sample *sample;

	while (reader_next(reader, &sample, err)) {
		if (!sample) {
			error_format(err,
				     "%s has no sample %" PRIu64 ": its %" PRIu64
				     " samples are numbered from 0",
				     reader->path, number, reader->sample_count);
			break;
		}
		if (sample->number == number)
			return sample;
		sample_destroy(sample);
	}
	return NULL;
}
