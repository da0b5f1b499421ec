/*
 * A stream is made of one recorded sample, so that its number is enough to repeat it. The samples
 * that differ from it are its outer frames, its other presentations and a forged process.
 */
#include "harness/suites/malformed/streams.h"

#include "harness/suites/malformed/cases.h"
#include "harness/suites/malformed/forms.h"

enum {
	ROUNDS = 24,
	STATES = 3,
	OTHER_PID = REPLAY_PID + 1000,
	OTHER_TID = REPLAY_PID + 2000,
};

static struct op state(uint64_t turn)
{
	return (struct op){OP_FRAME, turn % STATES};
}

/* Another way to present the same registers. */
static struct op presentation(const struct experiment *experiment, uint64_t turn)
{
	const struct arch *arch = experiment->how.arch;

	if (experiment->how.layout != LAYOUT_PERF)
		return (struct op){OP_SHUFFLE, turn % STATES};
	return (struct op){OP_MASK, turn % 2 ? perf_mask_of(arch, essential_regs(arch))
					     : plain_perf_mask(arch)};
}

static void write_round(const struct experiment *experiment, enum case_id id, uint64_t turn,
			GArray *script)
{
	switch (id) {
	case CASE_STREAM_PROCESSES:
		/* One of them has other code at the same addresses. */
		script_add(script, experiment,
			   turn % 4 == 3
				   ? MUTATION({OP_PID, OTHER_PID + 3}, state(0), {OP_WIPE_CFI})
				   : MUTATION({OP_PID, OTHER_PID + turn % 4}, state(turn)));
		break;
	case CASE_STREAM_THREADS:
		script_add(script, experiment,
			   MUTATION({OP_PID, OTHER_PID + turn % 2}, {OP_TID, OTHER_TID + turn % 10},
				    state(turn)));
		if (turn >= ROUNDS - STATES && experiment->unwinder->is_libdw)
			script_add(
				script, experiment,
				MUTATION({OP_PID, OTHER_PID + 2}, {OP_LIST_THREADS}, state(turn)));
		break;
	case CASE_STREAM_MAPPINGS:
		script_add(script, experiment, MUTATION(presentation(experiment, turn)));
		break;
	case CASE_STREAM_REUSED_IDS:
		/* A tid moves between processes, and a pid comes back with other code. */
		script_add(script, experiment,
			   MUTATION({OP_PID, OTHER_PID + 1}, {OP_TID, OTHER_TID + turn % 2},
				    state(turn)));
		script_add(script, experiment,
			   turn % 8 == 1 ? MUTATION({OP_PID, OTHER_PID}, {OP_TID, OTHER_TID},
						    {OP_NEW_PROCESS}, state(0), {OP_WIPE_CFI})
					 : MUTATION({OP_PID, OTHER_PID}, {OP_TID, OTHER_TID},
						    {OP_NEW_PROCESS}, state(turn)));
		break;
	case CASE_STREAM_MODULE_REPLACED:
		script_add(script, experiment,
			   turn % 8 == 3 ? MUTATION(state(0), {OP_WIPE_CFI})
					 : MUTATION(state(turn)));
		break;
	case CASE_STREAM_EARLY_STOP:
		script_add(
			script, experiment,
			MUTATION({OP_LIMIT, 1 + turn % experiment->sample->frame_count}, state(0)));
		script_add(script, experiment, MUTATION(state(turn)));
		break;
	default: /* the memory case: a bit of everything */
		script_add(script, experiment,
			   MUTATION({OP_PID, OTHER_PID + turn / 2 % 2}, {OP_TID, OTHER_TID + turn},
				    state(turn), presentation(experiment, turn)));
		script_add(script, experiment,
			   MUTATION({OP_LIMIT, 1}, presentation(experiment, turn)));
	}
}

/* Whatever is kept of a process's first mapping is too little for its second. */
static void write_growing_mappings(const struct experiment *experiment, GArray *script)
{
	const struct arch *arch = experiment->how.arch;
	const uint64_t all = plain_perf_mask(arch);

	if (experiment->how.layout != LAYOUT_PERF) {
		script_add(script, experiment, MUTATION({OP_NEW_PROCESS}, {OP_MINIMAL}));
		script_add(script, experiment, MUTATION(presentation(experiment, 0)));
		return;
	}
	for (uint64_t left = all & ~perf_mask_of(arch, essential_regs(arch)); left;
	     left &= left - 1) {
		script_add(script, experiment,
			   MUTATION({OP_NEW_PROCESS}, {OP_MASK, all & ~(left & -left)}));
		script_add(script, experiment, MUTATION({OP_MASK, all}));
	}
}

static void write_elf_arguments(const struct experiment *experiment, GArray *script)
{
	const struct space *space = experiment->sample->space;

	/*
	 * First as the one that the process is attached with, then on a
	 * process that is attached.
	 */
	for (int attached = 0; attached < 2; attached++) {
		for (size_t i = 0; i < space->count; i++) {
			if (space->mappings[i].module)
				script_add(script, experiment,
					   attached ? MUTATION({OP_ELF, i}, state(0))
						    : MUTATION({OP_ELF, i}, {OP_NEW_PROCESS},
							       state(0)));
		}
	}
}

static void write_after_bad(const struct experiment *experiment, GArray *script)
{
	const struct arch *arch = experiment->how.arch;
	const struct mutation bad[] = {
		MUTATION({OP_STACK, 0}),
		MUTATION({OP_DROP, REG_SP}),
		MUTATION({OP_DROP, REG_PC}),
		MUTATION({OP_SET, REG_PC, 1}),
		MUTATION({OP_SET, REG_SP, arch_word_mask(arch)}),
		MUTATION({OP_CYCLE, 1}),
		MUTATION({OP_FILL, UINT64_MAX}),
		MUTATION({OP_MASK, plain_perf_mask(arch)}, {OP_ABI, arch->word_size == 8 ? 1 : 2}),
	};

	/* Each comes first in its process, where it may leave most behind, and once more later. */
	for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
		struct mutation first = bad[i];

		if (!experiment_takes(experiment, &bad[i]))
			continue;
		first.ops[first.count++] = (struct op){OP_NEW_PROCESS};
		script_add(script, experiment, first);
		script_add(script, experiment, MUTATION(state(0)));
		script_add(script, experiment, bad[i]);
		script_add(script, experiment, MUTATION(state(1)));
	}
}

/* Alternates with the first target of the other word size that the unwinder really unwinds. */
static bool write_word_sizes(struct experiment *experiment, GArray *script, struct fc_error *err)
{
	for (size_t i = 0; i < arch_count && !script->len; i++) {
		const struct mutation forged = MUTATION({OP_PID, OTHER_PID}, {OP_SIBLING, i});

		if (arches[i]->word_size == experiment->how.arch->word_size ||
		    !experiment_takes(experiment, &forged))
			continue;
		const struct answer *cold = experiment_cold_answer(experiment, &forged, err);

		if (!cold)
			return false;
		for (uint64_t turn = 0; cold->frame_count > 1 && turn < STATES; turn++) {
			script_add(script, experiment, forged);
			script_add(script, experiment, MUTATION(state(turn)));
			/* As after an exec: the pid stays, and the word size changes. */
			script_add(script, experiment,
				   MUTATION({OP_PID, OTHER_PID}, {OP_NEW_PROCESS}, state(turn)));
			script_add(
				script, experiment,
				MUTATION({OP_PID, OTHER_PID}, {OP_NEW_PROCESS}, {OP_SIBLING, i}));
		}
	}
	return true;
}

void write_forms(const struct experiment *experiment, enum case_id id, GArray *script)
{
	const size_t own = arch_index(experiment->how.arch);

	for (size_t i = 0; i < form_count; i++) {
		struct mutation on_stack =
			MUTATION({OP_NEW_PROCESS}, {OP_FORM, i}, {OP_SIBLING, own});

		if (forms[i].test != id ||
		    !form_applies(&forms[i], experiment->unwinder, experiment->how.arch) ||
		    form_is_blocked(&forms[i], experiment->outcomes))
			continue;
		script_add(script, experiment, on_stack);
		on_stack.ops[on_stack.count++] = (struct op){OP_IN_FILE};
		if (id == CASE_FORM_ZLIB_SYMTAB || id == CASE_FORM_FILES ||
		    (id == CASE_DAMAGED_CFI && forms[i].packing))
			script_add(script, experiment, on_stack);
	}
}

static uint64_t status_bytes(const char *status, const char *field)
{
	const char *line = strstr(status, field);

	return line ? g_ascii_strtoull(line + strlen(field), NULL, 10) * 1024 : 0;
}

/* False under a sanitizer, which reserves terabytes and holds on to freed memory. */
static bool measure_memory(const struct experiment *experiment, uint64_t *bytes)
{
	g_autofree char *path =
		g_strdup_printf("/proc/%d/status", experiment->subject->link.child.pid);
	g_autofree char *status = NULL;

	if (experiment->subject->options->wrapper ||
	    !g_file_get_contents(path, &status, NULL, NULL))
		return false;
	*bytes = status_bytes(status, "\nRssAnon:") + status_bytes(status, "\nVmSwap:");
	return *bytes && status_bytes(status, "\nVmSize:") < UINT64_C(1) << 40;
}

/* Caches and buffers fill up once; a leak shows again in each longer run. */
static bool watch_memory(struct experiment *experiment, const GArray *script,
			 struct outcome *outcome, struct fc_error *err)
{
	static const size_t runs[] = {512, 2048, 8192, 32768};
	uint64_t before = 0, after = 0;

	subject_stop(experiment->subject);
	for (size_t i = 0; i < ARRAY_LEN(runs); i++) {
		before = after;
		if (!experiment_soak(experiment, (const struct mutation *)script->data, script->len,
				     runs[i], outcome, err))
			return false;
		if (outcome->all.verdict != VERDICT_PASS)
			return true;
		if (!measure_memory(experiment, &after)) {
			outcome->all.verdict = outcome->judgement.verdict = VERDICT_NOT_RUN;
			return true;
		}
		if (i && after < before + LEAK_BYTES_A_SAMPLE * (runs[i] - runs[i - 1]))
			return true;
	}
	const struct judgement leak = judgement_of(VERDICT_LEAK, 0);

	outcome_add(outcome, 0, &leak, NULL, NULL);
	outcome->note = g_strdup_printf("the adapter's memory grew by at least %d bytes a sample, "
					"in each of three ever longer runs",
					LEAK_BYTES_A_SAMPLE);
	return true;
}

bool stream_run(struct experiment *experiment, enum case_id id, GArray *script,
		struct outcome *outcome, struct fc_error *err)
{
	if (id == CASE_STREAM_WORD_SIZES) {
		if (!write_word_sizes(experiment, script, err))
			return false;
	} else if (id == CASE_STREAM_ELF_ARGUMENT) {
		write_elf_arguments(experiment, script);
	} else if (id == CASE_STREAM_AFTER_BAD) {
		write_after_bad(experiment, script);
	} else if (id >= CASE_FORM_TABLES && id <= CASE_FORM_FILES) {
		write_forms(experiment, id, script);
	} else {
		for (uint64_t turn = 0; turn < ROUNDS; turn++)
			write_round(experiment, id, turn, script);
	}
	if (id == CASE_STREAM_MAPPINGS)
		write_growing_mappings(experiment, script);
	if (id == CASE_STREAM_MEMORY)
		return watch_memory(experiment, script, outcome, err);
	return experiment_stream(experiment, (const struct mutation *)script->data, script->len,
				 outcome, err);
}
