/* The tracker's table from a pid to its address map. */
#pragma once

#include "harness/unwind/tracker.h"

void process_table_deinit(struct id_table *processes);

/* A new reference, or NULL if the process has no mappings. */
struct address_map *process_get_map(struct fc_tracker *tracker, pid_t pid);

/* Takes over MAP; NULL forgets the mappings. False if memory ran out, which does the same. */
bool process_set_map(struct fc_tracker *tracker, pid_t pid, struct address_map *map);
