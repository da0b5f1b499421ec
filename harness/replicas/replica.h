/*
 * Some unwinders take no sample: they read a perf.data, a core file or their own process. Their
 * adapters rebuild the process from the requests, and make such a replica of it. It has no truth.
 */
#pragma once

#include "harness/adapters/declare.h"
#include "harness/export/modules.h"

/* These three are a kit_adapter's. */
void replica_map(const struct map_message *map);
void replica_unmap(uint32_t pid, uint64_t start, uint64_t end);
void replica_exit(uint32_t pid);

/* With its one frame, its stack and its process's mappings. The caller destroys it. */
struct sample *replica_sample(const struct sample_message *message, const struct arch *arch);

/* A temporary folder for a tool's files, or NULL. It is a new one after each EXIT. */
struct saved_modules *replica_folder(struct fc_error *err);

/* kit_serve(), with the three above added; it removes the folder at the end. */
int replica_serve(struct kit_adapter adapter);

/* Ends the run: the adapter has failed, and not its unwinder. */
void replica_unable(struct kit_reply *reply, const struct fc_error *err);

/* Ends this process as the tool ended, whose wait STATUS that is: its crash is the answer. */
_Noreturn void replica_follow(int status);
