#include "harness/audit/returns.h"

#include <inttypes.h>

enum {
	/* Within so many instructions, a caller that expects another sp has shown it. */
	MOST_TO_ADJUST = 8,
};

/* The returns from one instruction into one function that have moved sp by one distance. */
struct shift {
	const struct function *caller;
	int64_t distance;
	struct instruction *exit; /* of the callee */
	uint64_t sample;
	bool is_expected;
	bool misleads_row;     /* the caller's CFA is by sp, and was off by just that */
	GHashTable *stand_ins; /* by the caller's own instructions */
};

/* A thread's latest such return, while its caller may still show that it expected it. */
struct open_shift {
	struct shift *shift;
	uint64_t sp_at_call;
	unsigned samples_left;
};

struct returns {
	GPtrArray *shifts;
	GHashTable *by_caller; /* a GSList of them */
	GHashTable *threads;   /* struct open_shift, by tid */
	GHashTable *pushes;    /* keys from push_key() */
};

static void stand_in_destroy(void *data)
{
	g_slist_free_full(((struct instruction *)data)->faults, g_free);
	g_free(data);
}

static void shift_destroy(void *data)
{
	g_hash_table_unref(((struct shift *)data)->stand_ins);
	g_free(data);
}

struct returns *returns_create(void)
{
	struct returns *returns = g_new(struct returns, 1);

	*returns = (struct returns){
		.shifts = g_ptr_array_new_with_free_func(shift_destroy),
		.by_caller = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.pushes = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						(GDestroyNotify)g_bytes_unref, NULL)};
	return returns;
}

void returns_destroy(struct returns *returns)
{
	if (!returns)
		return;
	g_hash_table_unref(returns->pushes);
	g_hash_table_unref(returns->threads);
	g_hash_table_unref(returns->by_caller);
	g_ptr_array_unref(returns->shifts);
	g_free(returns);
}

static bool cfa_is_by_sp(const struct step *step, const struct true_frame *caller)
{
	return caller && step->status == ROW_FOUND && step->cfa.status == DERIVED &&
	       regset_has(step->cfa.regs_read, REG_SP);
}

static int64_t cfa_error(const struct step *step, const struct true_frame *caller)
{
	return (int64_t)(step->cfa.value - step->mapping->module->image->arch->cfa_bias -
			 caller->regs.value[REG_SP]);
}

/* A call in a loop moves sp again and again. */
static bool explains(const struct shift *shift, int64_t error)
{
	return error && (error < 0) == (shift->distance < 0) &&
	       (error == INT64_MIN || error % shift->distance == 0);
}

static GBytes *push_key(const struct function *function, const struct true_frame *caller,
			uint64_t sp)
{
	const uint64_t key[] = {(uintptr_t)function,
				(caller ? caller->regs.value[REG_SP] : 0) - sp};

	return g_bytes_new(key, sizeof(key));
}

/* Notes from where a function has lowered sp by a constant, as for arguments and unlike alloca. */
static void note_push(struct inspection *in, const struct trail *trail, const struct sample *sample)
{
	const uint64_t before = trail->regs.value[REG_SP], sp = sample->sampled.regs.value[REG_SP];

	if (sp >= before)
		return;
	regset_each (reg, regset_minus(trail->regs.known, REGSET_PC_SP)) {
		const uint64_t value = trail->regs.value[reg];

		if (value == sp || value == before - sp || value == sp - before)
			return;
	}
	g_hash_table_add(in->returns->pushes,
			 push_key(trail->place->function, trail->caller, before));
}

/* The frame of the previous sample that SAMPLE is back in, at its return address; or NULL. */
static const struct true_frame *frame_returned_to(const struct trail *trail,
						  const struct sample *sample)
{
	const struct true_frame *frame = trail->caller;

	if (!trail->has_truth || !trail->place || trail->frame_count <= sample->frame_count)
		return NULL;
	for (size_t count = trail->frame_count - 1; count > sample->frame_count; count--)
		frame = frame->caller;
	return frame->caller == sample->sampled.caller && !frame->interrupted &&
			       frame->regs.value[REG_PC] == sample->sampled.regs.value[REG_PC]
		       ? frame
		       : NULL;
}

/* Whether the previous sample was of the very instruction that has returned with SP. */
static bool saw_exit(const struct machine *machine, const struct trail *trail, uint64_t sp)
{
	const struct module *module = trail->place->function->code->module;
	const struct insn insn = instruction_classify(trail->place);
	const uint64_t rise = sp - trail->regs.value[REG_SP];

	if (!module)
		return rise == 0 || rise == machine->call_push;
	if (insn.kind != INSN_RETURN && insn.kind != INSN_JUMP)
		return machine->classify_alternate ||
		       image_classify(module->image, trail->place->address - insn.size).delayed;
	/* Where a return can pop registers too, its effect on sp is not known. */
	return machine->classify_alternate ||
	       rise == (insn.kind == INSN_RETURN ? machine->call_push + insn.pops : 0);
}

static struct shift *find_shift(const struct returns *returns, const struct function *caller,
				int64_t distance)
{
	for (GSList *link = g_hash_table_lookup(returns->by_caller, caller); link;
	     link = link->next) {
		if (((struct shift *)link->data)->distance == distance)
			return link->data;
	}
	return NULL;
}

/* Code that has run before is not sampled again, but will do what it did then. */
static struct instruction *earlier_exit(const struct returns *returns,
					const struct function *callee, int64_t distance)
{
	struct instruction *exit = NULL;

	for (guint i = 0; i < returns->shifts->len && !(exit && exit->function == callee); i++) {
		const struct shift *shift = returns->shifts->pdata[i];

		if (shift->distance == distance)
			exit = shift->exit;
	}
	return exit;
}

/* Millicode is called through another register, and builds its caller's frame. */
static bool follows_millicode_call(const struct inspection *in, const struct instruction *place)
{
	const struct module *module = place->function->code->module;
	const int link = regset_next(in->checker.link, 0);
	const struct insn call =
		module ? image_classify(module->image, place->address - 4) : (struct insn){0};

	return link >= 0 && call.kind == INSN_CALL && call.size == 4 &&
	       call.link != in->checker.arch->regs[link].dwarf;
}

static bool is_known_convention(const struct inspection *in, const struct shift *shift,
				const struct instruction *place, const struct space *space)
{
	const struct function *callee = shift->exit->function;

	return runtime_excuses(inspection_runtime_at(shift->exit, space), EXCUSES_SP) ||
	       function_is_shared_fragment(callee) || function_matches(callee, "*mcount*") ||
	       follows_millicode_call(in, place) ||
	       /* Between a JIT's own routines, no ABI holds. */
	       (!callee->code->module && !place->function->code->module);
}

/* The callee has removed arguments: it says so itself, or the caller had pushed just those. */
static bool pops_arguments(const struct inspection *in, const struct shift *shift,
			   const struct sample *sample)
{
	g_autoptr(GBytes) key =
		push_key(shift->caller, sample->sampled.caller, sample->sampled.regs.value[REG_SP]);

	if (instruction_classify(shift->exit).pops == shift->distance)
		return !shift->misleads_row || in->checker.arch->word_size == 4;
	return shift->distance > 0 && !shift->misleads_row &&
	       g_hash_table_contains(in->returns->pushes, key);
}

/* The one that is like DRAFT, which is made if there is none. */
static struct shift *add_shift(struct returns *returns, struct shift draft)
{
	void *others = g_hash_table_lookup(returns->by_caller, draft.caller);

	for (const GSList *link = others; link; link = link->next) {
		struct shift *known = link->data;

		if (known->exit == draft.exit && known->distance == draft.distance)
			return known;
	}
	struct shift *shift = g_memdup2(&draft, sizeof(draft));

	shift->stand_ins = g_hash_table_new_full(NULL, NULL, NULL, stand_in_destroy);
	g_ptr_array_add(returns->shifts, shift);
	g_hash_table_steal(returns->by_caller, shift->caller);
	g_hash_table_insert(returns->by_caller, (void *)shift->caller,
			    g_slist_prepend(others, shift));
	return shift;
}

/* NULL unless SAMPLE has just been returned to with another sp. */
static struct shift *shift_at(struct inspection *in, const struct trail *trail,
			      struct instruction *place, const struct sample *sample,
			      const struct step *step)
{
	const struct true_frame *frame = frame_returned_to(trail, sample);
	const struct true_frame *caller = sample->sampled.caller;
	const uint64_t sp = sample->sampled.regs.value[REG_SP];

	if (!frame || frame->regs.value[REG_SP] == sp)
		return NULL;
	const int64_t distance = (int64_t)(sp - frame->regs.value[REG_SP]);
	const struct shift *passed_on = find_shift(in->returns, trail->place->function, distance);
	struct instruction *exit =
		passed_on && !passed_on->is_expected ? passed_on->exit
		: frame == trail->caller && saw_exit(machine_of(in->checker.arch), trail, sp)
			? trail->place
			: earlier_exit(in->returns, trail->place->function, distance);

	if (!exit)
		return NULL;
	struct shift *shift = add_shift(in->returns, (struct shift){.caller = place->function,
								    .distance = distance,
								    .exit = exit,
								    .sample = trail->number});

	shift->misleads_row |=
		cfa_is_by_sp(step, caller) && explains(shift, cfa_error(step, caller));
	shift->is_expected = shift->is_expected ||
			     (cfa_is_by_sp(step, caller) && !cfa_error(step, caller)) ||
			     is_known_convention(in, shift, place, sample->space) ||
			     pops_arguments(in, shift, sample);
	return shift;
}

/* An epilogue raises sp too, so only with a row by sp does that show anything. */
static bool makes_up_for(const struct open_shift *open, const struct sample *sample,
			 const struct step *step)
{
	const struct true_frame *caller = sample->sampled.caller;

	return open->shift->misleads_row
		       ? cfa_is_by_sp(step, caller) && !cfa_error(step, caller)
		       : open->shift->distance > 0 &&
				 sample->sampled.regs.value[REG_SP] == open->sp_at_call;
}

void returns_observe(struct inspection *in, const struct trail *trail, struct instruction *place,
		     const struct sample *sample, const struct step *step)
{
	void *tid = GUINT_TO_POINTER(sample->tid);
	struct open_shift *open = g_hash_table_lookup(in->returns->threads, tid);

	if (trail_has_same_caller(trail, sample)) {
		if (!cfa_is_by_sp(step, sample->sampled.caller))
			note_push(in, trail, sample);
		if (open && open->samples_left) {
			open->samples_left--;
			open->shift->is_expected |= makes_up_for(open, sample, step);
		}
		return;
	}
	struct shift *shift = shift_at(in, trail, place, sample, step);

	if (open)
		open->samples_left = 0;
	if (!shift)
		return;
	const struct open_shift fresh = {.shift = shift,
					 .sp_at_call = sample->sampled.regs.value[REG_SP] -
						       (uint64_t)shift->distance,
					 .samples_left = MOST_TO_ADJUST};

	g_hash_table_insert(in->returns->threads, tid, g_memdup2(&fresh, sizeof(fresh)));
}

struct instruction *returns_stand_in(struct inspection *in, struct instruction *instruction,
				     const struct stepper *stepper, const struct step *step)
{
	const struct true_frame *caller = stepper->sample->frames[step->frame]->caller;

	if (!instruction || !regset_any(step->wrong) || !cfa_is_by_sp(step, caller))
		return instruction;
	for (GSList *link = g_hash_table_lookup(in->returns->by_caller, instruction->function);
	     link; link = link->next) {
		struct shift *shift = link->data;

		if (!shift->misleads_row || !explains(shift, cfa_error(step, caller)))
			continue;
		struct instruction *stand_in = g_hash_table_lookup(shift->stand_ins, instruction);

		if (!stand_in) {
			stand_in = g_new0(struct instruction, 1);
			stand_in->address = instruction->address;
			stand_in->function = instruction->function;
			g_hash_table_insert(shift->stand_ins, instruction, stand_in);
		}
		return stand_in;
	}
	return instruction;
}

static void release_faults(const struct shift *shift)
{
	struct instruction *instruction, *stand_in;
	GHashTableIter all;

	for (g_hash_table_iter_init(&all, shift->stand_ins);
	     g_hash_table_iter_next(&all, (void **)&instruction, (void **)&stand_in);) {
		instruction->judged |= stand_in->judged;
		for (const GSList *link = stand_in->faults; link; link = link->next)
			audit_note(instruction, *(const struct code_fault *)link->data);
	}
}

static void note_violation(struct inspection *in, const struct shift *shift)
{
	struct code_fault *fault = regset_has(in->judged, REG_SP)
					   ? inspection_note(in, shift->exit, FAULT_ABI_VIOLATION,
							     REG_SP, shift->sample)
					   : NULL;

	if (fault)
		fault->hint =
			audit_keep(in->audit, g_strdup_printf("it returns with sp %" PRId64
							      " bytes too %s, which %s does "
							      "not expect",
							      ABS(shift->distance),
							      shift->distance < 0 ? "low" : "high",
							      shift->caller->name));
}

void returns_conclude(struct inspection *in)
{
	for (guint i = 0; i < in->returns->shifts->len; i++) {
		const struct shift *shift = in->returns->shifts->pdata[i];

		if (shift->is_expected)
			release_faults(shift);
		else
			note_violation(in, shift);
	}
}
