#include "harness/suites/malformed/repro.h"

#include <inttypes.h>

#include "harness/base/outfile.h"
#include "harness/base/text.h"

#define EMBED(name, file)                                                                   \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"harness/suites/malformed/" file \
		"\"\n.byte 0\n.popsection");                                                \
	extern const char name[] __attribute__((visibility("hidden")))

/* The parts of the program that hold no data: two ways to call libdw, and the test. */
EMBED(repro_by_sample, "repro_sample.c.in");
EMBED(repro_by_callbacks, "repro_callbacks.c.in");
EMBED(repro_body, "repro.c.in");

enum entry {
	BY_SAMPLE,
	BY_PERF,
	BY_CALLBACKS,
	ENTRY_COUNT
};

/* Files are named by number: a name from a recording never chooses a path. */
static bool write_modules(GString *text, const struct space *space, const char *folder,
			  struct fc_error *err)
{
	g_string_append(
		text, "static const struct { const char *file; GElf_Addr bias; } modules[] = {\n");
	for (size_t i = 0; i < space->count; i++) {
		const struct mapping *m = &space->mappings[i];
		g_autofree char *path = g_strdup_printf("%s/module%zu.elf", folder, i);

		if (!m->module)
			continue;
		if (!outfile_save(path, m->module->image->bytes, m->module->image->size, err))
			return false;
		g_string_append_printf(text, "\t{\"module%zu.elf\", 0x%" PRIx64 "},\n", i, m->bias);
	}
	g_string_append(text, "};\n");
	return true;
}

/* The callbacks leave out the registers that their adapter does. */
static int number_for_callbacks(const struct experiment *experiment, int number, int pc_number)
{
	const struct arch *arch = experiment->how.arch;
	const int index = number == pc_number ? REG_PC : arch_reg_by_dwarf(arch, number);

	return index < 0 || (arch->regs[index].role == ROLE_PRESERVED &&
			     !regset_has(experiment->support->regs, index))
		       ? DWARF_NONE
		       : number;
}

static void write_input(GString *text, const struct sample_message *m,
			const struct experiment *experiment, enum entry entry)
{
	const struct arch *arch = experiment->how.arch;

	g_string_append_printf(text,
			       "enum { N_REGS = %zu, N_MAPPING = %zu, STACK_SIZE = %zu };\n#define "
			       "PC_AND_SP %d, %d\n",
			       m->n_regs, m->n_regs_mapping, m->stack_size, m->pc_number,
			       arch->regs[REG_SP].dwarf);
	if (entry == BY_CALLBACKS)
		g_string_append_printf(text,
				       "enum { WORD_SIZE = %d, IS_BIG_ENDIAN = %d };\n#define "
				       "SIGNATURE_MASK 0x%" PRIx64 "\n",
				       arch->word_size, arch->big_endian, m->signature_mask);
	else
		g_string_append_printf(text,
				       "enum { MISALIGNMENT = %u, PERF = %d, WARM_UP = %d, "
				       "PERF_ABI = %d };\n#define PERF_MASK 0x%" PRIx64 "\n",
				       m->stack_misalignment, entry == BY_PERF,
				       entry == BY_PERF && m->flags & SAMPLE_MAY_WARM_UP,
				       (int)m->perf_abi, m->perf_mask);
	g_string_append(text, "static const Dwarf_Word regs[N_REGS + 1] = {");
	for (size_t i = 0; i < m->n_regs; i++)
		g_string_append_printf(text, "%s0x%" PRIx64 ",", i % 4 ? " " : "\n\t", m->regs[i]);
	g_string_append(text, "};\nstatic const int mapping[N_MAPPING + 1] = {");
	for (size_t i = 0; i < m->n_regs_mapping; i++)
		g_string_append_printf(
			text, "%s%d,", i % 16 ? " " : "\n\t",
			entry == BY_CALLBACKS
				? number_for_callbacks(experiment, m->regs_mapping[i], m->pc_number)
				: m->regs_mapping[i]);
	g_string_append(text, "};\nstatic const unsigned char stack[STACK_SIZE + 1] = {");
	for (size_t i = 0; i < m->stack_size; i++)
		g_string_append_printf(text, "%s%u,", i % 24 ? "" : "\n\t", m->stack[i]);
	g_string_append(text, "};\n\n");
}

/* The first frame in which REG is false; or, if LOST, unknown. -1 if there is none. */
static int faulty_frame(const struct case_example *w, int reg, bool lost)
{
	const struct sample *sample = w->experiment->sample;
	const struct answer *answer = w->outcome.answer;
	struct regs regs;

	for (size_t i = 0; i < MIN(answer->frame_count, sample->frame_count); i++) {
		answer_frame_regs(&answer->frames[i], w->experiment->how.arch, &regs);
		if (regset_has(regs.known, reg)
			    ? !lost && (regs.value[reg] ^ sample->frames[i]->regs.value[reg]) &
					       w->experiment->support->masks[reg]
			    : lost)
			return (int)i;
	}
	return -1;
}

/* Only this fault is tested, so that mending it is enough to make the program pass. */
static void write_expectation(GString *text, const struct case_example *w, uint32_t frame_limit)
{
	const struct judgement *judgement = &w->outcome.judgement;
	enum verdict verdict = judgement->verdict;
	int reg = judgement->reg;

	for (enum verdict kind = FAULT_KINDS; w->outcome.wanted_reg >= 0 && kind-- > 0;) {
		if (verdict_names_register(kind) &&
		    regset_has(judgement->faults[kind], w->outcome.wanted_reg)) {
			verdict = kind;
			reg = w->outcome.wanted_reg;
		}
	}
	const bool lost = verdict == VERDICT_LOST_REGISTER;
	const bool ends_early = verdict == VERDICT_SHORT || verdict == VERDICT_UNSUPPORTED ||
				verdict == VERDICT_FALSE_END;
	const int frame =
		!verdict_names_register(verdict) ? -1
		: verdict == judgement->verdict && reg == judgement->reg && !w->outcome.expected
			? (int)judgement->frame
			: faulty_frame(w, reg, lost);
	const struct reg *row = &w->experiment->how.arch->regs[reg];
	const uint64_t mask = w->experiment->support->masks[reg];

	g_string_append_printf(
		text,
		"/* What is expected. A FRAME of -1 checks no value, and a REGISTER of -1 is the "
		"pc. */\n"
		"enum { LEAST_FRAMES = %zu, MOST_FRAMES = %zu, MAY_FAIL = %d };\nenum { FRAME = "
		"%d, REGISTER = %d, MUST_KNOW = %d };\n"
		"#define REGISTER_NAME \"%s\"\n#define VALUE UINT64_C(0x%" PRIx64
		")\n#define MASK UINT64_C(0x%" PRIx64 ")\n\n",
		ends_early ? w->outcome.answer->frame_count + 1 : 0,
		verdict == VERDICT_EXTRA_FRAME ? w->experiment->sample->frame_count
					       : frame_limit - 1,
		verdict == VERDICT_FALSE_END, frame, reg == REG_PC ? -1 : row->dwarf, lost,
		row->name,
		frame < 0 ? 0 : w->experiment->sample->frames[frame]->regs.value[reg] & mask, mask);
}

bool repro_write(const struct case_example *w, const char *folder, struct fc_error *err)
{
	static const char *const names[ENTRY_COUNT] = {"elfutils", "elfutils-perf",
						       "elfutils-callbacks"};
	const int entry =
		text_find_name(names, ENTRY_COUNT, w->experiment->unwinder->description.name);
	const enum verdict verdict = w->outcome.judgement.verdict;

	if (entry < 0)
		return error_set(err, "reproducers call libdw; use --unwinder elfutils, "
				      "elfutils-perf or elfutils-callbacks");
	if (verdict >= VERDICT_BAD_GUESS)
		return error_set(err, "there is no finding here; copy --sample and --case from a "
				      "report of 'check'");
	if (case_is_stream(w->test) || !w->outcome.answer || verdict == VERDICT_CHANGED_ANSWER)
		return error_set(err, "a reproducer makes one call, and this finding needs "
				      "several; use 'framecheck explain'");
	const struct mutation *mutation =
		&g_array_index(w->script, struct mutation, w->outcome.index);
	AUTO(mutated)
	mutated = mutated_create(w->experiment->sample, &w->experiment->how, mutation);
	g_autofree char *words = mutation_text(mutation, w->experiment->how.arch);
	g_autofree char *path = g_build_filename(folder, "repro.c", NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text,
			"/*\n * %s: %s on %s, with the mutation %s.\n * Exits with 1 while the "
			"fault is there:  cc repro.c -ldw && ./a.out\n */\n"
			"#include <elfutils/libdwfl.h>\n#include <inttypes.h>\n#include "
			"<signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
			"#include <string.h>\n#include <sys/mman.h>\n#include <unistd.h>\n\n",
			w->experiment->unwinder->name, verdict_names[verdict],
			w->experiment->how.arch->name, words);
	write_expectation(text, w, mutated->input.message.frame_limit);
	if (!write_modules(text, mutated->space, folder, err))
		return false;
	write_input(text, &mutated->input.message, w->experiment, (enum entry)entry);
	g_string_append(text, entry == BY_CALLBACKS ? repro_by_callbacks : repro_by_sample);
	g_string_append(text, repro_body);
	return outfile_save(path, text->str, text->len, err);
}
