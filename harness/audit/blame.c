#include "harness/audit/blame.h"

#include "harness/audit/suppressions.h"

/* An instruction for each register; any may be NULL. */
struct places {
	struct instruction *of[MAX_REGS];
};

/* A thread's latest call that will end in a violation, as its samples show it. */
struct call {
	struct true_frame *caller;
	struct instruction *latest;
	struct regset changed, lost; /* there; a lost one is not in a save slot either */
	struct places lost_at;	     /* until a violation accounts for it */
};

struct blame {
	GHashTable *calls; /* by tid */
	/* Both lead from a return to struct places. */
	GHashTable *culprits;	/* that changed a register before a tail call led there */
	GHashTable *unreported; /* that changed one, but that no finding will show */
};

static void call_destroy(void *data)
{
	true_frame_unref(((struct call *)data)->caller);
	g_free(data);
}

struct blame *blame_create(void)
{
	struct blame *blame = g_new(struct blame, 1);

	*blame = (struct blame){.calls = g_hash_table_new_full(NULL, NULL, NULL, call_destroy),
				.culprits = g_hash_table_new_full(NULL, NULL, NULL, g_free),
				.unreported = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
	return blame;
}

void blame_destroy(struct blame *blame)
{
	if (!blame)
		return;
	g_hash_table_unref(blame->calls);
	g_hash_table_unref(blame->culprits);
	g_hash_table_unref(blame->unreported);
	g_free(blame);
}

/* It starts as SIZE zeros. */
static void *entry_of(GHashTable *table, void *key, size_t size)
{
	void *entry = g_hash_table_lookup(table, key);

	if (!entry)
		g_hash_table_insert(table, key, entry = g_malloc0(size));
	return entry;
}

static struct places *places_of(GHashTable *table, struct instruction *exit)
{
	return entry_of(table, exit, sizeof(struct places));
}

static struct regset changed_in(const struct true_frame *frame, const struct true_frame *outer,
				struct regset regs)
{
	struct regset changed = {0};

	regset_each (reg, regs) {
		if (frame->regs.value[reg] != outer->regs.value[reg])
			regset_add(&changed, reg);
	}
	return changed;
}

/* A stripped program has no name for the linker's routines; but they undo what the caller did. */
static bool has_restored_for_caller(const struct instruction *place, const struct true_frame *frame,
				    struct regset changed)
{
	const struct true_frame *outer = frame->caller->caller;
	bool telling = false;

	regset_each (reg, changed)
		telling |= frame->regs.value[reg] != 0;
	return place->function->is_gap && telling && outer &&
	       regset_equal(changed, frame->caller->violated) &&
	       !regset_any(changed_in(frame, outer, changed));
}

/* They are still right by the row, but no other function will restore them. */
static struct regset in_popped_slots(const struct true_frame *frame, const struct step *step)
{
	const struct regset derived =
		step->status == ROW_FOUND ? step->derived : (struct regset){0};
	struct regset popped = {0};

	regset_each (reg, derived) {
		if (step->regs[reg].read_count &&
		    step->regs[reg].lowest_read < frame->regs.value[REG_SP])
			regset_add(&popped, reg);
	}
	return popped;
}

void blame_observe(struct inspection *in, struct instruction *place, const struct sample *sample,
		   const struct step *step, struct regset halves)
{
	const struct true_frame *frame = &sample->sampled;
	const struct regset watched = regset_and(frame->caller->violated, in->judged);

	if (!regset_any(watched))
		return;
	struct call *call =
		entry_of(in->blame->calls, GUINT_TO_POINTER(sample->tid), sizeof(*call));
	const struct regset changed =
		regset_or(changed_in(frame, frame->caller, watched), regset_and(halves, watched));
	const struct regset unsaved =
		step->status == ROW_FOUND ? regset_minus(halves, step->derived) : halves;
	const struct regset lost =
		regset_and(changed, regset_or(regset_or(step->wrong, step->undefined),
					      regset_or(unsaved, in_popped_slots(frame, step))));

	regset_each (reg, watched) {
		if (frame->regs.value[reg] == frame->caller->regs.value[REG_PC])
			regset_add(&place->holds_return_address, reg);
	}
	place->restores_for_caller |= has_restored_for_caller(place, frame, changed);
	const bool same_call = call->caller == frame->caller;

	regset_each (reg, watched) {
		if (!regset_has(lost, reg))
			call->lost_at.of[reg] = NULL;
		else if (!same_call || regset_has(call->lost, reg))
			continue;
		else if (call->latest->function == place->function)
			call->lost_at.of[reg] = place;
		/* One that was saved is lost by the jump that leaves its slot behind. */
		else if (regset_has(call->changed, reg))
			call->lost_at.of[reg] = call->latest;
	}
	true_frame_unref(call->caller);
	call->caller = true_frame_ref(frame->caller);
	call->latest = place;
	call->changed = changed;
	call->lost = lost;
}

/* i386 code learns its own address from `mov (%esp), %ebx; ret`. That is a result, not a loss. */
static bool is_pc_thunk(const struct violation *violation, const struct instruction *exit, int reg)
{
	enum {
		ONE_LOAD = 3
	};

	return violation->return_pc - violation->entry_pc == ONE_LOAD &&
	       regset_has(exit->holds_return_address, reg);
}

static bool is_fragment(const struct instruction *exit)
{
	return function_is_shared_fragment(exit->function) || exit->restores_for_caller;
}

/* Notes the fault at CULPRIT, for a call that ended at EXIT. Frees HINT. */
static void charge(struct inspection *in, const struct placed_violation *placed,
		   struct instruction *culprit, struct instruction *exit, int reg, char *hint)
{
	const struct audit_finding finding = {
		.function = culprit->function,
		.fault = {.kind = FAULT_ABI_VIOLATION, .reg = reg},
		.range = {.first = culprit->address, .last = culprit->address}};
	const char *kept = audit_keep(in->audit, hint);

	if (!regset_has(inspection_judged_at(in, culprit), reg) ||
	    runtime_excuses(inspection_runtime_at(culprit, placed->space), EXCUSES_REGISTERS))
		return;
	const bool is_part = is_fragment(culprit);
	struct code_fault *fault = is_part ? NULL
					   : inspection_note(in, culprit, FAULT_ABI_VIOLATION, reg,
							     MAX(placed->next_sample, 1) - 1);
	const bool shown = !is_part && culprit->function->selected &&
			   !suppressions_match(in->audit->options->suppressions, &finding);

	if (fault)
		fault->hint = kept;
	places_of(in->blame->unreported, exit)->of[reg] = shown ? NULL : culprit;
}

/*
 * A callee may have a convention of its own, within its module. Its caller must then make up for
 * it, so the blame moves outwards until a finding shows it.
 */
static void blame_passed_on(struct inspection *in, const struct placed_violation *placed,
			    struct instruction *exit, int reg)
{
	struct instruction *inner_exit =
		inspection_place(in, placed->space, placed->violation.inner_return_pc);
	const struct instruction *inner = places_of(in->blame->unreported, inner_exit)->of[reg];

	if (inner && (inner->function->code == exit->function->code || is_fragment(inner)))
		charge(in, placed, exit, exit, reg,
		       g_strdup_printf("its callee %s changes it, and it does not restore it",
				       inner->function->name));
}

static void blame_own(struct inspection *in, const struct placed_violation *placed,
		      struct instruction *exit, int reg, struct instruction *lost_at)
{
	struct instruction *entry = inspection_place(in, placed->space, placed->violation.entry_pc);
	struct instruction **known = &places_of(in->blame->culprits, exit)->of[reg];
	const bool has_tail_call = entry && entry->function != exit->function;

	/* Code that has run before is not sampled again, but will do what it did then. */
	if (lost_at)
		*known = lost_at->function != exit->function ? lost_at : NULL;
	struct instruction *culprit = lost_at || has_tail_call ? *known : NULL;

	if (has_tail_call && is_fragment(culprit ?: exit))
		culprit = entry;
	charge(in, placed, culprit ?: exit, exit, reg,
	       g_strdup(culprit ? "it is changed here, and not restored before a tail call"
				: "it returns with another value than it was called with"));
}

void blame_violation(struct inspection *in, const struct placed_violation *placed)
{
	const struct violation *violation = &placed->violation;
	struct instruction *exit = inspection_place(in, placed->space, violation->return_pc);
	struct call *call =
		entry_of(in->blame->calls, GUINT_TO_POINTER(violation->tid), sizeof(*call));

	regset_each (reg, violation->regs) {
		struct instruction *lost_at = g_steal_pointer(&call->lost_at.of[reg]);

		if (!exit || !regset_has(in->judged, reg) || is_pc_thunk(violation, exit, reg))
			continue;
		if (violation->inner_return_pc)
			blame_passed_on(in, placed, exit, reg);
		else
			blame_own(in, placed, exit, reg, lost_at);
	}
}
