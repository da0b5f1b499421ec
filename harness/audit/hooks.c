#include "harness/audit/hooks.h"

#include <inttypes.h>

#include "harness/audit/diagnosis.h"

enum {
	/* A tracer's hook and the string function of an overflow are a few calls from the victim.
	 */
	WATCHED_FRAMES = 8,
};

/* Where a row has found the true return address. */
struct slot {
	uint64_t address, word; /* the address is 0 if there is none */
	uint64_t caller_pc, caller_sp;
};

struct watched_thread {
	GArray *slots; /* by the number of frames outside */
	struct instruction *latest;
	size_t frame_count; /* of the latest sample */
};

struct held_fault {
	struct instruction *at;
	struct code_fault fault;
};

/* A value that has been seen to take the place of a return address. */
struct overwrite {
	uint64_t value;		    /* the key */
	struct instruction *writer; /* NULL if no sample showed it */
	uint64_t sample;
	const struct function *victim;
	bool certain; /* a callee wrote it, or a return has gone there */
	GHashTable
		*faults; /* struct held_fault, by their instruction's `confirmed` for the table */
};

struct hooks {
	GHashTable *threads, *overwrites;
	GPtrArray *in_order; /* the overwrites */
};

static void watched_thread_destroy(void *data)
{
	g_array_unref(((struct watched_thread *)data)->slots);
	g_free(data);
}

static void overwrite_destroy(void *data)
{
	g_hash_table_unref(((struct overwrite *)data)->faults);
	g_free(data);
}

struct hooks *hooks_create(void)
{
	struct hooks *hooks = g_new(struct hooks, 1);

	*hooks = (struct hooks){
		.threads = g_hash_table_new_full(NULL, NULL, NULL, watched_thread_destroy),
		.overwrites = g_hash_table_new(g_int64_hash, g_int64_equal),
		.in_order = g_ptr_array_new_with_free_func(overwrite_destroy)};
	return hooks;
}

void hooks_destroy(struct hooks *hooks)
{
	if (!hooks)
		return;
	g_hash_table_unref(hooks->threads);
	g_hash_table_unref(hooks->overwrites);
	g_ptr_array_unref(hooks->in_order);
	g_free(hooks);
}

static struct watched_thread *thread_of(struct hooks *hooks, const struct sample *sample)
{
	struct watched_thread *thread =
		g_hash_table_lookup(hooks->threads, GUINT_TO_POINTER(sample->tid));

	if (!thread) {
		thread = g_new0(struct watched_thread, 1);
		thread->slots = g_array_new(FALSE, TRUE, sizeof(struct slot));
		g_hash_table_insert(hooks->threads, GUINT_TO_POINTER(sample->tid), thread);
	}
	return thread;
}

static struct slot *slot_of(struct watched_thread *thread, const struct sample *sample,
			    size_t frame)
{
	return &g_array_index(thread->slots, struct slot, sample->frame_count - 1 - frame);
}

static bool read_word(const struct arch *arch, const struct sample *sample, uint64_t address,
		      uint64_t *word)
{
	struct cursor c = sample_memory(sample, address, arch->big_endian);

	*word = cursor_uint(&c, arch->word_size);
	return cursor_ok(&c);
}

static void note_overwrite(struct inspection *in, uint64_t word, struct instruction *writer,
			   const struct sample *sample, bool by_callee)
{
	const uint64_t value =
		arch_return_address(in->checker.arch, word & ~in->checker.signature_mask);
	struct overwrite *overwrite = g_hash_table_lookup(in->hooks->overwrites, &value);

	if (!overwrite) {
		overwrite = g_new0(struct overwrite, 1);
		overwrite->value = value;
		overwrite->faults = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		g_hash_table_add(in->hooks->overwrites, overwrite);
		g_ptr_array_add(in->hooks->in_order, overwrite);
	}
	if (!overwrite->writer) {
		overwrite->writer = writer;
		overwrite->sample = sample->number;
	}
	overwrite->certain |= writer && by_callee;
}

void hooks_watch(struct inspection *in, struct instruction *place, const struct sample *sample)
{
	struct watched_thread *thread = thread_of(in->hooks, sample);
	const struct instruction *before = thread->latest;
	const bool is_next = place && before && before->function == place->function &&
			     thread->frame_count == sample->frame_count &&
			     place->address - before->address < MAX_INSN_SIZE;

	g_array_set_size(thread->slots, (guint)sample->frame_count);
	for (size_t frame = 0; frame < MIN(WATCHED_FRAMES, sample->frame_count - 1); frame++) {
		struct slot *slot = slot_of(thread, sample, frame);
		const struct regs *caller = &sample->frames[frame + 1]->regs;
		uint64_t word;

		/* A slot that has been popped is anyone's to use. */
		if (slot->caller_pc != caller->value[REG_PC] ||
		    slot->caller_sp != caller->value[REG_SP] ||
		    slot->address < sample->frames[frame]->regs.value[REG_SP] ||
		    !read_word(in->checker.arch, sample, slot->address, &word) ||
		    word == slot->word)
			continue;
		note_overwrite(in, word, is_next ? thread->latest : NULL, sample, frame > 0);
		slot->word = word;
	}
	thread->latest = place;
	thread->frame_count = sample->frame_count;
}

/* Whether the instruction of STEP, at frame 0, is about to return to where its row says. */
static bool returns_by(const struct inspection *in, const struct sample *sample,
		       const struct step *step)
{
	const struct regs *regs = &sample->sampled.regs;
	const struct derivation *pc = &step->regs[REG_PC];
	const uint64_t address = regs->value[REG_PC] - step->mapping->bias;

	if (image_classify(step->mapping->module->image, address).kind != INSN_RETURN)
		return false;
	return machine_of(in->checker.arch)->call_push ? pc->lowest_read == regs->value[REG_SP]
						       : pc->lowest_read == pc->read_end;
}

bool hooks_observe(struct inspection *in, struct instruction *at, const struct stepper *stepper,
		   const struct step *step)
{
	const struct sample *sample = stepper->sample;
	const struct derivation *pc = &step->regs[REG_PC];
	const struct regs *caller = &sample->frames[step->frame + 1]->regs;
	struct slot *slot = slot_of(thread_of(in->hooks, sample), sample, step->frame);

	if (!regset_has(step->wrong, REG_PC)) {
		*slot = (struct slot){.caller_pc = caller->value[REG_PC],
				      .caller_sp = caller->value[REG_SP]};
		if (pc->status == DERIVED && pc->read_count == 1 &&
		    read_word(in->checker.arch, sample, pc->lowest_read, &slot->word))
			slot->address = pc->lowest_read;
		return false;
	}
	struct overwrite *overwrite =
		pc->status == DERIVED && !regset_has(step->wrong, REG_SP)
			? g_hash_table_lookup(in->hooks->overwrites, &pc->value)
			: NULL;

	if (!overwrite)
		return false;
	overwrite->certain |= !step->frame && returns_by(in, sample, step);
	if (!overwrite->victim)
		overwrite->victim = inspection_place(in, sample->space,
						     frame_own_pc(sample->frames[step->frame]))
					    ->function;
	void *key = at ? &at->confirmed[step->entry->section->kind] : NULL;

	if (key && !g_hash_table_contains(overwrite->faults, key)) {
		struct held_fault held = {.at = at,
					  .fault = {.kind = FAULT_BAD_CFI,
						    .reg = REG_PC,
						    .recording = in->recording,
						    .sample = sample->number,
						    .table = step->table}};

		diagnose(in->audit, stepper, step, &held.fault);
		g_hash_table_insert(overwrite->faults, key, g_memdup2(&held, sizeof(held)));
	}
	return true;
}

/* If the writer is not selected, the victim's finding names it: the result must not be clean. */
static void report_overwrite(struct inspection *in, const struct overwrite *overwrite,
			     struct instruction *in_victim)
{
	struct instruction *writer = overwrite->writer;
	struct instruction *at = writer && writer->function->selected ? writer : in_victim;
	struct code_fault *fault =
		at ? inspection_note(in, at, FAULT_ABI_VIOLATION, REG_PC, overwrite->sample) : NULL;

	if (fault)
		fault->hint = audit_keep(
			in->audit,
			g_strdup_printf(
				"the saved return address of %s was overwritten by %s, with "
				"0x%" PRIx64,
				overwrite->victim->name,
				writer ? writer->function->name : "code that was not sampled",
				overwrite->value));
}

void hooks_conclude(struct inspection *in)
{
	for (guint i = 0; regset_has(in->judged, REG_PC) && i < in->hooks->in_order->len; i++) {
		const struct overwrite *overwrite = in->hooks->in_order->pdata[i];
		const struct held_fault *held, *first = NULL;
		GHashTableIter faults;

		for (g_hash_table_iter_init(&faults, overwrite->faults);
		     g_hash_table_iter_next(&faults, NULL, (void **)&held);) {
			if (!overwrite->certain)
				audit_note(held->at, held->fault);
			if (!first || held->fault.sample < first->fault.sample)
				first = held;
		}
		if (overwrite->certain && overwrite->victim)
			report_overwrite(in, overwrite, first ? first->at : NULL);
	}
}
