#include "harness/audit/vectors.h"

#include <inttypes.h>

#include "harness/report/cfi_text.h"

/* The row of STEP gives GIVES for REG, which should be TRUTH. */
static void note(struct inspection *in, struct instruction *instruction,
		 const struct sample *sample, const struct step *step, struct code_fault sighting,
		 uint64_t gives, uint64_t truth)
{
	sighting.recording = in->recording;
	sighting.sample = sample->number;
	sighting.table = step->table;
	struct code_fault *fault = audit_note(instruction, sighting);

	if (!fault)
		return;
	fault->rule = audit_keep(in->audit, step_rule_text(in->checker.arch, step, fault->reg));
	fault->gives = audit_keep(in->audit, g_strdup_printf("0x%" PRIx64, gives));
	fault->truth = audit_keep(in->audit, g_strdup_printf("0x%" PRIx64, truth));
}

/* False if the rule leads to another register, or to memory that was not sampled. */
static bool half_by_rule(const struct arch *arch, const struct sample *sample,
			 const struct step *step, const struct second_half *half, uint64_t *value)
{
	const struct derivation *first = &step->regs[half->reg];

	*value = half->now;
	if (!regset_has(step->derived, half->reg) || first->rule == RULE_SAME)
		return true;
	if (first->rule != RULE_OFFSET || first->read_count == 0)
		return false;
	const unsigned last = MIN(first->read_count, ARRAY_LEN(first->reads)) - 1;
	struct cursor slot = sample_memory(sample, first->reads[last].address + sizeof(*value),
					   arch->big_endian);

	*value = cursor_u64(&slot);
	return cursor_ok(&slot);
}

struct regset vector_halves_judge(struct inspection *in, const struct trail *trail,
				  struct instruction *place, const struct sample *sample,
				  const struct step *step)
{
	const struct true_frame *caller = sample->sampled.caller;
	struct regset changed = {0};

	for (guint i = 0; caller && i < trail->halves->len; i++) {
		const struct second_half *half =
			&g_array_index(trail->halves, struct second_half, i);
		const struct regset others =
			regset_or(regset_or(step->wrong, step->undefined), caller->violated);
		uint64_t value;

		regset_add(&changed, half->reg);
		if (step->status == ROW_FOUND && !regset_has(step->wrong, REG_SP) &&
		    regset_has(regset_minus(inspection_judged_at(in, place), others), half->reg) &&
		    half_by_rule(in->checker.arch, sample, step, half, &value) &&
		    value != half->at_call)
			note(in, place, sample, step,
			     (struct code_fault){.kind = FAULT_BAD_CFI,
						 .reg = half->reg,
						 .hint = "these are the register's second eight "
							 "bytes; the first are right"},
			     value, half->at_call);
	}
	return changed;
}

struct call_length {
	struct true_frame *caller; /* NULL if no call of this depth has been seen */
	uint64_t length;
};

struct vector_lengths {
	GHashTable *threads; /* by tid: a GArray of struct call_length, by the caller's depth */
};

static void call_length_clear(void *data)
{
	true_frame_unref(((struct call_length *)data)->caller);
}

struct vector_lengths *vector_lengths_create(void)
{
	struct vector_lengths *lengths = g_new(struct vector_lengths, 1);

	lengths->threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return lengths;
}

void vector_lengths_destroy(struct vector_lengths *lengths)
{
	if (lengths)
		g_hash_table_unref(lengths->threads);
	g_free(lengths);
}

/* The register that holds the length, or -1 if the CPU has none. */
static int length_register(const struct inspection *in, const struct sample *sample)
{
	return regset_next(regset_and(in->checker.constant, sample->sampled.regs.known), 0);
}

/* For the call that entered FRAME's function, unless its `caller` is another. */
static struct call_length *call_of(struct inspection *in, const struct sample *sample, size_t frame)
{
	void *tid = GUINT_TO_POINTER(sample->tid);
	GArray *calls = g_hash_table_lookup(in->lengths->threads, tid);

	if (!calls) {
		calls = g_array_new(FALSE, TRUE, sizeof(struct call_length));
		g_array_set_clear_func(calls, call_length_clear);
		g_hash_table_insert(in->lengths->threads, tid, calls);
	}
	if (calls->len < sample->frame_count)
		g_array_set_size(calls, (guint)sample->frame_count);
	return &g_array_index(calls, struct call_length, sample->frame_count - 1 - frame);
}

void vector_lengths_watch(struct inspection *in, const struct trail *trail,
			  struct instruction *place, const struct sample *sample)
{
	const int reg = length_register(in, sample);
	struct true_frame *caller = sample->sampled.caller;

	if (reg < 0 || !caller)
		return;
	const uint64_t length = sample->sampled.regs.value[reg];
	struct call_length *call = call_of(in, sample, 0);

	if (call->caller != caller && place->address == place->function->start) {
		true_frame_unref(call->caller);
		*call = (struct call_length){.caller = true_frame_ref(caller), .length = length};
	}
	if (!trail_has_same_caller(trail, sample) || trail->regs.value[reg] == length)
		return;
	const struct insn before = instruction_classify(trail->place);

	/* A system call changes the length for good, and no rule could undo that. */
	if (before.kind == INSN_PLAIN && trail->place->address + before.size == place->address &&
	    !place->function->changed_length)
		place->function->changed_length =
			call->caller == caller ? call->length : trail->regs.value[reg];
}

void vector_lengths_judge(struct inspection *in, struct instruction *instruction,
			  struct stepper *stepper)
{
	const struct sample *sample = stepper->sample;
	struct step *step = &stepper->step;
	const struct true_frame *caller = sample->frames[step->frame]->caller;
	const int reg = length_register(in, sample);

	if (reg < 0 || !caller || caller->interrupted)
		return;
	const struct call_length *call = call_of(in, sample, step->frame);
	const uint64_t usual = instruction ? instruction->function->changed_length : 0;
	const bool is_known = call->caller == caller;
	const bool has_rule = step->status == ROW_FOUND && regset_has(step->derived, reg);
	const uint64_t truth = is_known ? call->length : usual;
	const uint64_t gives = has_rule ? step->regs[reg].value : stepper->state.value[reg];

	/* This call was not seen to begin, and may have begun with another length than usual. */
	if (!is_known && (has_rule || !usual))
		return;
	if (instruction && step->status == ROW_FOUND && gives != truth &&
	    (usual || (has_rule && stepper->state.value[reg] == truth)) &&
	    !regset_has(step->wrong, REG_SP) &&
	    regset_has(inspection_judged_at(in, instruction), reg))
		note(in, instruction, sample, step,
		     (struct code_fault){
			     .kind = is_known ? FAULT_BAD_CFI : FAULT_UNPROVEN,
			     .reg = reg,
			     .hint = "a function that changes the vector length must give "
				     "the old one a rule: its callers' rows may use it"},
		     gives, truth);
	regs_set(&stepper->state, reg, truth);
	regset_remove(&step->derived, reg);
}
