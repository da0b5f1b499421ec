#include "harness/maintainer/keep_steps.h"

#include <inttypes.h>

#include "harness/format/reader.h"

enum {
	/* A test should be small enough to read. */
	MOST_FRAMES = 16,
	MOST_STACK_BYTES = 128 << 10,
};

/* The registers of FRAME that the input allows, and that are found in the wished way. */
static struct regset wished_regs(const struct trial *trial, const struct arch_support *support,
				 size_t frame, const struct step_wish *wish)
{
	const struct way *way = trial->evidence.ways[frame];
	struct regset left = regset_minus(regset_and(way->judged, support->regs),
					  obstructed_regs(&way->obstacles));
	struct regset wished = {0};

	while (regset_any(left)) {
		const struct rule_group group = facts_take(&way->facts, &trial->checker, &left);

		if (features_within(&wish->requirements, &group.features))
			wished = regset_or(wished, group.regs);
	}
	return wished;
}

/* Those of REGS that the wished fault spoils first in FRAME. A fault of the frame spoils its pc. */
static struct regset faulty_regs(const struct trial *trial, size_t frame, struct regset regs,
				 unsigned verdicts)
{
	struct regset faulty = {0}, earlier = {0};

	for (guint i = 0; trial->marks.list && i < trial->marks.list->len; i++) {
		const struct mark *mark = &g_array_index(trial->marks.list, struct mark, i);

		if (mark->frame < frame)
			earlier = regset_or(earlier, mark->regs);
		else if (mark->frame == frame && verdicts >> mark->verdict & 1)
			faulty = regset_or(faulty, verdict_is_fatal(mark->verdict)
							   ? regs
							   : regset_and(mark->regs, regs));
	}
	return regset_minus(faulty, earlier);
}

/* Whether the answer lacks what write_step() asks for: the pcs up to FRAME, and REGS in that. */
static bool step_fails(const struct trial *trial, size_t frame, struct regset regs)
{
	for (guint i = 0; trial->marks.list && i < trial->marks.list->len; i++) {
		const struct mark *mark = &g_array_index(trial->marks.list, struct mark, i);
		const bool spoils_value = mark->verdict <= VERDICT_LOST_REGISTER ||
					  mark->verdict == VERDICT_UNSUPPORTED;

		if (spoils_value && mark->frame <= frame &&
		    (regset_has(mark->regs, REG_PC) ||
		     (mark->frame == frame && regset_any(regset_and(mark->regs, regs)))))
			return true;
	}
	return false;
}

static void write_step(struct reproducer *out, const struct trial *trial, size_t frame,
		       struct regset regs, const char *recording)
{
	g_autofree char *name = g_path_get_basename(recording);
	struct sample_message message = trial->input->message;

	/* What lies beyond the step is some other test's. */
	message.frame_limit = (uint32_t)frame + 1;
	reproducer_line(out, "# sample %" PRIu64 " of %s", trial->sample->number,
			g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_'));
	reproducer_input(out, &message);
	reproducer_space(out, message.pid, trial->sample->space);
	for (size_t i = 0; i <= frame; i++)
		reproducer_value(out, i, REG_PC, trial->sample->frames[i]->regs.value[REG_PC],
				 true);
	regset_each (reg, regset_minus(regs, regset_of(REG_PC)))
		reproducer_value(out, frame, reg, trial->sample->frames[frame]->regs.value[reg],
				 true);
	reproducer_call(out, &message);
	reproducer_exit(out, message.pid);
}

static bool try_sample(struct reproducer *out, struct subject *subject,
		       const struct recording *recording, const struct sample *sample,
		       const struct step_wish *wish, enum kept_step *kept, struct fc_error *err)
{
	const struct arch_support *support =
		description_arch(&subject->unwinder->description, recording->arch);
	const struct presentation how =
		replay_presentation(subject->options, recording, wish->layout);
	__attribute__((cleanup(trial_deinit))) struct trial trial = trial_of(sample, &how);
	struct input input;

	trial.input = trial_present(&trial, &input, NULL);
	input.message.flags = SAMPLE_MAY_WARM_UP;
	const size_t end =
		MIN(MIN(trial.evidence.first_obstructed, sample->frame_count), MOST_FRAMES);

	for (size_t frame = 0; frame < end && input.message.stack_size <= MOST_STACK_BYTES;
	     frame++) {
		struct regset regs = wished_regs(&trial, support, frame, wish);
		bool is_telling = false;

		if (regset_any(regs) && !trial.answer &&
		    !trials_run(subject, &trial, 1,
				&(struct trial_policy){.patience = 1,
						       .keeps_answers = true,
						       .locates_crashes = true},
				err))
			return false;
		if (wish->verdicts)
			regs = faulty_regs(&trial, frame, regs, wish->verdicts);
		/* Zero is what a broken unwinder gives most readily. */
		regset_each (reg, regs)
			is_telling |= sample->frames[frame]->regs.value[reg] != 0;
		if (is_telling) {
			write_step(out, &trial, frame, regs, recording->path);
			*kept = step_fails(&trial, frame, regs) ? STEP_FAILS : STEP_PASSES;
			break;
		}
	}
	return true;
}

bool keep_step(struct reproducer *out, struct subject *subject, const struct recording *recording,
	       const struct step_wish *wish, enum kept_step *kept, struct fc_error *err)
{
	AUTO(reader) reader = reader_open(recording->path, err);

	*kept = STEP_NOT_FOUND;
	while (reader && *kept == STEP_NOT_FOUND) {
		AUTO(sample) sample = NULL;

		if (!reader_next(reader, &sample, err))
			return false;
		if (!sample)
			break;
		if (sample->truth == TRUTH_KNOWN &&
		    !try_sample(out, subject, recording, sample, wish, kept, err))
			return false;
	}
	return reader;
}
