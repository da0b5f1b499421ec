/*
 * Every story is one that a system-wide profiler meets, and makes only calls that elfutils'
 * libdwfl_stacktrace.h allows. Frames and holdings are judged in different stories, so that one bug
 * fails one case.
 */
#include "harness/suites/tracker/story.h"

#include "harness/base/macros.h"

enum {
	FEW = 8,
	/* libdw's table of processes starts with 1,021 slots; this makes it grow twice. */
	MANY = 2500,
	SCATTER = 7, /* a stride that shares no factor with FEW or MANY */
	/* Caches and free lists fill up once. A leak shows again in each of these runs. */
	HEAP_RUNS = 3,
	HEAP_REPEATS = 48,
	GENERATIONS = 32, /* of a file; a descriptor for most of them is a leak */
};

#define ADD(...) g_array_append_vals(story, &(struct story_step){__VA_ARGS__}, 1)

static void visit(GArray *story, unsigned process, unsigned folder, enum content content)
{
	ADD(ACT_START, .process = process, .folder = folder);
	ADD(content == CONTENT_REAL ? ACT_SAMPLE : ACT_SAMPLE_DECOY, .process = process);
}

/* Leaves a process with each number below COUNT. */
static void crowd(GArray *story, unsigned count)
{
	ADD(ACT_INSTALL);
	for (unsigned i = 0; i < count; i++)
		visit(story, i, 0, CONTENT_REAL);
}

static void one_process(GArray *story)
{
	crowd(story, 1);
	for (unsigned thread = 0; thread < FEW; thread++)
		ADD(ACT_SAMPLE, .thread = thread);
}

static void shared_file(GArray *story)
{
	crowd(story, 1);
	ADD(ACT_MARK);
	for (unsigned i = 1; i < FEW; i++)
		visit(story, i, 0, CONTENT_REAL);
	ADD(ACT_EXPECT_CLOSED);
	ADD(ACT_EXIT, .process = 0); /* the one that opened the files */
	for (unsigned i = 1; i < FEW; i++)
		ADD(ACT_SAMPLE, .process = i);
}

static void other_root(GArray *story)
{
	ADD(ACT_INSTALL, .content = CONTENT_DECOY);
	ADD(ACT_INSTALL, .folder = 1);
	visit(story, 0, 0, CONTENT_DECOY);
	for (unsigned i = 1; i <= 2; i++) {
		ADD(ACT_START_IN_ROOT, .process = i, .folder = 1);
		ADD(ACT_SAMPLE, .process = i);
	}
}

/* All have one mtime, as a package manager may give them, so only the inode tells them apart. */
static void file_replaced(GArray *story)
{
	for (unsigned i = 0; i < 3; i++) {
		const enum content content = i == 1 ? CONTENT_REAL : CONTENT_DECOY;

		ADD(ACT_INSTALL, .content = content);
		visit(story, i, 0, content);
	}
	ADD(ACT_SAMPLE, .process = 1);
}

static void file_deleted(GArray *story)
{
	crowd(story, 1);
	ADD(ACT_DELETE);
	ADD(ACT_SAMPLE, .process = 0);
	ADD(ACT_INSTALL, .content = CONTENT_DECOY);
	visit(story, 1, 0, CONTENT_DECOY);
	ADD(ACT_EXIT, .process = 1);
	ADD(ACT_DELETE);
	ADD(ACT_INSTALL, .milliseconds = 2000); /* these may get the decoys' inodes */
	visit(story, 2, 0, CONTENT_REAL);
	ADD(ACT_SAMPLE, .process = 0);
	/* This one's files are gone before anything has read them. */
	ADD(ACT_INSTALL, .folder = 1);
	ADD(ACT_START, .process = 3, .folder = 1);
	ADD(ACT_DELETE, .folder = 1);
	ADD(ACT_SAMPLE_DECOY, .process = 3);
	ADD(ACT_SAMPLE, .process = 0);
}

/* As `cp` does. Nothing maps the files meanwhile. */
static void rewrite(GArray *story, unsigned old_mtime, unsigned new_mtime)
{
	ADD(ACT_INSTALL, .content = CONTENT_DECOY, .milliseconds = old_mtime);
	visit(story, 0, 0, CONTENT_DECOY);
	ADD(ACT_EXIT, .process = 0);
	ADD(ACT_REWRITE, .milliseconds = new_mtime);
	visit(story, 1, 0, CONTENT_REAL);
	ADD(ACT_EXIT, .process = 1);
}

static void file_rewritten(GArray *story)
{
	rewrite(story, 0, 2000);
	rewrite(story, 6000, 4000); /* `cp -p` of an older release */
}

static void file_rewritten_soon(GArray *story)
{
	rewrite(story, 0, 500);
}

static void reused_pid(GArray *story)
{
	ADD(ACT_INSTALL);
	ADD(ACT_INSTALL, .folder = 1, .content = CONTENT_DECOY);
	for (unsigned turn = 1; turn <= FEW; turn++) {
		visit(story, 0, turn % 2, turn % 2 ? CONTENT_DECOY : CONTENT_REAL);
		ADD(ACT_EXIT, .process = 0);
	}
}

/* Oldest first, newest first, and scattered. */
static void exit_order(GArray *story)
{
	static const unsigned strides[] = {1, FEW - 1, 3};

	for (size_t s = 0; s < ARRAY_LEN(strides); s++) {
		crowd(story, FEW);
		for (unsigned gone = 0; gone < FEW; gone++) {
			ADD(ACT_EXIT, .process = gone * strides[s] % FEW);
			for (unsigned left = gone + 1; left < FEW; left++)
				ADD(ACT_SAMPLE, .process = left * strides[s] % FEW);
		}
	}
}

/* Every other one maps decoys, so that to confuse neighbours is to fail. */
static void many_processes(GArray *story)
{
	ADD(ACT_INSTALL);
	ADD(ACT_INSTALL, .folder = 1, .content = CONTENT_DECOY);
	for (unsigned i = 0; i < MANY; i++)
		visit(story, i, i % 2, i % 2 ? CONTENT_DECOY : CONTENT_REAL);
	for (unsigned i = 0; i < MANY; i++) {
		if (i % 2 == 0)
			ADD(ACT_SAMPLE, .process = i * SCATTER % MANY);
		ADD(ACT_EXIT, .process = i * SCATTER % MANY);
	}
}

static void threads(GArray *story)
{
	for (unsigned turn = 0; turn < FEW; turn++) {
		ADD(ACT_INSTALL); /* so that the threads race to read them */
		for (unsigned i = 0; i < TRACKER_THREADS; i++)
			ADD(ACT_START, .process = i);
		ADD(ACT_TOGETHER);
		ADD(ACT_TOGETHER);
		for (unsigned i = 0; i < TRACKER_THREADS; i++)
			ADD(ACT_EXIT, .process = i);
	}
}

static void end_idle(GArray *story)
{
	crowd(story, 2);
	ADD(ACT_INSTALL);
	ADD(ACT_INSTALL, .folder = 1);
	visit(story, 2, 0, CONTENT_REAL);
	ADD(ACT_START_IN_ROOT, .process = 3, .folder = 1);
	ADD(ACT_SAMPLE, .process = 3);
	for (unsigned i = 0; i <= 3; i++)
		ADD(ACT_EXIT, .process = i);
}

static void watch_heap(GArray *story, void (*repeat)(GArray *story, unsigned turn))
{
	for (unsigned run = 0; run <= HEAP_RUNS; run++) {
		ADD(ACT_MARK);
		for (unsigned i = 0; i < HEAP_REPEATS; i++)
			repeat(story, run * HEAP_REPEATS + i);
		if (run)
			ADD(ACT_EXPECT_FREED, .repeats = HEAP_REPEATS);
	}
}

static void whole_session(GArray *story, UNUSED unsigned turn)
{
	ADD(ACT_END);
	ADD(ACT_BEGIN);
	visit(story, 0, 0, CONTENT_REAL);
	visit(story, 1, 0, CONTENT_REAL);
	ADD(ACT_EXIT, .process = 0);
	/* A tracker that cannot find a pid once it is back still gives the right frames. */
	visit(story, 0, 0, CONTENT_REAL);
	ADD(ACT_EXIT, .process = 0);
}

static void end_memory(GArray *story)
{
	ADD(ACT_INSTALL);
	watch_heap(story, whole_session);
}

static void end_live(GArray *story)
{
	crowd(story, 2);
}

static void end_not_elf(GArray *story)
{
	crowd(story, 1);
	ADD(ACT_SAMPLE_NOT_ELF, .process = 0);
	ADD(ACT_EXIT, .process = 0);
	visit(story, 1, 0, CONTENT_REAL);
	ADD(ACT_SAMPLE_NOT_ELF, .process = 1, .folder = 1);
	ADD(ACT_EXIT, .process = 1);
}

static void short_process(GArray *story, unsigned turn)
{
	visit(story, 1 + turn, 0, CONTENT_REAL);
	ADD(ACT_EXIT, .process = 1 + turn);
}

static void churn_processes(GArray *story)
{
	crowd(story, 1);
	watch_heap(story, short_process);
}

static void churn_files(GArray *story)
{
	for (unsigned turn = 0; turn <= GENERATIONS; turn++) {
		crowd(story, 1);
		ADD(ACT_EXIT, .process = 0);
		if (!turn)
			ADD(ACT_MARK);
	}
	ADD(ACT_EXPECT_CLOSED, .spare = GENERATIONS / 2);
}

/* The name, the rule, the story, and the story in words. */
#define STORIES(X)                                                                          \
	X("one-process", "finds-files", one_process,                                        \
	  "One process is sampled in several of its threads.")                              \
	X("shared-file", "shares-files", shared_file,                                       \
	  "Processes map the same files, and the first of them exits.")                     \
	X("other-root", "verifies-files", other_root,                                       \
	  "Processes in a container have other files under the same names.")                \
	X("file-replaced", "verifies-files", file_replaced,                                 \
	  "New files are renamed over those that a live process maps.")                     \
	X("file-deleted", "verifies-files", file_deleted,                                   \
	  "The files of a live process are deleted, and their names come back.")            \
	X("file-rewritten", "verifies-files", file_rewritten,                               \
	  "Between two processes the files are overwritten, by newer and older.")           \
	X("file-rewritten-soon", "verifies-files", file_rewritten_soon,                     \
	  "Between two processes the files are overwritten, within one second.")            \
	X("reused-pid", "finds-processes", reused_pid,                                      \
	  "One pid comes back again and again with other code.")                            \
	X("exit-order", "finds-processes", exit_order,                                      \
	  "Processes exit in three orders, and those that are left are sampled.")           \
	X("many-processes", "finds-processes", many_processes,                              \
	  "2,500 processes live at once, and exit in a scattered order.")                   \
	X("threads", "independent-threads", threads,                                        \
	  "Four threads unwind four processes at once.")                                    \
	X("end-idle", "releases-all", end_idle,                                             \
	  "The tracker ends after its processes, which shared and replaced files.")         \
	X("end-live", "releases-all", end_live, "The tracker ends while it has processes.") \
	X("end-rewritten", "releases-all", file_rewritten,                                  \
	  "The tracker ends after files were overwritten between two processes.")           \
	X("end-not-elf", "releases-all", end_not_elf,                                       \
	  "The tracker ends after a sample in a mapped file that is not ELF.")              \
	X("end-memory", "releases-all", end_memory,                                         \
	  "Trackers begin, unwind and end, one after another.")                             \
	X("churn-processes", "forgets", churn_processes,                                    \
	  "Short processes follow one another, each with a new pid.")                       \
	X("churn-files", "forgets", churn_files,                                            \
	  "A program is installed anew and run, again and again.")

#define SETTING(case_name, rule_name, write, summary) \
	{.suite = &tracker_traits,                    \
	 .name = "tracker-" case_name,                \
	 .rule = (rule_name),                         \
	 .lawful = true},
const struct setting tracker_cases[STORY_COUNT] = {STORIES(SETTING)};

#define PLOT(case_name, rule_name, write, summary) {write, summary},
static const struct {
	void (*write)(GArray *story);
	const char *summary;
} plots[] = {STORIES(PLOT)};

_Static_assert(ARRAY_LEN(plots) == STORY_COUNT, "STORY_COUNT counts STORIES");

GArray *story_of(const struct setting *test)
{
	void (*write)(GArray *) = plots[test - tracker_cases].write;
	const bool judges_end = strcmp(test->rule, "releases-all") == 0 && write != end_memory;
	GArray *story = g_array_new(FALSE, FALSE, sizeof(struct story_step));

	if (judges_end)
		ADD(ACT_MARK);
	ADD(write == threads ? ACT_BEGIN_THREADED : ACT_BEGIN);
	write(story);
	ADD(ACT_END);
	if (judges_end)
		ADD(ACT_EXPECT_CLOSED);
	return story;
}

const char *story_summary(const struct setting *test)
{
	return plots[test - tracker_cases].summary;
}
