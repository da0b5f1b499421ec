/* The processes and threads that the native engine traces, as they begin, exec and end. */
#pragma once

#include "generators/recorder/engines/native_thread.h"

struct native_event {
	pid_t tid;
	int status;
};

struct native_tree {
	struct native_run native;
	pid_t first; /* 0 once it has ended */
	bool first_is_unrecorded;
	uint64_t crashes;      /* the signals of which a child has died */
	GHashTable *threads;   /* struct native_thread, by tid */
	GHashTable *strangers; /* the tids of others that we trace: most have stopped before their
				  parents */
	GArray *events;	       /* struct native_event: taken from the kernel, and not yet handled */
	gint64 give_up_at;     /* 0 until that is known */
};

/* With the first process at its PTRACE_EVENT_EXEC. */
void native_tree_begin(struct native_tree *tree, pid_t pid);

/* Follows what waitpid() has reported, and resumes the thread. */
void native_tree_handle(struct native_tree *tree, struct native_event event);

/* The same for one that is not among `threads`, which stays stopped. */
void native_tree_note_stranger(struct native_tree *tree, struct native_event event);

/* With IS_LAST, the recording is not told if its process ends. */
void native_tree_remove(struct native_tree *tree, struct native_thread *thread, bool is_last);
