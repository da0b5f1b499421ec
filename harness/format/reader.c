#include "harness/format/reader.h"

#include <inttypes.h>

#include "harness/format/container.h"
#include "harness/format/mirror.h"
#include "harness/format/pool.h"
#include "harness/format/qemu_page.h"
#include "harness/format/stock.h"

/* An outer frame as recorded. Samples leave out one whose conjecture was not confirmed. */
struct recorded_frame {
	struct true_frame *own;
	struct true_frame *listed; /* the innermost from here on that samples list, or NULL */
	bool cut;		   /* the frames that they list do not reach the outermost */
};

struct thread_state {
	uint32_t tid; /* as samples have it: unique over all processes */
	char *name;
	struct regs regs;
	GArray *frames; /* struct recorded_frame, outermost first */
	struct mirror mirrors[FCR_MAX_SEGMENTS];
};

struct process {
	uint32_t number, parent;
	GHashTable *threads; /* by the process's own number for them */
	struct space *space;
	uint64_t sample_count, frame_count, conjecture_count;
	uint64_t parents_frames,
		parents_conjectures; /* numbers up to these were given before the fork */
};

struct reader {
	char *path;
	struct container_in in;
	struct summary summary;
	struct cursor chunk;
	struct stock *stock;
	GHashTable *processes;
	struct process *process; /* whose records come now; NULL after its end */
	GHashTable *threads;	 /* those of all processes, by their unique tid */
	uint32_t last_tid;
	bool has_other_processes;
	GArray *violations, *second_halves;
	struct sample_pool pool;
	uint64_t sample_count;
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

static void process_destroy(void *data)
{
	struct process *process = data;

	g_hash_table_unref(process->threads);
	space_unref(process->space);
	g_free(process);
}

static struct process *process_of(struct reader *reader, uint32_t number)
{
	struct process *process = g_hash_table_lookup(reader->processes, GUINT_TO_POINTER(number));

	if (!process) {
		process = g_new(struct process, 1);
		*process = (struct process){.number = number,
					    .threads = g_hash_table_new(NULL, NULL),
					    .space = space_create()};
		g_hash_table_insert(reader->processes, GUINT_TO_POINTER(number), process);
	}
	reader->has_other_processes |= number != 0;
	return process;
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
	reader->processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy);
	reader->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_state_destroy);
	reader->violations = g_array_new(FALSE, FALSE, sizeof(struct placed_violation));
	g_array_set_clear_func(reader->violations, violation_clear);
	reader->second_halves = g_array_new(FALSE, FALSE, sizeof(struct second_half));
	reader->process = process_of(reader, 0);
	if (container_in_open(&reader->in, path, err) &&
	    summary_init(&reader->summary, cursor_over(records->bytes, records->size, false),
			 err) &&
	    summary_check_totals(&reader->summary, &reader->in, err)) {
		reader->stock = stock_create(reader->path, reader->summary.arch);
		return reader;
	}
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
	stock_destroy(reader->stock);
	g_hash_table_unref(reader->processes);
	g_hash_table_unref(reader->threads);
	g_array_unref(reader->violations);
	g_array_unref(reader->second_halves);
	sample_pool_deinit(&reader->pool);
	g_free(reader->path);
	g_free(reader);
}

const struct summary *reader_summary(const struct reader *reader)
{
	return &reader->summary;
}

void reader_rest_modules(struct reader *reader)
{
	stock_rest_modules(reader->stock);
}

GArray *reader_violations(const struct reader *reader)
{
	return reader->violations;
}

const GArray *reader_second_halves(const struct reader *reader)
{
	return reader->second_halves;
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
	GHashTable *own = reader->process->threads;
	struct thread_state *thread = g_hash_table_lookup(own, GUINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new0(struct thread_state, 1);
		thread->frames = g_array_new(FALSE, FALSE, sizeof(struct recorded_frame));
		g_array_set_clear_func(thread->frames, recorded_frame_clear);
		thread->tid = reader->has_other_processes ? reader->last_tid + 1 : tid;
		reader->last_tid = MAX(reader->last_tid, thread->tid);
		g_hash_table_insert(own, GUINT_TO_POINTER(tid), thread);
		g_hash_table_insert(reader->threads, GUINT_TO_POINTER(thread->tid), thread);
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

static struct regset violated_in(const struct reader *reader, uint64_t frame_id)
{
	const struct process *process = reader->process;
	const struct regset *violated =
		summary_violated(&reader->summary, process->number, frame_id);

	if (!violated && frame_id <= process->parents_frames)
		violated = summary_violated(&reader->summary, process->parent, frame_id);
	return violated ? *violated : (struct regset){0};
}

static enum conjecture_outcome outcome_of(const struct reader *reader, uint64_t conjecture)
{
	struct process *process = reader->process;
	const enum conjecture_outcome outcome =
		summary_conjecture(&reader->summary, process->number, conjecture);

	process->conjecture_count = MAX(process->conjecture_count, conjecture);
	return outcome == CONJECTURE_OPEN && conjecture <= process->parents_conjectures
		       ? summary_conjecture(&reader->summary, process->parent, conjecture)
		       : outcome;
}

static void read_frame(struct reader *reader, struct cursor *c, struct thread_state *thread)
{
	struct recorded_frame recorded = innermost_of(thread);
	struct true_frame *frame = true_frame_create(recorded.listed);
	const uint64_t id = cursor_uleb(c), flags = cursor_uleb(c);
	const enum conjecture_outcome outcome = flags & FRAME_CONJECTURED
							? outcome_of(reader, cursor_uleb(c))
							: CONJECTURE_CONFIRMED;

	frame->violated = violated_in(reader, id ? id : ++reader->process->frame_count);
	frame->interrupted = flags & FRAME_INTERRUPTED;
	if (recorded.own)
		frame->regs = recorded.own->regs;
	read_regs(&reader->summary, c, &frame->regs);
	if (outcome == CONJECTURE_CONFIRMED)
		recorded.listed = frame;
	else if (outcome == CONJECTURE_OPEN && !(flags & FRAME_UNLIKELY))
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

static struct segment read_segment(struct reader *reader, struct cursor *c,
				   struct thread_state *thread, size_t index)
{
	struct mirror *mirror = &thread->mirrors[index];
	uint64_t top = mirror->top + (uint64_t)cursor_sleb(c);
	uint64_t size = cursor_uleb(c);

	if (size > FCR_MAX_SEGMENT || size > top) {
		cursor_fail(c);
		return (struct segment){0};
	}
	if (top != mirror->top)
		sample_pool_note_change(&reader->pool, thread->tid, index, 0);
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
		sample_pool_note_change(&reader->pool, thread->tid, index, size - done);
	}
	return (struct segment){top - size, size, bytes};
}

static struct sample *read_sample(struct reader *reader, struct cursor *c)
{
	struct process *process = reader->process;
	const uint32_t own_tid = read_tid(c);
	struct thread_state *thread = thread_of(reader, own_tid);
	struct sample draft = {
		.number = reader->sample_count++, .tid = thread->tid, .space = process->space};
	uint64_t truth = cursor_uleb(c);

	read_regs(&reader->summary, c, &thread->regs);
	read_frames(reader, c, thread);
	uint64_t segment_count = cursor_uleb(c);

	if (truth >= TRUTH_COUNT || segment_count > FCR_MAX_SEGMENTS)
		cursor_fail(c);
	for (; cursor_ok(c) && draft.segment_count < segment_count; draft.segment_count++)
		draft.segments[draft.segment_count] =
			read_segment(reader, c, thread, draft.segment_count);
	if (!cursor_ok(c))
		return NULL;
	draft.truth = summary_truth(&reader->summary, process->number, own_tid,
				    process->sample_count++, (enum truth)truth);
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

static bool within_limits(const struct reader *reader, struct fc_error *err)
{
	return record_within(reader->live_frames, FCR_MAX_FRAMES, "frames at once", err) &&
	       record_within(reader->live_stack_bytes, FCR_MAX_STACK_BYTES,
			     "bytes of stack at once", err) &&
	       record_within(g_hash_table_size(reader->threads), FCR_MAX_THREADS, "threads at once",
			     err) &&
	       record_within(g_hash_table_size(reader->processes), FCR_MAX_PROCESSES,
			     "processes at once", err) &&
	       record_within(reader->process ? reader->process->space->count : 0, FCR_MAX_MAPPINGS,
			     "mappings at once", err);
}

/* As a GHRFunc. The thread's process still lists it. */
static gboolean end_thread(UNUSED void *own_tid, void *data, void *context)
{
	const struct thread_state *thread = data;
	struct reader *reader = context;

	reader->live_frames -= thread->frames->len;
	for (size_t i = 0; i < FCR_MAX_SEGMENTS; i++)
		reader->live_stack_bytes -= thread->mirrors[i].capacity;
	return g_hash_table_remove(reader->threads, GUINT_TO_POINTER(thread->tid));
}

static void read_thread_end(struct reader *reader, struct cursor *c)
{
	void *own_tid = GUINT_TO_POINTER(read_tid(c));
	void *thread = g_hash_table_lookup(reader->process->threads, own_tid);

	if (thread && end_thread(own_tid, thread, reader))
		g_hash_table_remove(reader->process->threads, own_tid);
}

/* The child has the mappings, and goes on with the numbering of samples and frames. */
static void read_fork(struct reader *reader, struct cursor *c)
{
	const struct process *parent = reader->process;
	const uint32_t number = (uint32_t)cursor_uleb(c);

	if (g_hash_table_contains(reader->processes, GUINT_TO_POINTER(number))) {
		cursor_fail(c);
		return;
	}
	struct process *child = process_of(reader, number);

	space_unref(child->space);
	child->space = space_ref(parent->space);
	child->parent = parent->number;
	child->sample_count = parent->sample_count;
	child->frame_count = child->parents_frames = parent->frame_count;
	child->conjecture_count = child->parents_conjectures = parent->conjecture_count;
}

static void end_process(struct reader *reader)
{
	g_hash_table_foreach_remove(reader->process->threads, end_thread, reader);
	g_hash_table_remove(reader->processes, GUINT_TO_POINTER(reader->process->number));
	reader->process = NULL;
}

static bool read_map(struct reader *reader, struct cursor *c, struct fc_error *err)
{
	struct mapping mapping;

	if (!stock_read_map(reader->stock, c, reader->process->space, &mapping, err))
		return false;
	g_autoptr(GBytes) code = mapping.code = qemu_page_recall(&reader->summary, &mapping);

	space_update(&reader->process->space, mapping.start, mapping.end, &mapping);
	return true;
}

static void read_code(struct reader *reader, struct cursor *c)
{
	const uint64_t start = cursor_uleb(c);
	const struct cursor bytes = cursor_take(c, cursor_uleb(c));
	const struct mapping *found = space_find(reader->process->space, start);

	if (!cursor_ok(c) || !found || found->start != start || found->module ||
	    bytes.left > MIN(found->end - start, FCR_MAX_CODE)) {
		cursor_fail(c);
		return;
	}
	struct mapping mapping = *found;
	g_autoptr(GBytes) code = mapping.code = g_bytes_new(bytes.at, bytes.left);

	space_update(&reader->process->space, mapping.start, mapping.end, &mapping);
}

static void read_violation(struct reader *reader, struct cursor *c, bool is_passed_on)
{
	struct placed_violation placed = {.space = space_ref(reader->process->space),
					  .next_sample = reader->sample_count};

	placed.violation.tid = thread_of(reader, read_tid(c))->tid;
	placed.violation.entry_pc = cursor_uleb(c);
	placed.violation.return_pc = cursor_uleb(c);
	placed.violation.regs = summary_read_regset(&reader->summary, c);
	placed.violation.inner_return_pc = is_passed_on ? cursor_uleb(c) : 0;
	g_array_append_val(reader->violations, placed);
}

static void read_second_half(struct reader *reader, struct cursor *c)
{
	struct second_half half = {.tid = thread_of(reader, read_tid(c))->tid};

	half.reg = regset_next(summary_read_regset(&reader->summary, c), 0);
	half.now = cursor_uleb(c);
	half.at_call = cursor_uleb(c);
	if (half.reg < 0)
		cursor_fail(c);
	g_array_append_val(reader->second_halves, half);
}

static bool read_record(struct reader *reader, struct sample **sample, struct fc_error *err)
{
	uint64_t type, start;
	struct cursor c = record_take(&reader->chunk, &type);
	struct thread_state *thread;

	if (!cursor_ok(&c) || (!reader->process && type != RECORD_PROCESS))
		return record_malformed(type, err);
	switch (type) {
	case RECORD_SAMPLE:
		*sample = read_sample(reader, &c);
		break;
	case RECORD_BLOB:
		return stock_read_blob(reader->stock, &c, err);
	case RECORD_BLOB_DATA:
		return stock_read_blob_data(reader->stock, &c, err);
	case RECORD_MAP:
		return read_map(reader, &c, err);
	case RECORD_CODE:
		read_code(reader, &c);
		break;
	case RECORD_UNMAP:
		start = cursor_uleb(&c);
		space_update(&reader->process->space, start, cursor_uleb(&c), NULL);
		break;
	case RECORD_THREAD_NAME:
		thread = thread_of(reader, read_tid(&c));
		g_free(thread->name);
		thread->name = g_strdup(cursor_string(&c));
		break;
	case RECORD_THREAD_END:
		read_thread_end(reader, &c);
		break;
	case RECORD_VIOLATION:
	case RECORD_PASSED_VIOLATION:
		read_violation(reader, &c, type == RECORD_PASSED_VIOLATION);
		break;
	case RECORD_SECOND_HALF:
		read_second_half(reader, &c);
		break;
	case RECORD_PROCESS:
		reader->process = process_of(reader, (uint32_t)cursor_uleb(&c));
		break;
	case RECORD_FORK:
		read_fork(reader, &c);
		break;
	case RECORD_PROCESS_END:
		end_process(reader);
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
	reader->second_halves->len = 0;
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
