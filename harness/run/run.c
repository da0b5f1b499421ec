#include "harness/run/run.h"

#include <inttypes.h>

#include "harness/format/reader.h"
#include "harness/results/reglist.h"

/* A block ends with its slice, or at this size. Pins of a crashing unwinder depend on both. */
enum {
	BLOCK_BYTES = 16 << 20,
	BYTES_A_FRAME = 64
};

struct run {
	const struct run_options *options;
	struct results *results;
	const GArray *slices;
	guint next_slice;
	GMutex lock; /* guards the results and what follows */
	GCond changed;
	struct sample_block *waiting; /* one at most, which keeps memory flat */
	bool no_more, failed;
	struct fc_error *err;
	uint64_t done, total;
};

static struct sample_block *block_create(const struct recording *recording, const char *key)
{
	struct sample_block block = {
		recording, g_intern_string(key),
		g_ptr_array_new_with_free_func((GDestroyNotify)sample_destroy)};

	return g_memdup2(&block, sizeof(block));
}

static void sample_block_destroy(struct sample_block *block)
{
	if (block)
		g_ptr_array_unref(block->samples);
	g_free(block);
}
DEFINE_AUTO(sample_block, sample_block_destroy)

/* Ends the supply of blocks; with a FAILURE, at once. */
static void finish(struct run *run, const struct fc_error *failure)
{
	g_mutex_lock(&run->lock);
	if (failure && !run->failed) {
		*run->err = *failure;
		run->failed = true;
	}
	run->no_more = true;
	g_cond_broadcast(&run->changed);
	g_mutex_unlock(&run->lock);
}

/* Takes *BLOCK. False if the run has failed meanwhile. */
static bool hand_over(struct run *run, struct sample_block **block)
{
	g_mutex_lock(&run->lock);
	while (run->waiting && !run->failed)
		g_cond_wait(&run->changed, &run->lock);
	const bool taken = !run->failed;

	if (taken)
		run->waiting = g_steal_pointer(block);
	g_cond_broadcast(&run->changed);
	g_mutex_unlock(&run->lock);
	return taken;
}

static struct sample_block *next_block(struct run *run, uint64_t just_done)
{
	g_mutex_lock(&run->lock);
	run->done += just_done;
	if (run->options->progress)
		run->options->progress(run->done, run->total);
	while (!run->waiting && !run->no_more)
		g_cond_wait(&run->changed, &run->lock);
	struct sample_block *block = run->failed ? NULL : g_steal_pointer(&run->waiting);

	g_cond_broadcast(&run->changed);
	g_mutex_unlock(&run->lock);
	return block;
}

static void *work(void *data)
{
	struct run *run = data;
	const struct run_options *options = run->options;
	g_autoptr(GPtrArray) subjects =
		g_ptr_array_new_with_free_func((GDestroyNotify)subject_destroy);
	const struct job job = {.options = options,
				.subjects = subjects,
				.results = run->results,
				.lock = &run->lock};
	struct fc_error err;

	for (guint i = 0; i < options->unwinders->len; i++)
		g_ptr_array_add(subjects,
				subject_create(options->unwinders->pdata[i], &options->replay));
	for (uint64_t done = 0;;) {
		AUTO(sample_block) block = next_block(run, done);

		if (!block)
			break;
		if (!options->judge_block(&job, block, &err))
			finish(run, &err);
		done = block->samples->len;
	}
	return NULL;
}

/* Reads to the end of SLICE, and hands its chosen samples over as one block or more. */
static bool supply_slice(struct run *run, struct reader *reader, const struct slice *slice,
			 const char *key, struct fc_error *err)
{
	AUTO(sample_block) block = NULL;
	size_t bytes = 0;

	for (unsigned left = slice->count; left;) {
		struct sample *sample;

		if (!reader_next(reader, &sample, err))
			return false;
		if (!sample)
			return error_set(err, "%s changed while it was read; check it again",
					 slice->recording->path);
		if (sample->number < slice->first || !slice_has(slice, sample->number)) {
			sample_destroy(sample);
			continue;
		}
		if (!block) {
			block = block_create(slice->recording, key);
			bytes = 0;
		}
		g_ptr_array_add(block->samples, sample);
		bytes += sample->frame_count * BYTES_A_FRAME;
		for (size_t i = 0; i < sample->segment_count; i++)
			bytes += sample->segments[i].size;
		if ((!--left || bytes >= BLOCK_BYTES) && !hand_over(run, &block))
			return false;
	}
	return true;
}

static bool supply_one_sample(struct run *run, struct reader *reader,
			      const struct recording *recording, const char *key,
			      struct fc_error *err)
{
	AUTO(sample_block) block = block_create(recording, key);
	struct sample *sample = reader_seek(reader, run->options->sample, err);

	if (sample)
		g_ptr_array_add(block->samples, sample);
	return sample && hand_over(run, &block);
}

/* Damage behind the last sample must not go unseen. */
static bool read_to_end(struct reader *reader, struct fc_error *err)
{
	for (;;) {
		AUTO(sample) sample = NULL;

		if (!reader_next(reader, &sample, err))
			return false;
		if (!sample)
			return true;
	}
}

static const struct slice *next_slice_of(const struct run *run, const struct recording *recording)
{
	if (run->next_slice == run->slices->len)
		return NULL;
	const struct slice *slice = &g_array_index(run->slices, struct slice, run->next_slice);

	return slice->recording == recording ? slice : NULL;
}

static bool supply_recording(struct run *run, const struct recording *recording,
			     struct fc_error *err)
{
	const struct run_options *options = run->options;

	if (!options->one_sample && !next_slice_of(run, recording))
		return true;
	const bool keyed = options->expectations || options->keeps_sample_verdicts;
	g_autofree char *key = keyed ? recording_key(recording, err) : NULL;
	AUTO(reader) reader = key || !keyed ? reader_open(recording->path, err) : NULL;
	uint64_t supplied_to = 0;

	if (!reader)
		return false;
	if (options->one_sample)
		return supply_one_sample(run, reader, recording, key, err);
	for (const struct slice *slice; (slice = next_slice_of(run, recording));
	     run->next_slice++) {
		if (!supply_slice(run, reader, slice, key, err))
			return false;
		supplied_to = slice->first + SLICE_SAMPLES;
	}
	return supplied_to < recording->sample_count || read_to_end(reader, err);
}

bool run_is_whole(const struct run_options *options, guint unwinder)
{
	return !options->one_sample && !run_thins(options, unwinder) &&
	       !selection_limits(&options->selection, options->recordings);
}

bool run_thins(const struct run_options *options, guint unwinder)
{
	return ((struct unwinder *)options->unwinders->pdata[unwinder])->thinned &&
	       !options->one_sample;
}

/* With the preserved registers that each target leaves out, since nothing is judged of those. */
static json_t *declaration_json(const struct description *description)
{
	json_t *layouts = json_array(), *registers = json_object(), *left_out = json_object();

	for (int layout = 0; layout < LAYOUT_COUNT; layout++) {
		if (description->layouts >> layout & 1)
			json_array_append_new(layouts, json_string(layout_names[layout]));
	}
	for (guint i = 0; i < description->supported->len; i++) {
		const struct arch_support *support =
			&g_array_index(description->supported, struct arch_support, i);
		struct checker checker;

		checker_init(&checker, support->arch, 0);
		const struct regset judged = regset_or(REGSET_PC_SP, checker.preserved);
		g_autofree char *has =
			reglist_text(support->arch, regset_and(judged, support->regs), " ");
		g_autofree char *lacks = reglist_text(
			support->arch, regset_minus(judged, regs_declared_whole(support)), " ");

		json_object_set_new(registers, support->arch->name, json_string(has));
		if (*lacks)
			json_object_set_new(left_out, support->arch->name, json_string(lacks));
	}
	json_t *tables = json_array();

	tables_each (kind, description->tables)
		json_array_append_new(tables, json_string(table_formats[kind]->name));
	return json_pack(
		"{so ss so so sb sb so so}", "layouts", layouts, "medium",
		medium_names[description->medium], "tables", tables, "stack_bytes",
		description->stack_bytes ? json_integer((json_int_t)description->stack_bytes)
					 : json_null(),
		"stop_reasons", description->gives_stop_reasons, "interrupted",
		description->marks_interrupted, "registers", registers, "left_out", left_out);
}

struct results *run_results_create(const struct run_options *options)
{
	struct results *results = results_create(options->all_settings);
	const struct replay_options *replay = &options->replay;

	for (guint i = 0; i < options->unwinders->len; i++) {
		const struct unwinder *unwinder = options->unwinders->pdata[i];
		const struct expectations *expected =
			options->expectations ? options->expectations->pdata[i] : NULL;
		const struct result_unwinder entry = {
			.name = g_intern_string(unwinder->name),
			.argument = g_intern_string(unwinder->argument),
			.subject = g_intern_string(unwinder->subject),
			.inherits = expected ? g_intern_string(expected->inherits) : NULL,
			.declared = declaration_json(&unwinder->description),
			.ungated = options->allow_unlisted && unwinder->is_foreign && expected &&
				   !expected->is_listed &&
				   !(options->gated &&
				     g_ptr_array_find_with_equal_func(
					     options->gated, unwinder->subject, g_str_equal, NULL)),
			.thinned = run_thins(options, i)};

		g_array_append_val(results->unwinders, entry);
	}
	if (options->keeps_sample_verdicts)
		results_keep_sample_verdicts(results);
	if (replay->stack_bytes != SIZE_MAX)
		g_ptr_array_add(results->replay_arguments,
				g_strdup_printf("--stack-bytes=%zu", replay->stack_bytes));
	for (guint i = 0; replay->pc_numbers && i < replay->pc_numbers->len; i++) {
		const struct pc_number *chosen =
			&g_array_index(replay->pc_numbers, struct pc_number, i);

		g_ptr_array_add(
			results->replay_arguments,
			g_strdup_printf("--pc-number=%s=%d", chosen->arch->name, chosen->number));
	}
	return results;
}

static bool takes_samples(const struct run_options *options)
{
	for (guint i = 0; options->settings && i < options->settings->len; i++) {
		if (!((const struct setting *)options->settings->pdata[i])->suite->has_own_samples)
			return true;
	}
	return !options->settings || !options->settings->len;
}

bool run_blocks(struct results *results, const struct run_options *options, struct fc_error *err)
{
	g_autoptr(GArray) slices = selection_slices(&options->selection, options->recordings);
	struct run run = {.options = options, .results = results, .slices = slices, .err = err};
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	struct fc_error supply_error = {""};
	bool supplied = true;

	for (guint i = 0; i < slices->len; i++)
		run.total += g_array_index(slices, struct slice, i).count;
	if (options->one_sample)
		run.total = options->recordings->len;
	g_mutex_init(&run.lock);
	g_cond_init(&run.changed);
	for (unsigned i = 0; i < options->jobs; i++)
		g_ptr_array_add(threads, g_thread_new("judge", work, &run));
	for (guint i = 0; supplied && takes_samples(options) && i < options->recordings->len; i++)
		supplied = supply_recording(&run, options->recordings->pdata[i], &supply_error);
	finish(&run, supplied ? NULL : &supply_error);
	for (guint i = 0; i < threads->len; i++)
		g_thread_join(threads->pdata[i]);
	sample_block_destroy(run.waiting);
	g_mutex_clear(&run.lock);
	g_cond_clear(&run.changed);
	results_sort(results);
	return !run.failed;
}

struct results *run_check(const struct run_options *options, struct fc_error *err)
{
	AUTO(results) results = run_results_create(options);

	return run_blocks(results, options, err) ? g_steal_pointer(&results) : NULL;
}
