#include "harness/scoring/pinned.h"

/* The first release gave up on a block after a few failures in a row, and pinned no more of it. */
static uint64_t given_up_from(const struct pin *pin, const struct sample_block *block)
{
	const uint64_t first = ((struct sample *)block->samples->pdata[0])->number;

	for (guint i = 0;
	     pin->verdict == VERDICT_CRASH && pin->first == NO_FRAME && i < pin->samples->len;
	     i++) {
		const struct range *range = &g_array_index(pin->samples, struct range, i);

		if (range->first >= first && range->last - range->first >= 3)
			return range->last + 1;
	}
	return UINT64_MAX;
}

/* The one place that decides in which samples of a block the pins are the whole truth. */
static uint64_t exact_below(const struct pinned *pinned, bool is_listed, bool is_whole)
{
	const struct scoring *scoring = pinned->scoring;
	const struct expectations *expectations = pinned->expectations;
	const bool derived = scoring->setting->suite->derives_inputs;
	bool has_fatal = false;
	uint64_t below = UINT64_MAX;

	for (guint i = 0; i < pinned->pins->len; i++) {
		const struct pin *pin = pinned->pins->pdata[i];

		has_fatal |= verdict_is_fatal(pin->verdict);
		below = MIN(below, given_up_from(pin, scoring->block));
	}
	/* A labelled recording without pins had no faults, if this very version was pinned. */
	const bool is_covered =
		is_listed || (scoring->block->recording->label && !derived &&
			      !expectations->inherits && !expectations->pins->is_partial);
	/* A case chooses other samples from a part, and a whole run gives up on crashes early. */
	const bool asks_the_same = is_whole || (!derived && !has_fatal);
	/* A catalogue's pins may be of other settings; then its entries decide alone. */
	const bool is_other_setting = derived && expectations->is_catalogue && !pinned->pins->len;
	/* Another version that is rid of a crash shows the known faults behind it. */
	const bool may_get_further = expectations->inherits && has_fatal;

	return is_covered && asks_the_same && !is_other_setting && !may_get_further ? below : 0;
}

void pinned_init(struct pinned *pinned, const struct run_options *options,
		 const struct scoring *scoring)
{
	*pinned = (struct pinned){
		.scoring = scoring, .pins = g_ptr_array_new(), .own_pins = g_ptr_array_new()};
	if (!options->expectations || options->seen)
		return;
	pinned->expectations = options->expectations->pdata[scoring->unwinder];
	const struct pinned_recording *recording =
		g_tree_lookup(pinned->expectations->pins->recordings, scoring->block->key);
	const bool is_listed = recording && recording->arch == scoring->block->recording->arch;

	for (guint i = 0; is_listed && i < recording->pins->len; i++) {
		struct pin *pin = &g_array_index(recording->pins, struct pin, i);

		if (pin->setting == scoring->setting)
			g_ptr_array_add(pinned->pins, pin);
	}
	pinned->exact_below =
		exact_below(pinned, is_listed, run_is_whole(options, scoring->unwinder));
}

void pinned_deinit(struct pinned *pinned)
{
	g_ptr_array_unref(pinned->pins);
	g_ptr_array_unref(pinned->own_pins);
}

void pinned_begin(struct pinned *pinned, const struct trial *trial, const GArray *faults)
{
	struct regset stale[FAULT_KINDS] = {0};

	pinned->trial = trial;
	pinned->extras = NULL;
	g_ptr_array_set_size(pinned->own_pins, 0);
	for (guint i = 0; i < pinned->pins->len; i++) {
		struct pin *pin = pinned->pins->pdata[i];

		if (!ranges_contain(pin->samples, trial->sample->number))
			continue;
		if (pin->verdict == VERDICT_REGRESSED)
			pinned->extras = &pin->extras;
		else
			g_ptr_array_add(pinned->own_pins, pin);
	}
	pinned->exact = trial->sample->number < pinned->exact_below;
	if (!pinned->own_pins->len || !pinned->expectations->inherits)
		return;
	/* In another version, a fix may let the walk get further, to faults that have no pins. */
	pinned_find_stale(pinned, faults, stale);
	for (enum verdict verdict = 0; verdict < FAULT_KINDS; verdict++)
		pinned->exact &= !regset_any(stale[verdict]);
}

struct regset pinned_allows(const struct pinned *pinned, const struct fault *fault)
{
	struct regset regs = {0};

	for (guint i = 0; i < pinned->own_pins->len; i++) {
		const struct pin *pin = pinned->own_pins->pdata[i];

		if (pin->verdict == fault->verdict &&
		    (pin->first == NO_FRAME ||
		     (pin->first <= fault->frame && fault->frame <= pin->last)))
			regs = regset_or(regs, pin->regs);
	}
	return pinned->exact ? regset_and(fault->regs, regs) : fault->regs;
}

/* The registers of PIN that have its fault in each of its frames. */
static struct regset regs_meeting(const struct pin *pin, const GArray *faults, size_t right_frames)
{
	const size_t last =
		pin->last == PIN_TO_END ? MAX(right_frames, pin->first + 1) - 1 : pin->last;
	struct regset everywhere = pin->regs, here = {0};
	size_t frame = pin->first;

	for (guint i = 0; i < faults->len; i++) {
		const struct fault *fault = &g_array_index(faults, struct fault, i);

		if (fault->verdict != pin->verdict ||
		    (pin->first != NO_FRAME && (fault->frame < frame || fault->frame > last)))
			continue;
		if (pin->first != NO_FRAME && fault->frame > frame) {
			everywhere = fault->frame == frame + 1 ? regset_and(everywhere, here)
							       : (struct regset){0};
			here = (struct regset){0};
			frame = fault->frame;
		}
		here = regset_or(here, fault->regs);
	}
	return pin->first == NO_FRAME || frame == last ? regset_and(everywhere, here)
						       : (struct regset){0};
}

void pinned_find_stale(const struct pinned *pinned, const GArray *faults, struct regset *stale)
{
	for (guint i = 0; i < pinned->own_pins->len; i++) {
		const struct pin *pin = pinned->own_pins->pdata[i];

		stale[pin->verdict] = regset_or(
			stale[pin->verdict],
			regset_minus(pin->regs,
				     regs_meeting(pin, faults, pinned->trial->marks.right_frames)));
	}
}

const struct extras *pinned_missed_extras(const struct pinned *pinned)
{
	return pinned->extras && pinned->exact && has_extras(pinned->scoring, pinned->trial) &&
			       extras_compare(pinned->trial->marks.extras, *pinned->extras) < 0
		       ? pinned->extras
		       : NULL;
}
