#include "harness/subject/trial.h"

enum {
	SEND_AHEAD_BYTES = 1 << 17, /* half of the pipe */
	CRASH_COST = 1,
	HANG_COST = 2, /* it takes the whole timeout */
};

struct trial trial_of(const struct sample *sample, const struct presentation *how)
{
	struct trial trial = {.sample = sample, .how = *how};

	checker_init(&trial.checker, how->arch, how->signature_mask);
	return trial;
}

void trial_deinit(struct trial *trial)
{
	evidence_deinit(&trial->evidence);
	g_clear_pointer(&trial->answer, g_free);
}

GArray *trials_create(void)
{
	GArray *trials = g_array_new(FALSE, FALSE, sizeof(struct trial));

	g_array_set_clear_func(trials, (GDestroyNotify)trial_deinit);
	return trials;
}

struct input *trial_present(struct trial *trial, struct input *storage,
			    const struct trial_policy *policy)
{
	struct input *input = trial->input ?: storage;

	if (!trial->input)
		input_build(storage, trial->sample, &trial->how);
	if (!trial->examined && !trial->survival_only)
		evidence_init(&trial->evidence, &trial->checker, trial->sample, &input->view,
			      policy ? policy->observe : NULL, policy ? policy->context : NULL);
	trial->examined = true;
	return input;
}

struct exchange {
	struct subject *subject;
	struct trial *trials;
	size_t count, sent, answered;
	const struct trial_policy *policy;
	unsigned failure_cost;
	uint32_t *frame_limits; /* of each request that was sent */
	GArray *frames;		/* of the latest answer */
	struct input input;
};

static bool is_asked(const struct trial *trial)
{
	return trial->support && !trial->skipped && trial->sample->truth == TRUTH_KNOWN;
}

/* Evidence is found as requests go out, and not beforehand, so that the adapter works meanwhile. */
static void send_next(struct exchange *x)
{
	const size_t index = x->sent++;
	struct trial *trial = &x->trials[index];
	struct sample_message *message = &trial_present(trial, &x->input, x->policy)->message;

	if (!is_asked(trial))
		return;
	if (trial->new_process)
		subject_end_process(x->subject, message->pid);
	message->id = (uint32_t)index;
	x->frame_limits[index] = message->frame_limit;
	subject_put_sample(x->subject, message, trial->space ?: trial->sample->space);
}

static void deliver(struct exchange *x, const struct answer *answer)
{
	struct trial *trial = &x->trials[x->answered++];

	if (!trial->examined)
		trial_present(trial, &x->input, x->policy);
	if (trial->survival_only)
		trial->judgement = judge_survival(answer);
	else
		judge_answer(trial->sample, &trial->evidence, &trial->checker, trial->support,
			     answer, &trial->judgement);
	const enum verdict verdict = trial->judgement.verdict;
	const bool is_about_stopping = verdict_is_fatal(verdict) || verdict == VERDICT_SHORT ||
				       verdict == VERDICT_UNSUPPORTED;

	trial->detail =
		is_about_stopping && *answer->detail ? g_intern_string(answer->detail) : NULL;
	g_free(trial->answer);
	trial->answer = x->policy->keeps_answers ? answer_copy(answer) : NULL;
	x->sent = MAX(x->sent, x->answered);
}

static void deliver_failure(struct exchange *x, enum link_event event,
			    const struct fc_error *garbage)
{
	g_autofree char *detail = subject_stop_after(x->subject, event, garbage);

	deliver(x, &(struct answer){.kind = event == LINK_CLOSED    ? ANSWER_CRASH
					    : event == LINK_TIMEOUT ? ANSWER_HANG
								    : ANSWER_GARBAGE,
				    .detail = detail});
	x->sent = x->answered;
	x->failure_cost += event == LINK_TIMEOUT ? HANG_COST : CRASH_COST;
}

/* Requests are sent ahead, and answered in order: so the oldest one is to blame for a failure. */
static void await_answer(struct exchange *x)
{
	struct link *link = &x->subject->link;
	enum link_event event = LINK_WANTS_MORE;
	struct fc_error garbage;
	struct cursor payload;
	struct answer answer;

	if (x->sent == x->answered)
		send_next(x);
	while (event == LINK_WANTS_MORE) {
		link->backlog = x->sent - x->answered;
		/* The deadline is new each time: what we take to make requests is not the
		 * adapter's. */
		event = link_exchange(link, MESSAGE_FRAMES, x->sent < x->count,
				      subject_deadline(x->subject), &payload, &garbage);
		while (event == LINK_WANTS_MORE && x->sent < x->count &&
		       link->out.size < SEND_AHEAD_BYTES)
			send_next(x);
	}
	if (event != LINK_MESSAGE ||
	    !answer_read(&answer, payload, (uint32_t)x->answered, x->frame_limits[x->answered],
			 x->frames, &garbage)) {
		deliver_failure(x, event, &garbage);
		return;
	}
	deliver(x, &answer);
	x->failure_cost = x->policy->forgives ? 0 : x->failure_cost;
}

static bool keep_running(struct subject *subject, struct fc_error *err)
{
	__attribute__((cleanup(description_deinit))) struct description again = {0};

	return link_is_open(&subject->link) || subject_start(subject, &again, err) ||
	       error_prefix(err, "unwinder '%s'", subject->unwinder->argument);
}

bool trials_run(struct subject *subject, struct trial *trials, size_t count,
		const struct trial_policy *policy, struct fc_error *err)
{
	const struct description *description = &subject->unwinder->description;
	g_autofree uint32_t *frame_limits = g_new0(uint32_t, count + 1);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct answer_frame));
	struct exchange x = {.subject = subject,
			     .trials = trials,
			     .count = count,
			     .policy = policy,
			     .frame_limits = frame_limits,
			     .frames = frames};

	for (size_t i = 0; i < count; i++)
		trials[i].support = description->layouts >> trials[i].how.layout & 1
					    ? description_arch(description, trials[i].how.arch)
					    : NULL;
	subject_end_processes(subject);
	link_clear_log(&subject->link);
	while (x.answered < count) {
		if (!is_asked(&trials[x.answered]) || x.failure_cost >= policy->patience)
			deliver(&x, &(struct answer){.kind = ANSWER_NOT_ASKED, .detail = ""});
		else if (keep_running(subject, err))
			await_answer(&x);
		else
			return false;
	}
	return true;
}
