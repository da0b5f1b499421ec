/* One job of a run: it owns a process of each unwinder, and judges whole blocks. */
#pragma once

#include "harness/judge/run.h"

/* LOCK guards RESULTS. */
struct worker *worker_create(const struct run_options *options, struct results *results,
			     GMutex *lock);
void worker_destroy(struct worker *worker);
DEFINE_AUTO(worker, worker_destroy)

/* False only if an adapter can no longer be started. */
bool worker_judge_block(struct worker *worker, const struct sample_block *block,
			struct fc_error *err);
