/* The frames that a tool prints for a core file. */
#pragma once

#include <stdio.h>

#include "harness/replicas/replica.h"

/* Writes the sample's core file into the replica's folder; else it answers, and returns NULL. */
struct saved_modules *backtrace_prepare(const struct sample_message *message,
					const struct sample *sample, const struct arch *arch,
					struct kit_reply *reply);

/*
 * Reports each line "#N 0xPC", with the words "REGISTER=0xVALUE" that follow there, up to the line
 * "#end". False if TEXT ends without that. A second #0 is another thread's, or the same list anew.
 * "#time N" gives the walk's nanoseconds of CPU time, and "#error TEXT" why there is no frame.
 */
bool backtrace_read(FILE *text, const struct arch *arch, struct kit_reply *reply);
