#include "harness/audit/fragments.h"

static bool is_linker_stub(const struct function *function)
{
	return g_pattern_match_simple(".*plt*", function->name);
}

/*
 * The function that was last seen to run under SAMPLE's call, which NOW replaces. The jump to a
 * cold part is seldom taken when it first runs, so the sample before that part may be from
 * anywhere.
 */
static struct function *swap_callee(struct inspection *in, const struct sample *sample,
				    struct function *now)
{
	const uint64_t pc = sample->sampled.caller->regs.value[REG_PC];
	struct function *before = g_hash_table_lookup(in->callees, &pc);

	if (before != now)
		g_hash_table_insert(in->callees, g_memdup2(&pc, sizeof(pc)), now);
	return before;
}

/* A function begins without a frame, whether a call or a tail call leads to it. */
static bool begins_in_a_frame(const struct inspection *in, const struct instruction *place,
			      const struct sample *sample)
{
	return !place->function->has_begun &&
	       sample->sampled.regs.value[REG_SP] + machine_of(in->checker.arch)->call_push <
		       sample->sampled.caller->regs.value[REG_SP];
}

static void follow(struct inspection *in, const struct trail *trail, struct instruction *place,
		   const struct sample *sample)
{
	struct function *to = place->function, *from = swap_callee(in, sample, to);
	const struct function *latest =
		trail->has_truth && trail->place ? trail->place->function : NULL;

	if (latest && latest->selected && !to->selected && latest->code == to->code &&
	    sample->sampled.caller->caller == trail->caller && function_is_shared_fragment(to))
		to->reached_from = latest;
	if (!from || from->code != to->code || from->selected == to->selected || is_linker_stub(to))
		return;
	const bool is_shared = function_is_shared_fragment(from->selected ? to : from);
	/* Otherwise an indirect call may just have had another target. */
	const bool saw_jump = latest == from && trail_has_same_caller(trail, sample);

	if (!from->selected) {
		from->selected = saw_jump && from->reached_from == to && !is_shared;
		return;
	}
	const bool is_part = begins_in_a_frame(in, place, sample);

	if (saw_jump || is_part || !to->has_symbol)
		to->reached_from = from;
	/* Code without CFI may be a linker's routine that has lost its name. */
	to->selected = is_part && !is_shared && !to->is_gap;
}

void fragments_observe(struct inspection *in, const struct trail *trail, struct instruction *place,
		       const struct sample *sample)
{
	if (in->audit->options->scope.functions->len && in->has_every_instruction &&
	    sample->sampled.caller)
		follow(in, trail, place, sample);
}
