/* A case of the tracker suite is a story: what becomes of files and processes, step by step. */
#pragma once

#include "harness/results/setting.h"

enum act {
	ACT_BEGIN,	    /* a new tracker */
	ACT_BEGIN_THREADED, /* the same, for use by TRACKER_THREADS threads */
	ACT_END,	    /* with the processes that it still has */

	/* On the files in one folder: one for each module of the sample, with fixed names. */
	ACT_INSTALL, /* new files take the names */
	ACT_REWRITE, /* the same files get other bytes */
	ACT_DELETE,

	ACT_START,	   /* a process maps the files of a folder */
	ACT_START_IN_ROOT, /* the same, but it knows them by the names of folder 0 */
	ACT_EXIT,
	ACT_SAMPLE,	  /* the answer is judged */
	ACT_SAMPLE_DECOY, /* of a process that maps decoys: any answer will do */
	/* The same with the pc in a mapped file that is not ELF. Folder 1 gives that another name.
	 */
	ACT_SAMPLE_NOT_ELF,
	ACT_TOGETHER, /* judged samples of TRACKER_THREADS processes, from this one up */

	ACT_MARK, /* counts what the adapter holds */
	/* These count it again, and compare with the latest mark. */
	ACT_EXPECT_CLOSED, /* no more descriptors, and none closed that was not open */
	ACT_EXPECT_FREED,  /* no growth of the heap; see struct story_step */
};

enum content {
	CONTENT_REAL,
	CONTENT_DECOY, /* the module's headers alone: a valid ELF file that unwinds nothing */
};

struct story_step {
	enum act act;
	unsigned process; /* from 0 */
	unsigned thread;  /* of that process, from 0 */
	unsigned folder;
	enum content content;
	unsigned milliseconds; /* the files' mtime, from a fixed whole second */
	/* Of ACT_EXPECT_FREED: the repeats since the mark. Only growth at each such step is a leak.
	 */
	unsigned repeats;
	unsigned spare; /* of ACT_EXPECT_CLOSED: descriptors that a bounded cache may add */
};

enum {
	STORY_COUNT = 18,
	STORY_FOLDERS = 2,
	FIRST_STORY_PID = 4000000, /* Linux gives pids of up to 22 bits */
	LEAK_BYTES_A_REPEAT = 16,  /* less than the smallest block that malloc gives */
};

extern const struct setting tracker_cases[STORY_COUNT];

/* The case's struct story_step, in order. */
GArray *story_of(const struct setting *test);

/* The story in one sentence. */
const char *story_summary(const struct setting *test);
