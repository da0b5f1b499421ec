#include "harness/suites/malformed/scale.h"

#include <sys/resource.h>
#include <time.h>

#include "harness/suites/malformed/forgery.h"

enum {
	ATTEMPTS = 3, /* a finding must show in all of them */
};

struct workload {
	struct forged_size size;
	unsigned samples;
};

static const struct plan {
	enum case_id id;
	struct workload small, large;
	bool is_cold; /* each sample is the first of its process */
	/* libdw 0.196 stays under a quarter of this, and a linear search goes well past it. */
	unsigned most_ratio;
	/* If its probe has failed, the case would only show that again. */
	enum requirement_id needs;
	const char *unit;
} plans[] = {
	{CASE_SCALE_FIRST_SAMPLE,
	 {{64, 1, 4}, 128},
	 {{65536, 1, 4}, 128},
	 true,
	 20,
	 REQ_LARGE_TABLE,
	 "functions"},
	{CASE_SCALE_FUNCTIONS,
	 {{64, 1, 256}, 64},
	 {{65536, 1, 256}, 64},
	 false,
	 6,
	 REQ_LARGE_TABLE,
	 "functions"},
	{CASE_SCALE_MODULES,
	 {{64, 2, 256}, 64},
	 {{64, 4096, 256}, 64},
	 false,
	 6,
	 REQ_MANY_MODULES,
	 "modules"},
	{CASE_SCALE_FRAMES,
	 {{64, 1, 128}, 256},
	 {{64, 1, 32768}, 1},
	 false,
	 6,
	 REQ_DEEP_STACK,
	 "frames"},
};

static unsigned size_in(const struct plan *plan, const struct workload *workload)
{
	return plan->id == CASE_SCALE_MODULES  ? workload->size.modules
	       : plan->id == CASE_SCALE_FRAMES ? workload->size.frames
					       : workload->size.functions;
}

/* Sends it and waits, so that the adapter is idle when its clock is read. */
static enum verdict ask(const struct experiment *experiment, const struct sample *sample,
			size_t frames, char **detail)
{
	struct subject *subject = experiment->subject;
	AUTO(mutated) mutated = mutated_create(sample, &experiment->how, &(struct mutation){0});
	g_autoptr(GArray) storage = g_array_new(FALSE, FALSE, sizeof(struct answer_frame));
	struct sample_message *message = &mutated->input.message;
	struct fc_error garbage;
	struct cursor payload;
	struct answer answer;

	message->frame_limit = (uint32_t)frames + 1;
	subject_put_sample(subject, message, sample->space);
	subject->link.backlog = 1;
	const enum link_event event = link_exchange(&subject->link, MESSAGE_FRAMES, false,
						    subject_deadline(subject), &payload, &garbage);

	if (event == LINK_MESSAGE &&
	    answer_read(&answer, payload, message->id, message->frame_limit, storage, &garbage))
		return answer.frame_count == frames ? VERDICT_PASS : VERDICT_NOT_RUN;
	*detail = subject_stop_after(subject, event, &garbage);
	return event == LINK_CLOSED    ? VERDICT_CRASH
	       : event == LINK_TIMEOUT ? VERDICT_HANG
				       : VERDICT_PROTOCOL_ERROR;
}

/* 0 if it cannot be read. */
static double cpu_seconds(const struct subject *subject)
{
	struct timespec time = {0};
	clockid_t clock;

	if (clock_getcpuclockid(subject->link.child.pid, &clock) == 0)
		clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The first pass fills the caches. *SECONDS gets the time of the best of so many further ones. */
static enum verdict time_passes(const struct experiment *experiment, const struct plan *plan,
				const struct workload *workload, double enough, double *seconds,
				char **detail)
{
	g_autoptr(GPtrArray) samples =
		forge_large_process(experiment->how.arch, &workload->size, workload->samples);
	enum verdict verdict = samples ? VERDICT_PASS : VERDICT_NOT_RUN;

	subject_end_processes(experiment->subject);
	*seconds = G_MAXDOUBLE;
	for (int pass = 0; pass <= ATTEMPTS && verdict == VERDICT_PASS && *seconds > enough;
	     pass++) {
		const double start = cpu_seconds(experiment->subject);

		for (guint i = 0; i < samples->len && verdict == VERDICT_PASS; i++) {
			if (plan->is_cold)
				subject_end_processes(experiment->subject);
			verdict = ask(experiment, samples->pdata[i], workload->size.frames, detail);
		}
		if (pass)
			*seconds = MIN(*seconds, cpu_seconds(experiment->subject) - start);
	}
	return verdict == VERDICT_PASS && *seconds <= 0 ? VERDICT_NOT_RUN : verdict;
}

/* The adapter and its library may each hold a descriptor for every module. */
static bool has_descriptors_for(const struct workload *workload)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       limit.rlim_max >= 2 * (rlim_t)workload->size.modules + 64;
}

bool scale_run(struct experiment *experiment, enum case_id id, struct outcome *outcome,
	       struct fc_error *err)
{
	const struct plan *plan = plans;
	struct subject *subject = experiment->subject;
	__attribute__((cleanup(description_deinit))) struct description again = {0};
	double small = 0, large = 0;

	while (plan->id != id)
		plan++;
	/* The look-ups are the same for every target, so one will do. */
	if (!experiment->unwinder->is_libdw || subject->options->wrapper ||
	    arch_by_name(unwinder_host(experiment->unwinder)) != experiment->how.arch ||
	    !has_descriptors_for(&plan->large) ||
	    form_is_blocked(&(struct form){.needs = plan->needs}, experiment->outcomes))
		return true;
	subject_stop(subject);
	if (!subject_start(subject, &again, err))
		return false;
	enum verdict verdict =
		time_passes(experiment, plan, &plan->small, 0, &small, &outcome->note);

	if (verdict == VERDICT_PASS)
		verdict = time_passes(experiment, plan, &plan->large, small * plan->most_ratio,
				      &large, &outcome->note);
	if (verdict == VERDICT_PASS) {
		verdict = large > small * plan->most_ratio ? VERDICT_SLOW : VERDICT_PASS;
		outcome->note =
			g_strdup_printf("the same work took %.1f times the CPU time with %u %s as "
					"with %u; %u would "
					"pass",
					large / small, size_in(plan, &plan->large), plan->unit,
					size_in(plan, &plan->small), plan->most_ratio);
	}
	subject_stop(subject);
	if (verdict != VERDICT_NOT_RUN)
		outcome_add(outcome, 0, (struct judgement[]){judgement_of(verdict, 0)}, NULL, NULL);
	return true;
}
