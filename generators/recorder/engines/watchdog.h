/*
 * Ends a guest's child processes when the recorder ends, even by SIGKILL. They are not our own
 * children, so the kernel will not do that; a process that outlives us by a moment does.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* All zeros at first. Its process starts with the first that it is to watch. */
struct watchdog {
	pid_t pid;
	int orders;
};

/* It returns once PID is being watched; false if that cannot be done. */
bool watchdog_watch(struct watchdog *watchdog, pid_t pid);
void watchdog_release(struct watchdog *watchdog, pid_t pid);

/* Kills those that are still watched, and waits a moment for their end. */
void watchdog_finish(struct watchdog *watchdog);
