/* What /proc says of a thread. */
#pragma once

#include "harness/unwind/framecheck.h"

struct task_stat {
	char name[sizeof(((struct fc_thread *)0)->name)];
	uint64_t start_time; /* in clock ticks since boot: it tells two users of one id apart */
};

/* For errno after a failure in /proc or of ptrace. */
enum fc_status procfs_error(void);

/* FC_ERROR_GONE for a zombie too, and for a TID that is not PID's. */
enum fc_status procfs_read_task(pid_t pid, pid_t tid, struct task_stat *stat);

enum fc_status procfs_read_pid(pid_t tid, pid_t *pid);

/* Calls VISIT for each thread. One that is gone is passed over; any other error ends the visit. */
enum fc_status procfs_each_task(pid_t pid, enum fc_status (*visit)(pid_t tid, void *arg),
				void *arg);
