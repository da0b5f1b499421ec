/* The true and the reported frames of one trial, side by side, for the HTML page. */
#include "harness/report/focus.h"
#include "harness/report/sample_view.h"

static json_t *values_json(const struct regs *regs, const struct focus *focus)
{
	const int shown[] = {REG_PC, REG_SP, focus->reg};
	json_t *values = json_array();

	for (int i = 0; regs && i < 2 + (focus->reg > REG_SP); i++)
		json_array_append_new(values, regset_has(regs->known, shown[i])
						      ? json_hex(regs->value[shown[i]])
						      : json_string("unknown"));
	return values;
}

static json_t *frame_json(const struct trial *trial, const struct focus *focus, size_t index)
{
	const struct regs *truth =
		index < trial->sample->frame_count ? &trial->sample->frames[index]->regs : NULL;
	const struct answer_frame *frame =
		index < trial->answer->frame_count ? &trial->answer->frames[index] : NULL;
	g_autofree char *place =
		truth ? describe_frame(trial->sample, index) : g_strdup("(past the end)");
	struct regs reported;

	if (frame)
		answer_frame_regs(frame, trial->how.arch, &reported);
	return json_pack("{so so so so ss sb}", "number", json_count(index), "place",
			 json_text(place), "true", values_json(truth, focus), "reported",
			 values_json(frame ? &reported : NULL, focus), "method",
			 frame ? frame_method_names[frame->method] : "", "focus",
			 focus->differs && index == focus->frame);
}

json_t *comparison_json(const struct trial *trial, int wanted)
{
	const struct focus focus = focus_of(trial, wanted);
	g_autofree char *blame = focus_blame(trial, &focus);
	json_t *frames = json_array();

	for (size_t i = 0; i < trial_frame_count(trial); i++) {
		if (focus_shows_frame(trial, &focus, i))
			json_array_append_new(frames, frame_json(trial, &focus, i));
	}
	return json_pack("{s[ss s*] so ss* so}", "columns", "pc", "sp",
			 focus.reg > REG_SP ? trial->how.arch->regs[focus.reg].name : NULL,
			 "frames", frames, "stop",
			 trial->answer->kind == ANSWER_FRAMES
				 ? stop_reason_names[trial->answer->stop]
				 : NULL,
			 "blame", json_text(blame));
}
