/* Which samples got which verdict, as ranges. With counts alone, `diff` would miss a change that
 * fixes ten samples and breaks one. */
#pragma once

#include "harness/judge/run.h"
#include "harness/report/json.h"

struct verdict_map *verdict_map_create(void);
void verdict_map_destroy(struct verdict_map *map);
DEFINE_AUTO(verdict_map, verdict_map_destroy)

/* For run_options.observe. */
void verdict_map_observe(void *map, const struct block_outcome *outcome);

/* [{"unwinder", "arch", "layout", "recording", "key", "verdicts": {"pass": "0-7 9"}}] */
json_t *verdict_map_json(const struct verdict_map *map);

/* Adds what verdict_map_json() wrote; false if ROWS is something else. */
bool verdict_map_read(struct verdict_map *map, const json_t *rows);
