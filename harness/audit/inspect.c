#include "harness/audit/inspect.h"

#include "harness/audit/blame.h"
#include "harness/audit/diagnosis.h"
#include "harness/audit/endings.h"
#include "harness/audit/fragments.h"
#include "harness/audit/hooks.h"
#include "harness/audit/jit_tables.h"
#include "harness/audit/proofs.h"
#include "harness/audit/returns.h"
#include "harness/audit/signatures.h"
#include "harness/audit/vectors.h"
#include "harness/known/names.h"

struct code *inspection_code(struct inspection *in, const struct mapping *mapping)
{
	g_autofree char *label = mapping->unreadable && !mapping->module
					 ? g_strconcat(mapping->name, mapping->unreadable, NULL)
					 : NULL;
	const void *key = mapping->module ? (const void *)mapping->module
					  : g_intern_string(label ?: mapping->name);
	struct code *code = g_hash_table_lookup(in->codes, key);

	if (code)
		return code;
	const struct code wanted = code_key(in->checker.arch, mapping);

	code = g_hash_table_lookup(in->audit->code_index, &wanted);
	if (!code) {
		code = code_create(in->checker.arch, mapping, &in->audit->options->scope);
		g_ptr_array_add(in->audit->codes, code);
		in->audit->has_sframe |=
			mapping->module && mapping->module->image->kinds >> TABLE_SFRAME & 1;
		g_hash_table_add(in->audit->code_index, code);
	}
	g_hash_table_insert(in->codes, (void *)key, code);
	return code;
}

/* The code at PC, with its own *ADDRESS for it. NULL for QEMU's. */
static struct code *code_at(struct inspection *in, const struct space *space, uint64_t pc,
			    uint64_t *address)
{
	static const struct mapping nowhere = {.name = "[unmapped]"};
	const struct mapping *mapping = space_find(space, pc);

	*address = mapping && mapping->module ? pc - mapping->bias : pc;
	return mapping_is_qemu_sigreturn(mapping)
		       ? NULL
		       : inspection_code(in, mapping ? mapping : &nowhere);
}

struct instruction *inspection_place(struct inspection *in, const struct space *space, uint64_t pc)
{
	uint64_t address;
	struct code *code = code_at(in, space, pc, &address);

	return code ? code_instruction(code, address) : NULL;
}

/* NULL outside the selected modules. IN_CALL says that PC may be in the middle of a call. */
static struct instruction *instruction_at(struct inspection *in, const struct space *space,
					  uint64_t pc, bool in_call)
{
	uint64_t address;
	struct code *code = code_at(in, space, pc, &address);

	if (!code || !code->selected)
		return NULL;
	return in_call && in->has_every_instruction ? code_call_at(code, address)
						    : code_instruction(code, address);
}

static struct instruction *instruction_of(struct inspection *in, const struct sample *sample,
					  const struct true_frame *frame)
{
	return instruction_at(in, sample->space, frame_own_pc(frame), frame_is_in_call(frame));
}

struct regset inspection_judged_at(const struct inspection *in,
				   const struct instruction *instruction)
{
	return instruction && runtime_excuses(instruction->function->runtime, EXCUSES_REGISTERS)
		       ? regset_and(in->judged, REGSET_PC_SP)
		       : in->judged;
}

const struct runtime *inspection_generator(const struct space *space)
{
	const struct runtime *runtime = NULL;

	for (size_t i = 0; !runtime && i < space->count; i++) {
		if (space->mappings[i].module)
			runtime = module_generating_runtime(space->mappings[i].module);
	}
	return runtime;
}

const struct runtime *inspection_runtime_at(const struct instruction *place,
					    const struct space *space)
{
	return place->function->code->module ? place->function->runtime
					     : inspection_generator(space);
}

struct code_fault *inspection_note(const struct inspection *in, struct instruction *instruction,
				   enum fault_kind kind, int reg, uint64_t sample)
{
	return audit_note(instruction, (struct code_fault){.kind = kind,
							   .reg = reg,
							   .recording = in->recording,
							   .sample = sample});
}

static struct code_fault *note_step(const struct inspection *in, struct instruction *instruction,
				    const struct stepper *stepper, const struct step *step,
				    enum fault_kind kind, int reg)
{
	return audit_note(instruction, (struct code_fault){.kind = kind,
							   .reg = reg,
							   .recording = in->recording,
							   .sample = stepper->sample->number,
							   .table = step->table});
}

static void note_missing_row(struct inspection *in, struct instruction *instruction,
			     const struct stepper *stepper, const struct step *step)
{
	const enum fault_kind kind = step->status == ROW_DAMAGED ? FAULT_BAD_CFI
				     : step->unreadable		 ? FAULT_UNREADABLE
								 : FAULT_NO_CFI;
	struct code_fault *fault = note_step(in, instruction, stepper, step, kind, NO_REGISTER);

	if (fault)
		fault->hint = kind == FAULT_BAD_CFI ? step->damage : step->unreadable;
}

static void note_confirmed(struct instruction *instruction, const struct step *step,
			   const struct regs *truth)
{
	const struct regset right =
		regset_minus(truth->known, regset_or(step->wrong, step->undefined));

	regset_each (reg, right) {
		if (truth->value[reg])
			regset_add(&instruction->confirmed[step->entry->section->kind], reg);
	}
}

static void note_rules(struct inspection *in, struct instruction *instruction,
		       const struct stepper *stepper, const struct step *step, enum fault_kind kind,
		       struct regset regs)
{
	regset_each (reg, regs) {
		struct code_fault *fault = note_step(in, instruction, stepper, step, kind, reg);

		if (!fault)
			continue;
		diagnose(in->audit, stepper, step, fault);
		if (kind == FAULT_UNPROVEN)
			fault->hint =
				"it is right only while the callee leaves a scratch register alone";
	}
}

/* INSTRUCTION is NULL outside the selected modules. */
static void inspect_step(struct inspection *in, struct instruction *instruction,
			 const struct stepper *stepper, const struct step *step)
{
	const struct sample *sample = stepper->sample;
	const struct true_frame *caller = sample->frames[step->frame]->caller;
	const struct regset judged = inspection_judged_at(in, instruction);
	struct row_faults faults = row_faults_of(stepper, step, judged);

	if (caller && step->status == ROW_FOUND && hooks_observe(in, instruction, stepper, step))
		regset_remove(&faults.wrong, REG_PC);
	if (!instruction)
		return;
	instruction->judged |= !step->frame && step->status != ROW_ABSENT && faults.judged;
	instruction->excused |= !step->frame && step->status == ROW_FOUND && !faults.judged;
	if (!faults.judged)
		return;
	if (step->status != ROW_FOUND) {
		note_missing_row(in, instruction, stepper, step);
		return;
	}
	/* V8 puts arguments above the return address after the call, and its rows go by the latter.
	 */
	if (regset_has(faults.wrong, REG_SP) && !regset_has(step->wrong, REG_PC) &&
	    runtime_excuses(instruction->function->code->runtime, EXCUSES_SP)) {
		instruction->excused = true;
		return;
	}
	if (faults.idle_cfa) {
		struct code_fault *fault =
			note_step(in, instruction, stepper, step, FAULT_BAD_CFI, REG_SP);

		if (fault)
			diagnose_idle_cfa(in->audit, stepper, step, fault);
		return;
	}
	note_rules(in, instruction, stepper, step, FAULT_BAD_CFI, faults.wrong);
	note_rules(in, instruction, stepper, step, FAULT_NO_CFI, faults.undefined);
	if (!caller || regset_has(step->wrong, REG_SP))
		return;
	note_confirmed(instruction, step, &caller->regs);
	proofs_observe(in->audit, instruction, sample, step,
		       regset_and(judged, in->checker.preserved), in->recording);
	if (step->frame) {
		note_rules(in, instruction, stepper, step, FAULT_UNPROVEN, faults.borrowed);
		return;
	}
	if (step->row.return_address_signed && regset_has(judged, REG_PC) &&
	    !regset_has(regset_or(step->wrong, step->undefined), REG_PC))
		signatures_observe(in->signatures, instruction, stepper, step);
}

/* Each table by itself: an unwinder may read any one of them. */
static void inspect_tables(struct inspection *in, struct instruction *instruction,
			   const struct stepper *stepper, const struct step *step)
{
	bool lacks_sframe = step->status == ROW_FOUND && step->entry->section->kind != TABLE_SFRAME;
	struct step aside;

	inspect_step(in, returns_stand_in(in, instruction, stepper, step), stepper, step);
	if (!instruction)
		return;
	tables_each (kind, ALL_TABLES) {
		if (stepper_aside(stepper, kind, &aside)) {
			inspect_step(in, returns_stand_in(in, instruction, stepper, &aside),
				     stepper, &aside);
			lacks_sframe &= kind != TABLE_SFRAME;
		}
	}
	instruction->lacks_sframe |= lacks_sframe;
}

static void trail_destroy(void *data)
{
	struct trail *trail = data;

	true_frame_unref(trail->caller);
	g_array_unref(trail->halves);
	g_free(trail);
}

static struct trail *trail_of(struct inspection *in, uint32_t tid)
{
	struct trail *trail = g_hash_table_lookup(in->threads, GUINT_TO_POINTER(tid));

	if (!trail) {
		trail = g_new0(struct trail, 1);
		trail->halves = g_array_new(FALSE, FALSE, sizeof(struct second_half));
		g_hash_table_insert(in->threads, GUINT_TO_POINTER(tid), trail);
	}
	return trail;
}

static void trail_advance(struct trail *trail, struct instruction *place,
			  const struct sample *sample)
{
	trail->number = sample->number;
	trail->place = place;
	trail->has_truth = sample_has_truth(sample);
	trail->halves->len = 0;
	if (!trail->has_truth)
		return;
	true_frame_unref(trail->caller);
	trail->caller = true_frame_ref(sample->sampled.caller);
	trail->frame_count = sample->frame_count;
	trail->regs = sample->sampled.regs;
}

/* Samples share their outer frames. Frame 1 is always checked, as its callee may overwrite it. */
static size_t count_new_steps(const struct sample *sample, const struct true_frame *checked)
{
	size_t frame = MIN(2, sample->frame_count);

	for (size_t depth = true_frame_depth(checked); frame < sample->frame_count; frame++) {
		for (; depth > sample->frame_count - frame; depth--)
			checked = checked->caller;
		if (checked == sample->frames[frame])
			break;
	}
	return frame;
}

static void inspect_frames(struct inspection *in, const struct trail *trail,
			   struct instruction *place, const struct sample *sample)
{
	const size_t count = count_new_steps(sample, trail->caller);
	struct stepper stepper;
	const struct step *step;

	hooks_watch(in, place, sample);
	if (place) {
		fragments_observe(in, trail, place, sample);
		vector_lengths_watch(in, trail, place, sample);
	}
	stepper_init(&stepper, &in->checker, sample);
	while (stepper.next < count && (step = stepper_next(&stepper))) {
		struct instruction *instruction =
			instruction_of(in, sample, sample->frames[step->frame]);

		if (!step->frame && place) {
			const struct regset halves =
				vector_halves_judge(in, trail, place, sample, step);

			returns_observe(in, trail, place, sample, step);
			if (sample->sampled.caller)
				blame_observe(in, place, sample, step, halves);
		}
		inspect_tables(in, instruction, &stepper, step);
		vector_lengths_judge(in, instruction, &stepper);
	}
}

static void inspect_sample(struct inspection *in, const struct sample *sample)
{
	struct instruction *place =
		inspection_place(in, sample->space, sample->sampled.regs.value[REG_PC]);
	struct trail *trail = trail_of(in, sample->tid);

	in->audit->samples++;
	in->audit->truths[sample->truth]++;
	if (place) {
		place->ran = true;
		place->checked |= sample_has_truth(sample);
		place->excused |= regset_any(
			regset_and(regset_minus(in->judged, inspection_judged_at(in, place)),
				   in->checker.preserved));
	}
	if (sample_has_truth(sample))
		inspect_frames(in, trail, place, sample);
	else if (place)
		inspection_note(in, place,
				sample->truth == TRUTH_SWITCHING ? FAULT_SWITCHING
								 : FAULT_TRUTH_LOST,
				NO_REGISTER, sample->number);
	if (place)
		place->function->has_begun |= sample_has_truth(sample);
	trail_advance(trail, place, sample);
}

static void take_halves(struct inspection *in, const GArray *halves)
{
	for (guint i = 0; i < halves->len; i++) {
		const struct second_half *half = &g_array_index(halves, struct second_half, i);

		g_array_append_vals(trail_of(in, half->tid)->halves, half, 1);
	}
}

/* Those that came before the latest sample. Dropping them lets go of their mappings. */
static void take_violations(struct inspection *in, GArray *violations)
{
	for (guint i = 0; i < violations->len; i++) {
		struct placed_violation *placed =
			&g_array_index(violations, struct placed_violation, i);

		jit_tables_place_violation(in, placed);
		blame_violation(in, placed);
	}
	g_array_set_size(violations, 0);
}

static struct regset judged_regs(const struct arch *arch, const GPtrArray *names)
{
	struct regset judged = names->len ? (struct regset){0} : REGSET_ALL;

	for (guint i = 0; i < names->len; i++) {
		for (int reg = 0; reg < arch->reg_count; reg++) {
			if (register_name_matches(names->pdata[i], arch, reg))
				regset_add(&judged, reg);
		}
	}
	return judged;
}

bool inspect_recording(struct audit *audit, struct reader *reader, const char *recording,
		       struct fc_error *err)
{
	const struct summary *summary = reader_summary(reader);
	const char *every = summary_property(summary, "every");
	struct inspection in = {
		.audit = audit,
		.recording = recording,
		.judged = judged_regs(summary->arch, audit->options->registers),
		.has_every_instruction = !g_strcmp0(every, "new") || !g_strcmp0(every, "1"),
		.codes = g_hash_table_new(NULL, NULL),
		.signatures = signatures_create(),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, trail_destroy),
		.callees = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.returns = returns_create(),
		.lengths = vector_lengths_create(),
		.jit = jit_tables_create(audit, summary),
		.blame = blame_create(),
		.hooks = hooks_create(),
	};
	struct sample *sample;
	bool readable;

	checker_init(&in.checker, summary->arch, summary->signature_mask);
	reader_rest_modules(reader);
	while ((readable = reader_next(reader, &sample, err)) && sample) {
		take_violations(&in, reader_violations(reader));
		take_halves(&in, reader_second_halves(reader));
		jit_tables_place_sample(&in, sample);
		inspect_sample(&in, sample);
		sample_destroy(sample);
	}
	take_violations(&in, reader_violations(reader));
	hooks_conclude(&in);
	returns_conclude(&in);
	jit_tables_conclude(&in, summary);
	endings_conclude(&in, summary);
	signatures_conclude(in.signatures, audit, recording);
	blame_destroy(in.blame);
	returns_destroy(in.returns);
	vector_lengths_destroy(in.lengths);
	jit_tables_destroy(in.jit);
	hooks_destroy(in.hooks);
	g_hash_table_unref(in.threads);
	g_hash_table_unref(in.callees);
	signatures_destroy(in.signatures);
	g_hash_table_unref(in.codes);
	return readable;
}
