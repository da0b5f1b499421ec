/* How an adapter died. This file both writes and reads the lines of a detail that say so. */
#pragma once

#include <stdbool.h>

/*
 * The detail of a crash: a line on the wait STATUS, one with the functions of the backtrace in LOG
 * if it has any, and the rest of LOG. The caller frees it.
 */
char *crash_detail(int status, const char *log);

/* From "SIGSEGV" or "segv"; 0 if there is none. */
int crash_signal_named(const char *name);

bool crash_has_signal(const char *detail, int signal);

/* Whether PATTERN matches a function of the backtrace. */
bool crash_lies_in(const char *detail, const char *pattern);

/* Has adapters print a backtrace when they crash; WHOLE keeps its addresses in the detail. */
void crash_ask_for_backtraces(bool whole);
