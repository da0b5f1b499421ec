/*
 * Says where a stage crashed, in the form of kit_backtrace.c. It gives one frame and does not
 * unwind, since the only unwinder at hand has just failed. Link it with --wrap=abort.
 */
#pragma once

#include <signal.h>

/* PROGRAM is the stage's path. Nothing is printed unless framecheck has asked for backtraces. */
void crash_init(const char *program);

/* For the handler of a fault, which kills the process once that returns. */
void crash_report_fault(int number, siginfo_t *info, void *context);
