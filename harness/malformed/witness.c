#include "harness/malformed/witness.h"

#include <inttypes.h>

#include "harness/base/text.h"
#include "harness/report/explain.h"

struct witness *witness_find(const struct unwinder *unwinder, const struct replay_options *options,
			     const struct sample *sample, const struct presentation *how,
			     const struct question *question, struct fc_error *err)
{
	AUTO(witness) w = g_new(struct witness, 1);
	struct mutation saved = {0};

	*w = (struct witness){question->test, rig_create(unwinder, options), script_create()};
	outcome_init(&w->outcome, question->reg);
	rig_load(w->rig,
		 &(struct recording){.arch = how->arch, .signature_mask = how->signature_mask},
		 sample);
	if (question->mutation && !mutation_parse(&saved, question->mutation, how->arch, err))
		return NULL;
	if (question->mutation || !question->test) {
		/* A finding of the replay suite: its layout holds, and its whole perf mask. */
		if (!question->mutation && how->layout == LAYOUT_PERF)
			saved = MUTATION({OP_MASK, arch_perf_mask(how->arch)}, {OP_FIRST_CALL});
		else if (!question->mutation && w->rig->how.layout != LAYOUT_PERF)
			w->rig->how = *how;
		w->test = mutation_case(&saved, how->arch);
		script_add(w->script, w->rig, saved);
		if (!rig_try(w->rig, &saved, w->script->len, &w->outcome, err))
			return NULL;
	} else if (!case_run(w->rig, w->test, w->script, &w->outcome, err)) {
		return NULL;
	}
	if (w->outcome.all.verdict != VERDICT_NOT_RUN)
		return g_steal_pointer(&w);
	error_format(err,
		     "case %s does not apply to %s on this sample; copy a finding's command from "
		     "'check'",
		     w->test->name, unwinder->name);
	return NULL;
}

void witness_destroy(struct witness *witness)
{
	if (!witness)
		return;
	rig_destroy(witness->rig);
	g_array_unref(witness->script);
	outcome_deinit(&witness->outcome);
	g_free(witness);
}

static void print_lines(FILE *out, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);

	for (size_t i = 0; lines[i]; i++) {
		g_autofree char *line = text_printable(lines[i]);

		fprintf(out, "  | %s\n", line);
	}
}

static void print_answer(FILE *out, const char *title, const struct answer *answer,
			 const struct arch *arch)
{
	enum {
		SHOWN_FRAMES = 12
	};
	struct regs regs;

	if (!answer || answer->kind != ANSWER_FRAMES)
		return;
	fprintf(out, "\n%s: %zu frames, then %s\n", title, answer->frame_count,
		stop_reason_names[answer->stop]);
	for (size_t i = 0; i < MIN(answer->frame_count, SHOWN_FRAMES); i++) {
		answer_frame_regs(&answer->frames[i], arch, &regs);
		fprintf(out, "  #%zu", i);
		regset_each (reg, regs.known)
			fprintf(out, " %s=0x%" PRIx64, arch->regs[reg].name, regs.value[reg]);
		fputc('\n', out);
	}
}

void witness_explain(FILE *out, const struct witness *witness, const char *recording)
{
	const struct outcome *outcome = &witness->outcome;
	const struct rig *rig = witness->rig;
	const enum verdict verdict = outcome->judgement.verdict;
	const struct contract_rule *rule = rule_broken(witness->test, verdict);
	g_autofree char *detail = outcome_detail(outcome, witness->script, rig->how.arch);

	fprintf(out, "Case %s, %" PRIu64 " inputs: %s\nRule %s (%s): %s\n", witness->test->name,
		outcome->inputs, verdict_names[verdict], rule->name,
		rule_source_names[rule->source], rule->text);
	print_lines(out, detail);
	if (verdict == VERDICT_PASS || !outcome->answer)
		return;
	if (!verdict_names_register(verdict)) {
		print_answer(out, case_is_stream(witness->test) ? "From a cold start" : "Undamaged",
			     outcome->expected, rig->how.arch);
		print_answer(out, "With the mutation", outcome->answer, rig->how.arch);
		return;
	}
	AUTO(probe)
	probe = probe_create(rig->sample, &rig->how,
			     &g_array_index(witness->script, struct mutation, outcome->index));
	struct evidence evidence;

	evidence_init(&evidence, &rig->checker, rig->sample, &probe->input.view, NULL, NULL);
	fputc('\n', out);
	explain(out,
		&(struct explanation){rig->unwinder->name, recording,
				      probe->input.message.perf_abi ? LAYOUT_PERF : rig->how.layout,
				      rig->sample, &probe->input, &rig->checker, &evidence,
				      rig->support, outcome->answer, &outcome->judgement,
				      outcome->wanted_reg >= 0 ? outcome->wanted_reg
							       : outcome->judgement.reg});
	evidence_deinit(&evidence);
}

char *witness_text(const struct unwinder *unwinder, const struct replay_options *options,
		   const struct recording *recording, const struct sample *sample,
		   const struct finding *finding)
{
	const struct presentation how = replay_presentation(options, recording, LAYOUT_FULL);
	const struct question question = {finding->cell.test, recording->mutation,
					  verdict_names_register(finding->verdict) ? finding->reg
										   : -1};
	struct fc_error err;
	AUTO(witness) witness = witness_find(unwinder, options, sample, &how, &question, &err);
	char *text;
	size_t size;
	FILE *out = witness ? open_memstream(&text, &size) : NULL;

	if (!out)
		return g_strdup(witness ? "out of memory" : err.message);
	witness_explain(out, witness, recording->path);
	fclose(out);
	return text;
}
