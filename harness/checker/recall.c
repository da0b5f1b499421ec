#include "harness/checker/recall.h"

void recall_deinit(struct recall *recall)
{
	g_clear_pointer(&recall->steps, g_array_unref);
}

static bool checkers_agree(const struct checker *a, const struct checker *b)
{
	return a->arch == b->arch && a->signature_mask == b->signature_mask &&
	       a->tables == b->tables && a->replacement == b->replacement;
}

void recall_turn_to(struct recall *recall, const struct checker *checker,
		    const struct sample *sample, bool afresh)
{
	recall->steps = recall->steps ?: g_array_new(FALSE, TRUE, sizeof(struct remembered));
	if (afresh || !recall->sample || recall->sample->space != sample->space ||
	    recall->sample->tid != sample->tid || !checkers_agree(&recall->checker, checker)) {
		g_array_set_size(recall->steps, 0);
		recall->checker = *checker;
	}
	if (recall->steps->len < sample->frame_count)
		g_array_set_size(recall->steps, sample->frame_count);
	recall->sample = sample;
}

static struct remembered *slot_of(const struct recall *recall, size_t frame)
{
	return &g_array_index(recall->steps, struct remembered,
			      recall->sample->frame_count - 1 - frame);
}

const struct remembered *recall_step(struct recall *recall, size_t frame)
{
	struct remembered *slot = slot_of(recall, frame);

	if (!frame || slot->frame != recall->sample->frames[frame] ||
	    slot->is_deep != step_is_deep(frame))
		return NULL;
	if (!slot->read.size)
		return slot;
	const struct cursor now = sample_memory(recall->sample, slot->read.address, false);

	if (now.left < slot->read.size || memcmp(now.at, slot->read.bytes, slot->read.size) != 0)
		return NULL;
	slot->read.bytes = now.at; /* which is still in the processor's cache next time */
	return slot;
}

/* Whether its row took only the frame's own truth, and the bytes that *READ is set to. */
static bool row_stands_alone(const struct recall *recall, const struct step *step,
			     struct segment *read)
{
	const struct true_frame *frame = recall->sample->frames[step->frame];
	struct derivation all = {.status = DERIVED};

	if (frame->caller)
		all.regs_read = regset_minus(
			regset_and(recall->checker.preserved, frame->caller->regs.known),
			step->derived);
	regset_each (index, step->derived) {
		if (step->regs[index].status != DERIVATION_UNDEFINED)
			derivation_depend(&all, &step->regs[index]);
	}
	const struct cursor stack = sample_memory(recall->sample, all.lowest_read, false);

	*read = (struct segment){all.lowest_read, all.read_end - all.lowest_read, stack.at};
	return all.status == DERIVED && step->regs[REG_SP].status == DERIVED &&
	       stack.left >= read->size &&
	       !regset_any(regset_minus(all.regs_read, frame->regs.known));
}

struct remembered *recall_keep(struct recall *recall, const struct step *step)
{
	const struct true_frame *frame = recall->sample->frames[step->frame];
	struct remembered *slot = slot_of(recall, step->frame);

	*slot = (struct remembered){.is_deep = step_is_deep(step->frame)};
	/* Before an interrupted frame, the way may lead through the signal frame's bytes. */
	if (!step->frame ||
	    (step->status == ROW_FOUND ? !row_stands_alone(recall, step, &slot->read)
				       : frame->caller && frame->caller->interrupted))
		return NULL;
	slot->frame = frame;
	return slot;
}
