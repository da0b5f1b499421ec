#include "harness/audit/fragments.h"

static bool is_linker_stub(const struct function *function)
{
	return g_pattern_match_simple(".*plt*", function->name);
}

/* A tail call leaves its frame behind first, and never comes back. */
void fragments_observe(struct inspection *in, const struct trail *trail, struct instruction *place,
		       const struct sample *sample)
{
	if (!in->audit->options->scope.functions->len || !trail->has_truth || !trail->place)
		return;
	struct function *from = trail->place->function, *to = place->function;
	const struct true_frame *caller = sample->sampled.caller;
	const uint64_t sp = sample->sampled.regs.value[REG_SP];

	if (from->code != to->code || from->selected == to->selected || !caller ||
	    is_linker_stub(to))
		return;
	const bool is_shared = function_is_shared_fragment(from->selected ? to : from);

	if (from->selected && is_shared && caller->caller == trail->caller)
		to->reached_from = from;
	if (!trail_has_same_caller(trail, sample))
		return;
	if (!from->selected) {
		from->selected = from->reached_from == to && !is_shared;
		return;
	}
	to->reached_from = from;
	/* Code without CFI may be a linker's routine that has lost its name. */
	to->selected = !is_shared && !to->is_gap && sp == trail->regs.value[REG_SP] &&
		       sp + machine_of(in->checker.arch)->call_push < caller->regs.value[REG_SP];
}
