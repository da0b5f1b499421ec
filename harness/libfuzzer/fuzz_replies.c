/*
 * What framecheck reads from an adapter. The input is a byte that chooses a sample, then the stream
 * of replies: a description, and answers, each of which is judged against that sample.
 */
#include "harness/libfuzzer/target.h"
#include "harness/subject/layout.h"
#include "harness/subject/link.h"
#include "harness/subject/verdict.h"

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	specimens();
	return 0;
}

/* A pass on the whole stack must never come with a false pc. */
static void require_true_pcs(const struct sample *sample, const struct arch_support *support,
			     const struct answer *answer)
{
	REQUIRE(answer->frame_count == sample->frame_count);
	for (size_t i = 0; i < answer->frame_count; i++)
		REQUIRE(((answer->frames[i].pc ^ sample->frames[i]->regs.value[REG_PC]) &
			 support->masks[REG_PC]) == 0);
}

static void judge_answers(struct link *link, const struct specimen *specimen,
			  const struct arch_support *support)
{
	const struct presentation how = {specimen->arch, specimen->signature_mask, LAYOUT_FULL,
					 SIZE_MAX, specimen->arch->regs[REG_PC].dwarf};
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct answer_frame));
	struct judgement judgement;
	struct evidence evidence;
	struct checker checker;
	struct cursor payload;
	struct answer answer;
	struct fc_error err;
	struct input input;

	input_build(&input, specimen->sample, &how);
	checker_init(&checker, specimen->arch, specimen->signature_mask);
	evidence_init(&evidence, NULL, &checker, specimen->sample, &input.view);
	while (link_exchange(link, MESSAGE_FRAMES, false, 0, &payload, &err) == LINK_MESSAGE &&
	       answer_read(&answer, payload, 0, input.message.frame_limit, frames, &err)) {
		target_touch(answer.detail, strlen(answer.detail));
		judge_answer(specimen->sample, &evidence, &checker, support, &answer, &judgement,
			     NULL);
		if (judgement.whole_stack)
			require_true_pcs(specimen->sample, support, &answer);
	}
	evidence_deinit(&evidence);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor c = cursor_over(data, size, false), payload;
	const struct specimen *specimen = specimen_choose(&c);
	struct description description = {0};
	struct fc_error err;
	struct link link;

	link_init(&link);
	link.reply_fd = target_file(c.at, c.left);
	if (link_exchange(&link, MESSAGE_DESCRIPTION, false, 0, &payload, &err) == LINK_MESSAGE &&
	    description_init(&description, payload, &err) &&
	    description_arch(&description, specimen->arch))
		judge_answers(&link, specimen, description_arch(&description, specimen->arch));
	description_deinit(&description);
	link_deinit(&link);
	return 0;
}
