/*
 * The tracker as its real client, elfutils' src/stackprof.cxx, uses it. The tracker, and not the
 * adapter, remembers each process's Dwfl and opens its files. These stand in for process.h between
 * a TRACKER_BEGIN and its TRACKER_END.
 */
#pragma once

#include "harness/adapters/elfutils/process.h"

struct holdings client_command(enum tracker_command command, bool threaded);
bool client_is_active(void);

void client_map(const struct map_message *map);
void client_exit(uint32_t pid);

/* The process with its Dwfl, for one sample. *ELF is its first module, or NULL. */
struct process *client_prepare(uint32_t pid, Elf **elf);
