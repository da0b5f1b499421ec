#include "harness/scoring/pinning.h"

static void add_pin(struct pinned_recording *recording, struct pin wanted, uint64_t sample)
{
	for (guint i = recording->pins->len; i-- > 0;) {
		const struct pin *pin = &g_array_index(recording->pins, struct pin, i);

		if (pin->verdict == wanted.verdict && pin->setting == wanted.setting &&
		    pin->first == wanted.first && pin->last == wanted.last &&
		    regset_equal(pin->regs, wanted.regs) &&
		    !extras_compare(pin->extras, wanted.extras)) {
			ranges_add(pin->samples, sample);
			return;
		}
	}
	wanted.samples = ranges_create();
	ranges_add(wanted.samples, sample);
	g_array_append_val(recording->pins, wanted);
}

/* One pin for each run of frames in which REG has PIN's fault. */
static void pin_runs(struct pinned_recording *recording, struct pin pin, int reg,
		     const struct trial *trial)
{
	const GArray *marks = trial->marks.list;
	bool open = false;

	for (guint i = 0; i < marks->len; i++) {
		const struct mark *mark = &g_array_index(marks, struct mark, i);

		if (mark->verdict != pin.verdict || !regset_has(mark->regs, reg))
			continue;
		if (open && mark->frame > pin.last + 1) {
			add_pin(recording, pin, trial->sample->number);
			open = false;
		}
		pin.first = open ? pin.first : mark->frame;
		pin.last = mark->frame;
		open = true;
	}
	/* Samples of any depth then share a pin. */
	if (pin.first != NO_FRAME && pin.last + 1 == trial->marks.right_frames)
		pin.last = PIN_TO_END;
	add_pin(recording, pin, trial->sample->number);
}

void pinning_observe(struct pins *seen, const struct scoring *scoring, bool strict)
{
	struct pinned_recording *recording =
		pins_recording(seen, scoring->block->key, scoring->block->recording->arch);

	for (const struct trial *trial = scoring->trials; trial < scoring->trials + scoring->count;
	     trial++) {
		if (has_extras(scoring, trial))
			add_pin(recording,
				(struct pin){.setting = scoring->setting,
					     .verdict = VERDICT_REGRESSED,
					     .regs = regset_of(REG_PC),
					     .first = NO_FRAME,
					     .last = NO_FRAME,
					     .extras = trial->marks.extras},
				trial->sample->number);
		for (enum verdict verdict = 0; verdict < FAULT_KINDS; verdict++) {
			regset_each (reg, trial->judgement.faults[verdict]) {
				const struct pin pin = {.setting = scoring->setting,
							.verdict = verdict,
							.regs = regset_of(reg),
							.first = NO_FRAME,
							.last = NO_FRAME};

				if (verdict_fails(verdict, strict) && scoring->by_frames)
					pin_runs(recording, pin, reg, trial);
				else if (verdict_fails(verdict, strict))
					add_pin(recording, pin, trial->sample->number);
			}
		}
	}
}
