/* A probe as data: its vectors, and all that decides its outcome. See docs/vectors.md. */
#pragma once

#include "harness/suites/probes/probe.h"
#include "harness/vectors/vector.h"

/* LAYOUT is for a probe that names none. NULL if a module cannot be written. */
json_t *probe_json(const struct probe *probe, enum layout layout, struct elf_store *store,
		   struct fc_error *err);
