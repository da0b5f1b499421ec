#include "harness/subject/trial.h"

enum {
	SEND_AHEAD_BYTES = 1 << 16, /* half of the pipe */
	/* In eighths of the policy's patience. */
	CRASH_COST = 8,
	HANG_COST = 16, /* it takes the whole timeout */
	LOCATED_COST =
		1, /* one function may have a few dozen samples, and must not hide the next */
	DEEPEST_LOCATED = 64, /* each limit up to a crash's frame costs a walk */
};

struct trial trial_of(const struct sample *sample, const struct presentation *how)
{
	struct trial trial = {.sample = sample, .how = *how};

	checker_init(&trial.checker, how->arch, how->signature_mask);
	trial.checker.tables = how->tables ?: USUAL_TABLES;
	return trial;
}

void trial_deinit(struct trial *trial)
{
	evidence_deinit(&trial->evidence);
	marks_deinit(&trial->marks);
	g_clear_pointer(&trial->answer, g_free);
}

GArray *trials_create(guint expected)
{
	GArray *trials = g_array_sized_new(FALSE, FALSE, sizeof(struct trial), expected);

	g_array_set_clear_func(trials, (GDestroyNotify)trial_deinit);
	return trials;
}

/* A real process or core has these bytes, and a debugger that emulates a prologue reads them
 * unasked. */
static void add_red_zone(struct input *input, const struct sample *sample)
{
	const struct segment *stack = &sample->segments[0];
	const uint64_t size = input->view.stack_address - stack->address;

	if (sample->segment_count && size <= stack->size) {
		input->message.red_zone = stack->bytes;
		input->message.red_zone_size = size;
	}
}

struct input *trial_present(struct trial *trial, struct input *storage,
			    const struct examiner *examiner)
{
	struct input *input = trial->input ?: storage;
	struct presentation how = trial->how;

	how.stack_bytes = MIN(how.stack_bytes, trial->stack_limit ?: SIZE_MAX);
	if (!trial->input)
		input_build(storage, trial->sample, &how);
	if (!trial->input && trial->medium != MEDIUM_SAMPLE)
		add_red_zone(input, trial->sample);
	if (trial->medium >= MEDIUM_CORE)
		input->view.regs = regset_minus(input->view.regs, trial->checker.constant);
	input->view.lacks_keys = trial->medium == MEDIUM_PROCESS;
	if (!trial->examined && !trial->survival_only)
		evidence_init(&trial->evidence, examiner, &trial->checker, trial->sample,
			      &input->view);
	trial->examined = true;
	return input;
}

void trial_suit(struct trial *trial, const struct description *description)
{
	const unsigned kinds = trial->evidence.table_kinds;
	const size_t lower =
		MIN(trial->stack_limit ?: SIZE_MAX, description->stack_bytes ?: SIZE_MAX);

	if (trial->medium != description->medium ||
	    tables_among(trial->checker.tables, kinds) !=
		    tables_among(description->tables, kinds) ||
	    (trial->stack_limit != description->stack_bytes &&
	     trial->sample->segments[0].size > lower)) {
		evidence_deinit(&trial->evidence);
		trial->examined = false;
	}
	trial->checker.tables = description->tables;
	trial->stack_limit = description->stack_bytes;
	trial->medium = description->medium;
	trial->support = description->layouts >> trial->how.layout & 1
				 ? description_arch(description, trial->how.arch)
				 : NULL;
}

struct exchange {
	struct subject *subject;
	struct trial *trials;
	size_t count, sent, answered;
	const struct trial_policy *policy;
	struct examiner examiner;
	unsigned failure_cost;
	bool has_asked;		/* about an earlier trial */
	uint32_t *frame_limits; /* of each request that was sent */
	GArray *frames;		/* of the latest answer */
	struct input input;
	struct fc_error *err;
	bool failed; /* the adapter, and not its unwinder; `err` says how */
};

static bool is_asked(const struct trial *trial)
{
	return trial->support && !trial->skipped && sample_has_truth(trial->sample);
}

/* Evidence is found as requests go out, and not beforehand, so that the adapter works meanwhile. */
static void send_next(struct exchange *x)
{
	const size_t index = x->sent++;
	struct trial *trial = &x->trials[index];
	struct sample_message *message = &trial_present(trial, &x->input, &x->examiner)->message;

	struct buffer *out = &x->subject->link.out;

	if (is_asked(trial)) {
		if (trial->new_process)
			subject_end_process(x->subject, message->pid);
		message->flags |= x->policy->asks_for_time ? SAMPLE_WANTS_TIME : 0;
		message->flags |= trial->only_sp ? SAMPLE_WANTS_ONLY_SP : 0;
		message->id = (uint32_t)index;
		message->frame_limit = trial->frame_limit ?: message->frame_limit;
		x->frame_limits[index] = message->frame_limit;
		subject_put_sample(x->subject, message, trial->space ?: trial->sample->space);
	}
	/* Where a batch ends must not hang on timing, since an answer may depend on earlier ones.
	 */
	if (x->sent == x->count && x->subject->unwinder->description.takes_batches)
		message_end(out, message_begin(out, MESSAGE_FLUSH));
}

void trial_judge(struct trial *trial, const struct answer *answer)
{
	if (trial->survival_only)
		trial->judgement = judge_survival(answer);
	else
		judge_answer(trial->sample, &trial->evidence, &trial->checker, trial->support,
			     answer, &trial->judgement, &trial->marks);
	const enum verdict verdict = trial->judgement.verdict;
	const bool is_about_stopping = verdict_is_fatal(verdict) || verdict == VERDICT_SHORT ||
				       verdict == VERDICT_UNSUPPORTED;

	trial->detail =
		is_about_stopping && *answer->detail ? g_intern_string(answer->detail) : NULL;
	trial->crashed_astray = verdict == VERDICT_CRASH && trial->medium == MEDIUM_PROCESS &&
				strstr(answer->detail, "SIGSEGV");
}

static void deliver(struct exchange *x, const struct answer *answer)
{
	struct trial *trial = &x->trials[x->answered++];

	if (!trial->examined)
		trial_present(trial, &x->input, &x->examiner);
	trial_judge(trial, answer);
	trial->nanoseconds = x->policy->asks_for_time ? answer->nanoseconds : 0;
	trial->timed_frames = trial->nanoseconds ? answer->frame_count : 0;
	g_free(trial->answer);
	trial->answer = x->policy->keeps_answers ? answer_copy(answer) : NULL;
	x->sent = MAX(x->sent, x->answered);
}

/*
 * The frame, below END, whose finding makes the subject crash, or an earlier one at which it goes
 * astray; or NO_FRAME. *DETAIL is how it crashes.
 */
static size_t crashing_frame(struct subject *subject, struct trial *trial, size_t end,
			     const char **detail)
{
	__attribute__((cleanup(trial_deinit))) struct trial shorter =
		trial_of(trial->sample, &trial->how);
	struct fc_error err; /* an adapter that no longer starts is noticed at the next sample */
	size_t astray = NO_FRAME;

	for (size_t frame = 0; frame < end; frame++) {
		shorter.frame_limit = frame + 1;
		if (!trials_run(subject, &shorter, 1, &(struct trial_policy){.patience = 1}, &err))
			break;
		if (verdict_is_fatal(shorter.judgement.verdict)) {
			*detail = shorter.detail ?: "";
			return shorter.judgement.verdict == VERDICT_CRASH ? MIN(frame, astray)
									  : NO_FRAME;
		}
		if (shorter.judgement.verdict == VERDICT_WRONG_FRAME) {
			astray = shorter.judgement.frame;
			trial->crashed_astray = true;
		}
	}
	return astray;
}

/* Whether a sample from elsewhere in the program crashes in frame 0 too, as the first one did. */
static bool crashes_on_all(struct exchange *x)
{
	struct trial *other = &x->trials[(x->answered + x->count) / 2];
	const char *detail;

	return x->answered == x->count || (sample_has_truth(other->sample) &&
					   crashing_frame(x->subject, other, 1, &detail) == 0);
}

/* For the trial that has just been answered. Returns what its crash costs. */
static unsigned place_crash(struct exchange *x, size_t frame)
{
	g_array_index(x->trials[x->answered - 1].marks.list, struct mark, 0).frame = frame;
	x->subject->crashes_at_once = false;
	const bool is_hopeless = frame == 0 && !x->has_asked && crashes_on_all(x);

	subject_end_processes(x->subject);
	x->subject->crashes_at_once = frame == 0;
	return is_hopeless			 ? x->policy->patience * CRASH_COST
	       : frame == 0 || frame == NO_FRAME ? CRASH_COST
						 : LOCATED_COST;
}

/* After a crash in frame 0, trying that frame first saves a start of the adapter. */
static bool crashes_at_once_again(struct exchange *x)
{
	const char *detail = "";

	if (!x->policy->locates_crashes || !x->subject->crashes_at_once)
		return false;
	x->subject->crashes_at_once = false;
	if (crashing_frame(x->subject, &x->trials[x->answered], 1, &detail) != 0) {
		subject_end_processes(x->subject);
		return false;
	}
	deliver(x, &(struct answer){.kind = ANSWER_CRASH, .detail = detail});
	x->failure_cost += place_crash(x, 0);
	return true;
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
	if (event == LINK_CLOSED && x->policy->locates_crashes) {
		struct trial *trial = &x->trials[x->answered - 1];
		const char *again;

		x->failure_cost += place_crash(
			x, crashing_frame(x->subject, trial,
					  MIN(trial->sample->frame_count + 1, DEEPEST_LOCATED),
					  &again));
	} else {
		x->failure_cost += event == LINK_TIMEOUT ? HANG_COST : CRASH_COST;
	}
}

/* Makes return addresses of the pcs that should have been lowered. A trampoline's may not be. */
static void raise_lookup_pcs(GArray *frames, const struct trial *trial)
{
	for (guint i = 1; i < MIN(frames->len, trial->sample->frame_count); i++) {
		const struct true_frame *truth = trial->sample->frames[i];
		const uint64_t true_pc = truth->regs.value[REG_PC];
		uint64_t *pc = &g_array_index(frames, struct answer_frame, i).pc;

		if (frame_is_in_call(truth) || (!truth->interrupted && *pc != true_pc))
			*pc = lookup_pc_raised(trial->support, *pc, true_pc);
	}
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
	x->failed = answer.stop == STOP_UNABLE;
	if (x->failed)
		error_format(x->err,
			     "unwinder '%s' cannot be asked about sample %" G_GUINT64_FORMAT ": %s",
			     x->subject->unwinder->argument, x->trials[x->answered].sample->number,
			     answer.detail);
	if (x->subject->unwinder->description.gives_lookup_pcs)
		raise_lookup_pcs(x->frames, &x->trials[x->answered]);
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
	AUTO(way_store) store = way_store_create();
	struct exchange x = {.subject = subject,
			     .examiner = {.store = store,
					  .observe = policy->observe,
					  .context = policy->context},
			     .trials = trials,
			     .count = count,
			     .policy = policy,
			     .frame_limits = frame_limits,
			     .frames = frames,
			     .err = err};

	for (size_t i = 0; i < count; i++)
		trial_suit(&trials[i], description);
	subject_end_processes(subject);
	link_clear_log(&subject->link);
	while (x.answered < count && !x.failed) {
		const struct trial *trial = &trials[x.answered];
		const bool asks = is_asked(trial) && x.failure_cost < policy->patience * CRASH_COST;

		if (!asks) {
			deliver(&x, &(struct answer){.kind = ANSWER_NOT_ASKED, .detail = ""});
		} else if (!crashes_at_once_again(&x)) {
			if (!keep_running(subject, err))
				return false;
			await_answer(&x);
		}
		x.has_asked |= asks;
		if (policy->take)
			policy->take(policy->taker, trial);
	}
	if (x.failed)
		subject_stop(subject);
	return !x.failed;
}
