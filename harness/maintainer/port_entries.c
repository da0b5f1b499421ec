#include "harness/maintainer/port_entries.h"

struct port_run {
	struct run_options options; /* first, so that a job leads back here */
	uint64_t mask;
	struct port_row *rows;
};

static void pack_for_mask(struct input *input, const struct trial *trial, uint64_t mask)
{
	input_build(input, trial->sample, &trial->how);
	input->view.regs = (struct regset){0};
	input_pack_perf(input, &trial->sample->sampled.regs, &trial->how, mask);
	input->message.n_regs_mapping = input->message.n_regs;
}

/* INPUTS, unless NULL, has room for each sample as MASK packs it. */
static GArray *ask(struct subject *subject, const struct sample_block *block, enum layout layout,
		   struct input *inputs, uint64_t mask, struct fc_error *err)
{
	enum {
		PATIENCE = 3 /* crashes in a row; each costs a process start */
	};
	const struct presentation how =
		replay_presentation(subject->options, block->recording, layout);
	g_autoptr(GArray) trials = trials_create(0);

	for (guint i = 0; i < block->samples->len; i++) {
		struct trial trial = trial_of(block->samples->pdata[i], &how);

		if (inputs)
			pack_for_mask(trial.input = &inputs[i], &trial, mask);
		g_array_append_val(trials, trial);
	}
	return trials_run(subject, (struct trial *)trials->data, trials->len,
			  &(struct trial_policy){.patience = PATIENCE, .forgives = true}, err)
		       ? g_steal_pointer(&trials)
		       : NULL;
}

static bool is_better_example(const struct port_row *row, enum verdict verdict,
			      const struct example *example)
{
	if (!row->faulty || verdict != row->judgement.verdict)
		return !row->faulty || verdict < row->judgement.verdict;
	return (strcmp(example->recording, row->example.recording)
			?: (example->sample > row->example.sample) - 1) < 0;
}

/* A kernel's trampoline is in a vDSO that has CFI. The sample entry cannot be told of QEMU's. */
static bool has_qemu_trampoline(const struct sample *sample)
{
	for (size_t i = 0; i < sample->frame_count; i++) {
		if (mapping_is_qemu_sigreturn(
			    space_find(sample->space, sample->frames[i]->regs.value[REG_PC])))
			return true;
	}
	return false;
}

static void count(struct port_row *row, const struct sample_block *block, const struct trial *own,
		  const struct trial *other)
{
	const struct judgement left = marks_beyond(&own->marks, &other->marks,
						   1U << VERDICT_BAD_GUESS | 1U << VERDICT_DOUBT);
	const struct example example = {.recording = block->recording->path,
					.sample = own->sample->number};

	if (own->sample->truth != TRUTH_KNOWN || has_qemu_trampoline(own->sample))
		return;
	row->complete += own->evidence.kind == EVIDENCE_COMPLETE;
	row->whole_stacks += own->evidence.kind == EVIDENCE_COMPLETE && own->judgement.whole_stack;
	row->samples += own->judgement.verdict != VERDICT_NOT_RUN;
	row->shared += left.verdict == VERDICT_PASS && own->judgement.verdict < VERDICT_BAD_GUESS;
	if (left.verdict == VERDICT_PASS)
		return;
	if (is_better_example(row, left.verdict, &example)) {
		row->judgement = left;
		row->example = example;
	}
	row->faulty++;
}

static bool judge_block(const struct job *job, const struct sample_block *block,
			struct fc_error *err)
{
	const struct port_run *run = (const struct port_run *)job->options;
	const struct arch *arch = block->recording->arch;

	for (int row = 0; row < PORT_ROWS; row++) {
		const bool is_perf = row == PORT_PERF_ROW;
		const enum layout layout = is_perf ? LAYOUT_PERF : (enum layout)row;
		const uint64_t mask = run->mask ?: arch_perf_mask(arch);

		if (!layout_exists_on(layout, arch))
			continue;
		g_autofree struct input *inputs =
			is_perf ? g_new(struct input, block->samples->len) : NULL;
		g_autoptr(GArray) own =
			ask(job->subjects->pdata[is_perf ? LIBDW_PERF : LIBDW_SAMPLE], block,
			    layout, inputs, mask, err);
		g_autoptr(GArray) other = own ? ask(job->subjects->pdata[LIBDW_CALLBACKS], block,
						    layout, inputs, mask, err)
					      : NULL;

		if (!other)
			return false;
		g_mutex_lock(job->lock);
		for (guint i = 0; i < own->len; i++)
			count(&run->rows[row], block, &g_array_index(own, struct trial, i),
			      &g_array_index(other, struct trial, i));
		g_mutex_unlock(job->lock);
	}
	return true;
}

bool port_entries_judge(const struct run_options *options, uint64_t preferred_mask,
			struct port_row rows[PORT_ROWS], struct fc_error *err)
{
	struct port_run run = {.options = *options, .mask = preferred_mask, .rows = rows};

	run.options.judge_block = judge_block;
	run.options.expectations = NULL;
	AUTO(results) unused = run_check(&run.options, err);

	return unused;
}
