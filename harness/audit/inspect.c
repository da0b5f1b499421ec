#include "harness/audit/inspect.h"

#include "harness/audit/diagnosis.h"
#include "harness/audit/proofs.h"
#include "harness/audit/signatures.h"
#include "harness/known/names.h"

struct inspection {
	struct audit *audit;
	const char *recording;
	struct checker checker;
	struct regset judged;
	bool has_every_instruction;
	GHashTable *codes; /* by struct module, or by a mapping's interned name */
	struct signatures *signatures;
	struct sample *previous;
};

static struct code *code_of(struct inspection *in, const struct mapping *mapping)
{
	const void *key =
		mapping->module ? (const void *)mapping->module : g_intern_string(mapping->name);
	struct code *code = g_hash_table_lookup(in->codes, key);
	GPtrArray *all = in->audit->codes;

	if (code)
		return code;
	for (guint i = 0; !code && i < all->len; i++) {
		if (code_is(all->pdata[i], in->checker.arch, mapping))
			code = all->pdata[i];
	}
	if (!code) {
		code = code_create(in->checker.arch, mapping, &in->audit->options->scope);
		g_ptr_array_add(all, code);
	}
	g_hash_table_insert(in->codes, (void *)key, code);
	return code;
}

/* NULL outside the selected modules. IN_CALL says that PC may be in the middle of a call. */
static struct instruction *instruction_at(struct inspection *in, const struct space *space,
					  uint64_t pc, bool in_call)
{
	static const struct mapping nowhere = {.name = "[unmapped]"};
	const struct mapping *mapping = space_find(space, pc);

	if (mapping_is_qemu_sigreturn(mapping))
		return NULL;
	struct code *code = code_of(in, mapping ? mapping : &nowhere);
	const uint64_t address = mapping && mapping->module ? pc - mapping->bias : pc;

	if (!code->selected)
		return NULL;
	return in_call && in->has_every_instruction ? code_call_at(code, address)
						    : code_instruction(code, address);
}

static struct instruction *instruction_of(struct inspection *in, const struct sample *sample,
					  const struct true_frame *frame)
{
	return instruction_at(in, sample->space, frame_own_pc(frame), frame_is_in_call(frame));
}

/* INSTRUCTION may be NULL. */
static struct regset judged_at(const struct inspection *in, const struct instruction *instruction)
{
	return !instruction || module_preserves_registers(instruction->function->code->module)
		       ? in->judged
		       : regset_and(in->judged, REGSET_PC_SP);
}

static struct fault *note_fault(const struct inspection *in, struct instruction *instruction,
				enum fault_kind kind, int reg, uint64_t sample)
{
	return audit_note(instruction, (struct fault){.kind = kind,
						      .reg = reg,
						      .recording = in->recording,
						      .sample = sample});
}

static void note_missing_row(struct inspection *in, struct instruction *instruction,
			     const struct sample *sample, const struct step *step)
{
	const bool absent = step->status == ROW_ABSENT;
	struct fault *fault = note_fault(in, instruction, absent ? FAULT_NO_CFI : FAULT_BAD_CFI,
					 NO_REGISTER, sample->number);

	if (fault)
		fault->hint = absent ? NULL : "the instructions of its FDE are malformed";
}

static void note_return_address(struct instruction *instruction, const struct true_frame *frame)
{
	regset_each (reg, frame->caller->violated) {
		if (frame->regs.value[reg] == frame->caller->regs.value[REG_PC])
			regset_add(&instruction->holds_return_address, reg);
	}
}

static void note_clobbers(struct instruction *instruction, struct regset clobbered)
{
	struct function *function = instruction->function;

	if (regset_any(clobbered) && !regset_any(function->clobbered))
		function->clobbered_at = instruction->address;
	function->clobbered = regset_or(function->clobbered, clobbered);
}

static void note_confirmed(struct instruction *instruction, const struct step *step,
			   const struct regs *truth)
{
	const struct regset right =
		regset_minus(truth->known, regset_or(step->wrong, step->undefined));

	regset_each (reg, right) {
		if (truth->value[reg])
			regset_add(&instruction->confirmed, reg);
	}
}

static void note_rules(struct inspection *in, struct instruction *instruction,
		       const struct stepper *stepper, enum fault_kind kind, struct regset regs)
{
	regset_each (reg, regs) {
		struct fault *fault =
			note_fault(in, instruction, kind, reg, stepper->sample->number);

		if (fault)
			diagnose(in->audit, stepper, &stepper->step, fault);
		if (fault && kind == FAULT_UNPROVEN)
			fault->hint =
				"it is right only while the callee leaves a scratch register alone";
	}
}

static void inspect_step(struct inspection *in, const struct stepper *stepper,
			 const struct step *step)
{
	const struct sample *sample = stepper->sample;
	const struct true_frame *caller = sample->frames[step->frame]->caller;
	struct instruction *instruction = instruction_of(in, sample, sample->frames[step->frame]);

	const struct row_faults faults = row_faults_of(stepper, step, in->judged);

	if (!instruction || !faults.judged)
		return;
	if (step->status != ROW_FOUND) {
		note_missing_row(in, instruction, sample, step);
		return;
	}
	if (faults.idle_cfa) {
		struct fault *fault =
			note_fault(in, instruction, FAULT_BAD_CFI, REG_SP, sample->number);

		if (fault)
			diagnose_idle_cfa(in->audit, stepper, step, fault);
		return;
	}
	const struct regset judged = judged_at(in, instruction);
	note_rules(in, instruction, stepper, FAULT_BAD_CFI, faults.wrong);
	note_rules(in, instruction, stepper, FAULT_NO_CFI, faults.undefined);
	if (!caller || regset_has(step->wrong, REG_SP))
		return;
	note_confirmed(instruction, step, &caller->regs);
	proofs_observe(in->audit, instruction, sample, step,
		       regset_and(judged, in->checker.preserved), in->recording);
	if (step->frame) {
		note_rules(in, instruction, stepper, FAULT_UNPROVEN, faults.borrowed);
		return;
	}
	note_clobbers(instruction, regset_and(step->wrong, caller->violated));
	if (step->row.return_address_signed && regset_has(judged, REG_PC) &&
	    !regset_has(regset_or(step->wrong, step->undefined), REG_PC))
		signatures_observe(in->signatures, instruction, stepper, step);
}

/* Samples share their outer frames. Frame 1 is always checked, as its callee may overwrite it. */
static bool was_checked_before(const struct sample *previous, const struct sample *sample,
			       size_t frame)
{
	const size_t depth = sample->frame_count - frame;

	return frame > 1 && previous && previous->truth == TRUTH_KNOWN &&
	       depth < previous->frame_count &&
	       previous->frames[previous->frame_count - depth] == sample->frames[frame];
}

static void inspect_sample(struct inspection *in, const struct sample *sample)
{
	struct instruction *instruction =
		instruction_at(in, sample->space, sample->sampled.regs.value[REG_PC], false);
	struct stepper stepper;
	const struct step *step;

	in->audit->samples++;
	in->audit->truths[sample->truth]++;
	if (instruction) {
		instruction->ran = true;
		instruction->checked |= sample->truth == TRUTH_KNOWN;
		if (sample->truth == TRUTH_LOST)
			note_fault(in, instruction, FAULT_TRUTH_LOST, NO_REGISTER, sample->number);
	}
	if (sample->truth != TRUTH_KNOWN)
		return;
	if (instruction && sample->sampled.caller)
		note_return_address(instruction, &sample->sampled);
	stepper_init(&stepper, &in->checker, sample);
	while (stepper.next < sample->frame_count &&
	       !was_checked_before(in->previous, sample, stepper.next) &&
	       (step = stepper_next(&stepper)))
		inspect_step(in, &stepper, step);
}

/* i386 code learns its own address from `mov (%esp), %ebx; ret`. That is a result, not a loss. */
static bool is_pc_thunk(const struct violation *violation, const struct instruction *exit, int reg)
{
	enum {
		ONE_LOAD = 3
	};

	return exit && violation->return_pc - violation->entry_pc == ONE_LOAD &&
	       regset_has(exit->holds_return_address, reg);
}

/* After a tail call the function that returns need not be the one that lost the register. */
static void note_violation(struct inspection *in, const struct placed_violation *placed)
{
	const struct violation *violation = &placed->violation;
	struct instruction *entry = instruction_at(in, placed->space, violation->entry_pc, false);
	struct instruction *exit = instruction_at(in, placed->space, violation->return_pc, false);
	const struct regset regs = regset_and(violation->regs, judged_at(in, exit ? exit : entry));

	regset_each (reg, regs) {
		if (is_pc_thunk(violation, exit, reg))
			continue;
		struct function *entered = entry ? entry->function : NULL;
		const bool before_tail_call = entered && (!exit || exit->function != entered) &&
					      regset_has(entered->clobbered, reg);
		struct instruction *blamed =
			before_tail_call ? code_instruction(entered->code, entered->clobbered_at)
					 : exit;
		struct fault *fault = blamed ? note_fault(in, blamed, FAULT_ABI_VIOLATION, reg,
							  MAX(placed->next_sample, 1) - 1)
					     : NULL;

		if (fault)
			fault->hint =
				before_tail_call
					? "it is changed here, and not restored before a tail call"
					: "it returns with another value than it was called with";
	}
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
		audit,
		recording,
		.judged = judged_regs(summary->arch, audit->options->registers),
		.has_every_instruction = !g_strcmp0(every, "new") || !g_strcmp0(every, "1"),
		.codes = g_hash_table_new(NULL, NULL),
		.signatures = signatures_create(),
	};
	struct sample *sample;
	bool readable;

	checker_init(&in.checker, summary->arch, summary->signature_mask);
	while ((readable = reader_next(reader, &sample, err)) && sample) {
		inspect_sample(&in, sample);
		g_clear_pointer(&in.previous, sample_destroy);
		in.previous = sample;
	}
	const GArray *violations = reader_violations(reader);

	for (guint i = 0; i < violations->len; i++)
		note_violation(&in, &g_array_index(violations, struct placed_violation, i));
	signatures_conclude(in.signatures, audit, recording);
	g_clear_pointer(&in.previous, sample_destroy);
	signatures_destroy(in.signatures);
	g_hash_table_unref(in.codes);
	return readable;
}
