#include "harness/report/comparison.h"

#include "harness/format/reader.h"
#include "harness/report/focus.h"
#include "harness/report/report.h"
#include "harness/report/sample_view.h"

/* The command that explains an example names all that its comparison depends on. */
static char *key_of(const struct results *results, const struct finding *finding)
{
	g_autofree char *command = report_example_command(
		results, finding, &(struct report_options){.program = "framecheck"});

	return command ? g_utf8_make_valid(command, -1) : NULL;
}

const json_t *comparison_of(const json_t *comparisons, const struct results *results,
			    const struct finding *finding)
{
	g_autofree char *key = key_of(results, finding);

	return key ? json_object_get(comparisons, key) : NULL;
}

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

static json_t *frame_json(const struct explanation *e, const struct focus *focus, size_t index)
{
	const struct regs *truth =
		index < e->sample->frame_count ? &e->sample->frames[index]->regs : NULL;
	const struct answer_frame *frame =
		index < e->answer->frame_count ? &e->answer->frames[index] : NULL;
	g_autofree char *place =
		truth ? describe_frame(e->sample, index) : g_strdup("(past the end)");
	struct regs reported;

	if (frame)
		answer_frame_regs(frame, e->checker->arch, &reported);
	return json_pack("{so so so so ss sb}", "number", json_count(index), "place",
			 json_text(place), "true", values_json(truth, focus), "reported",
			 values_json(frame ? &reported : NULL, focus), "method",
			 frame ? frame_method_names[frame->method] : "", "focus",
			 focus->differs && index == focus->frame);
}

static json_t *comparison_json(const struct explanation *e)
{
	const struct focus focus = focus_of(e);
	g_autofree char *blame = focus_blame(e, &focus);
	json_t *frames = json_array();

	for (size_t i = 0; i < explanation_frame_count(e); i++) {
		if (focus_shows_frame(e, &focus, i))
			json_array_append_new(frames, frame_json(e, &focus, i));
	}
	return json_pack("{s[ss s*] so ss* so}", "columns", "pc", "sp",
			 focus.reg > REG_SP ? e->checker->arch->regs[focus.reg].name : NULL,
			 "frames", frames, "stop",
			 e->answer->kind == ANSWER_FRAMES ? stop_reason_names[e->answer->stop]
							  : NULL,
			 "blame", json_text(blame));
}

struct replayer {
	const struct results *results;
	const struct run_options *options;
	case_explainer *explain_case;
	GPtrArray *subjects;
	json_t *comparisons;
	/* The example at hand. */
	const struct finding *finding;
	struct input input;
	struct explanation explanation;
};

static struct request make_request(void *context, UNUSED size_t index)
{
	struct replayer *replayer = context;

	return (struct request){.message = &replayer->input.message,
				.space = replayer->explanation.sample->space};
}

static void take_answer(void *context, UNUSED size_t index, const struct answer *answer)
{
	struct replayer *replayer = context;
	const struct finding *finding = replayer->finding;
	g_autofree char *key = key_of(replayer->results, finding);
	struct explanation e = replayer->explanation;
	struct judgement judgement;

	judge_answer(e.sample, e.evidence, e.checker, e.support, answer, &judgement);
	e.answer = answer;
	e.judgement = &judgement;
	json_t *comparison = comparison_json(&e);

	if (regset_has(judgement.faults[finding->verdict], finding->reg) == finding->stale)
		json_object_set_new(comparison, "blame",
				    json_string("Replayed alone, this sample got another answer: "
						"it depends on earlier samples, or on chance."));
	json_object_set_new(replayer->comparisons, key, comparison);
}

/* A hang or a leak would cost its time again, and has no frames to show. */
static void explain_changed_sample(struct replayer *replayer, const struct unwinder *unwinder,
				   const struct recording *recording, const struct sample *sample)
{
	const struct finding *finding = replayer->finding;

	if (finding->verdict == VERDICT_HANG || finding->verdict == VERDICT_LEAK)
		return;
	g_autofree char *key = key_of(replayer->results, finding);
	g_autofree char *text = replayer->explain_case(unwinder, &replayer->options->replay,
						       recording, sample, finding);

	json_object_set_new(replayer->comparisons, key, json_pack("{so}", "text", json_text(text)));
}

static bool replay_example(struct replayer *replayer, const struct recording *recording,
			   const struct sample *sample, struct fc_error *err)
{
	static const enum answer_kind failures[] = {[VERDICT_CRASH] = ANSWER_CRASH,
						    [VERDICT_HANG] = ANSWER_HANG,
						    [VERDICT_PROTOCOL_ERROR] = ANSWER_GARBAGE};
	const struct finding *finding = replayer->finding;
	const size_t index =
		results_unwinder(replayer->results, finding->cell.unwinder) -
		&g_array_index(replayer->results->unwinders, struct result_unwinder, 0);
	const struct unwinder *unwinder = replayer->options->unwinders->pdata[index];

	if (finding->cell.test) {
		explain_changed_sample(replayer, unwinder, recording, sample);
		return true;
	}
	const struct presentation how =
		replay_presentation(&replayer->options->replay, recording, finding->cell.layout);
	struct input *input = &replayer->input;
	struct checker checker;
	struct evidence evidence;
	bool replayed = true;

	checker_init(&checker, how.arch, how.signature_mask);
	input_build(input, sample, &how);
	evidence_init(&evidence, &checker, sample, &input->view, NULL, NULL);
	replayer->explanation = (struct explanation){
		.sample = sample,
		.input = input,
		.checker = &checker,
		.evidence = &evidence,
		.support = description_arch(unwinder->description, how.arch),
		.reg = verdict_names_register(finding->verdict) ? finding->reg : -1};
	/* Such an answer has no frames to show, and a hang would cost its time again. */
	if (!finding->stale && finding->verdict < ARRAY_LEN(failures))
		take_answer(replayer, 0,
			    &(struct answer){failures[finding->verdict], .detail = ""});
	else
		replayed = subject_replay(replayer->subjects->pdata[index],
					  &(struct replay){1, make_request, take_answer, replayer},
					  err);
	evidence_deinit(&evidence);
	replayer->explanation = (struct explanation){0};
	return replayed;
}

static int by_sample(const void *left, const void *right)
{
	const uint64_t a = (*(struct finding *const *)left)->example.sample,
		       b = (*(struct finding *const *)right)->example.sample;

	return (a > b) - (a < b);
}

/* One pass over the file serves all of its examples. */
static bool replay_recording(struct replayer *replayer, const struct recording *recording,
			     struct fc_error *err)
{
	g_autoptr(GPtrArray) findings = g_ptr_array_new();

	for (guint i = 0; i < replayer->results->findings->len; i++) {
		struct finding *finding = replayer->results->findings->pdata[i];

		if (finding->example.recording == recording->path)
			g_ptr_array_add(findings, finding);
	}
	if (!findings->len)
		return true;
	g_ptr_array_sort(findings, by_sample);
	AUTO(reader) reader = reader_open(recording->path, err);
	AUTO(sample) sample = NULL;

	for (guint i = 0; reader && i < findings->len; i++) {
		replayer->finding = findings->pdata[i];
		if (!sample || sample->number != replayer->finding->example.sample) {
			g_clear_pointer(&sample, sample_destroy);
			sample = reader_seek(reader, replayer->finding->example.sample, err);
		}
		if (!sample || !replay_example(replayer, recording, sample, err))
			return false;
	}
	return reader;
}

json_t *comparisons_replay(const struct results *results, const struct run_options *options,
			   case_explainer *explain_case, struct fc_error *err)
{
	g_autoptr(GPtrArray) subjects =
		g_ptr_array_new_with_free_func((GDestroyNotify)subject_destroy);
	json_auto_t *comparisons = json_object();
	struct replayer replayer = {results, options, explain_case, subjects, comparisons};

	for (guint i = 0; i < options->unwinders->len; i++) {
		const struct unwinder *unwinder = options->unwinders->pdata[i];

		g_ptr_array_add(subjects, subject_create(&(struct subject_options){
						  .argv = (const char *const *)unwinder->argv,
						  .timeout = options->replay.timeout}));
	}
	for (guint i = 0; i < options->recordings->len; i++) {
		if (!replay_recording(&replayer, options->recordings->pdata[i], err))
			return NULL;
	}
	return json_incref(comparisons);
}
