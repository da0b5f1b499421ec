/*
 * `library LIBDIR RECORDING...` times libframecheck against dwflst_sample_getframes. Both get the
 * same buffers, in perf's layout, and only the samples in which both find the same frames. In the
 * recordings after --sframe, its rival is itself with SFrame as its only table. With the one
 * after --files, it is timed with few and with many copies of the first module.
 */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness/adapters/elfutils/process.h"
#include "harness/base/io.h"
#include "harness/tests/library_samples.h"

enum {
	ROUNDS = 15,
	COLD_ROUNDS = 51,
	FEW_FILES = 2000,
	FILE_ROUNDS = 7,
	FAST_REPEATS = 10, /* so that both sides of a round take a like time */
};

struct tally {
	uint64_t frames, pcs;
};

struct contest {
	struct replay replay;
	const struct side *sides[2]; /* ours, and its rival */
	struct fc_tracker *tracker, *sframe_tracker;
	Dwfl *dwfl;
	Elf *elf;
};

static double cpu_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static bool count_ours(const struct fc_frame *frame, void *arg)
{
	struct tally *tally = arg;

	tally->frames++;
	tally->pcs += fc_frame_pc(frame);
	return true;
}

static int count_theirs(Dwfl_Frame *frame, void *arg)
{
	struct tally *tally = arg;
	Dwarf_Addr pc = 0;

	libdw.dwfl_frame_pc(frame, &pc, NULL);
	tally->frames++;
	tally->pcs += pc;
	return DWARF_CB_OK;
}

static void open_ours(struct contest *contest)
{
	contest->tracker = fc_tracker_create();
	replay_map(&contest->replay, contest->tracker, REPLAY_PID);
}

static void unwind_ours(struct contest *contest, const struct fc_sample *sample,
			struct tally *tally)
{
	fc_unwind(contest->tracker, sample, count_ours, tally, NULL);
}

static void close_ours(struct contest *contest)
{
	fc_tracker_destroy(contest->tracker);
}

static void open_sframe(struct contest *contest)
{
	const uint64_t tables = FC_TABLE_SFRAME;

	contest->sframe_tracker = fc_tracker_create();
	fc_tracker_set(contest->sframe_tracker, FC_ATTR_TABLES, &tables, sizeof(tables));
	replay_map(&contest->replay, contest->sframe_tracker, REPLAY_PID);
}

static void unwind_sframe(struct contest *contest, const struct fc_sample *sample,
			  struct tally *tally)
{
	fc_unwind(contest->sframe_tracker, sample, count_ours, tally, NULL);
}

static void close_sframe(struct contest *contest)
{
	fc_tracker_destroy(contest->sframe_tracker);
}

static void open_theirs(struct contest *contest)
{
	const struct space *space = contest->replay.space;

	for (size_t i = 0; i < space->count; i++) {
		const struct fc_mapping mapping = replay_mapping(&space->mappings[i]);

		process_map(&(struct map_message){REPLAY_PID, mapping.start, mapping.end,
						  mapping.offset, mapping.name, mapping.path ?: "",
						  mapping.debug_path ?: ""});
	}
	struct process *process = process_prepare(REPLAY_PID);

	contest->dwfl = process->dwfl;
	contest->elf = process_lend_elf(process, space->mappings[0].start);
}

static void unwind_theirs(struct contest *contest, const struct fc_sample *sample,
			  struct tally *tally)
{
	libdw.dwflst_sample_getframes(contest->dwfl, contest->elf, sample->pid, sample->tid,
				      sample->stack, sample->stack_size, sample->regs,
				      (uint32_t)sample->n_regs, sample->regs_mapping,
				      sample->n_regs_mapping, count_theirs, tally);
}

static void close_theirs(UNUSED struct contest *contest)
{
	process_exit(REPLAY_PID);
}

static const struct side {
	const char *name;
	void (*open)(struct contest *contest);
	void (*unwind)(struct contest *contest, const struct fc_sample *sample,
		       struct tally *tally);
	void (*close)(struct contest *contest);
	unsigned repeats;
	const char *warm_target, *cold_target; /* of the ratio, as a rival */
} by_eh_frame = {"libframecheck", open_ours, unwind_ours, close_ours, FAST_REPEATS},
  by_sframe = {"by SFrame", open_sframe, unwind_sframe, close_sframe, FAST_REPEATS, "none", "none"},
  by_elfutils = {"elfutils", open_theirs, unwind_theirs, close_theirs, 1, "20", "1"};

/* Returns the number of frames in those that remain. */
static uint64_t keep_agreed(struct contest *contest)
{
	struct replay *replay = &contest->replay;
	uint64_t frames = 0;
	size_t kept = 0;

	for (size_t i = 0; i < replay->count; i++) {
		struct tally ours = {0}, theirs = {0};

		unwind_ours(contest, &replay->samples[i].sample, &ours);
		contest->sides[1]->unwind(contest, &replay->samples[i].sample, &theirs);
		if (ours.frames == theirs.frames && ours.pcs == theirs.pcs) {
			replay->samples[kept++] = replay->samples[i];
			frames += ours.frames;
		} else {
			replayed_deinit(&replay->samples[i]);
		}
	}
	replay->count = kept;
	return frames;
}

static double time_warm(struct contest *contest, const struct side *side)
{
	const double start = cpu_nanoseconds();
	struct tally tally = {0};

	for (unsigned repeat = 0; repeat < side->repeats; repeat++) {
		for (size_t i = 0; i < contest->replay.count; i++)
			side->unwind(contest, &contest->replay.samples[i].sample, &tally);
	}
	return (cpu_nanoseconds() - start) / (double)tally.frames;
}

/* From nothing: opening the files counts. */
static double time_cold(struct contest *contest, const struct side *side)
{
	const struct fc_sample *sample = &replay_deepest(&contest->replay)->sample;
	const double start = cpu_nanoseconds();

	side->open(contest);
	side->unwind(contest, sample, &(struct tally){0});
	const double elapsed = cpu_nanoseconds() - start;

	side->close(contest);
	return elapsed / 1000;
}

static void race(struct contest *contest, double (*measure)(struct contest *, const struct side *),
		 unsigned rounds, const char *unit, const char *target)
{
	double best[] = {G_MAXDOUBLE, G_MAXDOUBLE};

	for (unsigned round = 0; round < rounds; round++) {
		for (size_t i = 0; i < ARRAY_LEN(best); i++) {
			const double taken = measure(contest, contest->sides[i]);

			best[i] = MIN(best[i], taken);
		}
	}
	printf("  %-22s %s %6.1f  %s %7.1f  ratio %5.1f (target %s)\n", unit,
	       contest->sides[0]->name, best[0], contest->sides[1]->name, best[1],
	       best[1] / best[0], target);
}

static void compare(const char *path, const struct side *rival)
{
	struct contest contest = {.replay = replay_load(path, LAYOUT_PERF),
				  .sides = {&by_eh_frame, rival}};
	const size_t recorded = contest.replay.count;

	open_ours(&contest);
	rival->open(&contest);
	const uint64_t frames = keep_agreed(&contest);

	printf("%s: %zu of %zu samples, %" G_GUINT64_FORMAT " frames\n", path, contest.replay.count,
	       recorded, frames);
	if (frames)
		race(&contest, time_warm, ROUNDS, "warm, ns a frame", rival->warm_target);
	close_ours(&contest);
	rival->close(&contest);
	if (frames)
		race(&contest, time_cold, COLD_ROUNDS, "first unwind, us", rival->cold_target);
	replay_deinit(&contest.replay);
}

/* As a JIT does: each file is its own, lies below the last, and is sampled before the next comes.
 */
static void register_files(const struct replay *replay, uint64_t count)
{
	const struct image *image = replay->space->mappings[0].module->image;
	g_autofree uint8_t *bytes = g_memdup2(image->bytes, image->size);
	struct fc_tracker *tracker = fc_tracker_create();

	for (uint64_t i = count; i; i--) {
		const struct fc_mapping mapping = {sizeof(mapping), .start = i << 20,
						   .end = (i + 1) << 20, .bytes = bytes,
						   .bytes_size = image->size};

		store_uint(bytes + EI_PAD, 4, true, i);
		if (fc_process_map(tracker, REPLAY_PID, &mapping) != FC_OK)
			_exit(1);
		fc_unwind(tracker, &replay->samples[0].sample, count_ours, &(struct tally){0},
			  NULL);
	}
	for (uint64_t i = 1; i <= count; i++)
		fc_process_unmap(tracker, REPLAY_PID, i << 20, (i + 1) << 20);
	fc_tracker_destroy(tracker);
}

/* In a new process, so that no round finds a heap that an earlier one has paid for. */
static double time_files(const struct replay *replay, uint64_t count)
{
	double elapsed = 0;
	int ends[2];

	fflush(stdout);
	if (pipe(ends) == 0 && fork() == 0) {
		const double start = cpu_nanoseconds();

		register_files(replay, count);
		elapsed = (cpu_nanoseconds() - start) / 1e6;
		_exit(!io_write_all(ends[1], &elapsed, sizeof(elapsed)));
	}
	io_close(&ends[1]);
	if (!io_read_all(ends[0], &elapsed, sizeof(elapsed))) {
		fprintf(stderr, "the files could not be registered\n");
		exit(2);
	}
	io_close(&ends[0]);
	wait(NULL);
	return elapsed;
}

static void compare_file_counts(const char *path)
{
	struct replay replay = replay_load(path, LAYOUT_PERF);
	double few = G_MAXDOUBLE, many = G_MAXDOUBLE;

	for (unsigned round = 0; round < FILE_ROUNDS; round++) {
		const double once = time_files(&replay, FEW_FILES);
		const double tenfold = time_files(&replay, 10 * FEW_FILES);

		few = MIN(few, once);
		many = MIN(many, tenfold);
	}
	printf("%s: its file registered, sampled and unmapped\n", path);
	printf("  %-22s %d files %.1f  %d files %.1f  ratio %5.1f (target at most 12)\n",
	       "ten times the files, ms", FEW_FILES, few, 10 * FEW_FILES, many, many / few);
	replay_deinit(&replay);
}

int main(int argc, char **argv)
{
	struct fc_error err;

	if (argc < 2) {
		fprintf(stderr,
			"usage: %s LIBDIR [--files RECORDING] RECORDING... [--sframe "
			"RECORDING...]\n",
			argv[0]);
		return 2;
	}
	if (!libdw_load(argv[1], &err) ||
	    (!libdw.dwflst_sample_getframes &&
	     !error_set(&err, "this libdw has no dwflst_sample_getframes; run 'make setup'"))) {
		fprintf(stderr, "%s\n", err.message);
		return 2;
	}
	process_use_tracker();
	printf("libframecheck against elfutils %s, CPU time, best of %d rounds\n",
	       libdw.dwfl_version(NULL), ROUNDS);
	const struct side *rival = &by_elfutils;

	for (int i = 2; i < argc; i++) {
		if (strcmp(argv[i], "--sframe") == 0)
			rival = &by_sframe;
		else if (strcmp(argv[i], "--files") == 0 && i + 1 < argc)
			compare_file_counts(argv[++i]);
		else
			compare(argv[i], rival);
	}
	return 0;
}
