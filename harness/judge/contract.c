#include "harness/judge/contract.h"

const char *const rule_source_names[SOURCE_COUNT] = {"header", "recommendation"};

static const struct contract_rule
	returns = {"returns", SOURCE_HEADER,
		   "A lawful call returns, and reads only the buffers that it was given."},
	zero_means_all = {"zero-means-all", SOURCE_HEADER,
			  "Success means that all frames were processed."},
	mapping_decides = {"mapping-decides", SOURCE_HEADER,
			   "Each call's regs_mapping says which register each value is."},
	perf_format = {"perf-format", SOURCE_HEADER,
		       "The perf entry point takes registers as perf_events packs them."},
	elf_names_arch = {"elf-names-arch", SOURCE_HEADER,
			  "The elf argument gives the architecture, and nothing else."},
	callback_stops = {"callback-stops", SOURCE_HEADER,
			  "A callback can end the walk, and the caller learns that it did."},
	queries = {"queries", SOURCE_HEADER,
		   "The architecture queries agree with the ABI and with each other."},
	survives = {"survives", SOURCE_RECOMMENDATION,
		    "No input causes a crash, an over-read, a hang or unbounded output."},
	whole_truth = {"whole-truth", SOURCE_RECOMMENDATION,
		       "An undamaged sample gives all that its CFI allows."},
	true_prefix = {"true-prefix", SOURCE_RECOMMENDATION,
		       "With less input say less, but nothing false: absent is not zero."},
	same_answer = {"same-answer", SOURCE_RECOMMENDATION,
		       "A harmless oddity does not change the answer."},
	no_history = {"no-history", SOURCE_RECOMMENDATION,
		      "Each answer equals that of a cold start."},
	flat_memory = {"flat-memory", SOURCE_RECOMMENDATION,
		       "Memory does not grow with the number of samples."};

const struct contract_case contract_cases[CASE_COUNT] = {
	[CASE_UNDAMAGED] = {"undamaged", &whole_truth, true},

	[CASE_STACK_WORDS] = {"stack-words", &true_prefix, true},
	[CASE_STACK_INSIDE_WORD] = {"stack-inside-word", &true_prefix, true},
	[CASE_STACK_EMPTY] = {"stack-empty", &true_prefix, true},
	[CASE_STACK_PERF_SIZES] = {"stack-perf-sizes", &true_prefix, true},
	[CASE_REGS_SHORT] = {"regs-short", &true_prefix, false},
	[CASE_REGS_EMPTY] = {"regs-empty", &true_prefix, false},
	[CASE_MAPPING_SHORT] = {"mapping-short", &true_prefix, false},
	[CASE_MAPPING_EMPTY] = {"mapping-empty", &true_prefix, false},
	[CASE_NO_REGISTER] = {"no-register", &true_prefix, false},
	[CASE_NO_PC] = {"no-pc", &true_prefix, false},
	[CASE_NO_SP] = {"no-sp", &true_prefix, false},

	[CASE_ANY_ORDER] = {"any-order", &mapping_decides, true},
	[CASE_NEGATIVE_NUMBERS] = {"negative-numbers", &same_answer, false},
	[CASE_HUGE_NUMBERS] = {"huge-numbers", &same_answer, false},
	[CASE_UNKNOWN_NUMBERS] = {"unknown-numbers", &same_answer, false},
	[CASE_SAME_DUPLICATE] = {"same-duplicate", &same_answer, false},
	[CASE_EXTRA_REGISTERS] = {"extra-registers", &same_answer, false},
	[CASE_UNALIGNED_STACK] = {"unaligned-stack", &same_answer, true},
	[CASE_HIGH_GARBAGE] = {"high-garbage", &same_answer, false},

	[CASE_FLIPPED_STACK] = {"flipped-stack", &survives, false},
	[CASE_FRAME_CYCLE] = {"frame-cycle", &survives, false},
	[CASE_WILD_PC] = {"wild-pc", &survives, false},
	[CASE_WILD_SP] = {"wild-sp", &survives, false},
	[CASE_WILD_REGISTER] = {"wild-register", &survives, false},
	[CASE_CONFLICTING_DUPLICATE] = {"conflicting-duplicate", &survives, false},
	[CASE_FOREIGN_SAMPLE] = {"foreign-sample", &survives, false},
	[CASE_DAMAGED_CFI] = {"damaged-cfi", &survives, false},

	[CASE_PERF_PREFERRED_MASK] = {"perf-preferred-mask", &perf_format, true},
	[CASE_PERF_EXTRA_BITS] = {"perf-extra-bits", &perf_format, true},
	[CASE_PERF_MISSING_BITS] = {"perf-missing-bits", &true_prefix, true},
	[CASE_PERF_UNDEFINED_BITS] = {"perf-undefined-bits", &true_prefix, false},
	[CASE_PERF_WRONG_ABI] = {"perf-wrong-abi", &survives, false},
	[CASE_PERF_WRONG_COUNT] = {"perf-wrong-count", &true_prefix, false},
	[CASE_PERF_FIRST_CALL] = {"perf-first-call", &perf_format, true},

	[CASE_STREAM_PROCESSES] = {"stream-processes", &no_history, true},
	[CASE_STREAM_THREADS] = {"stream-threads", &no_history, true},
	[CASE_STREAM_MAPPINGS] = {"stream-mappings", &mapping_decides, true},
	[CASE_STREAM_WORD_SIZES] = {"stream-word-sizes", &no_history, true},
	[CASE_STREAM_REUSED_IDS] = {"stream-reused-ids", &no_history, true},
	[CASE_STREAM_MODULE_REPLACED] = {"stream-module-replaced", &no_history, false},
	[CASE_STREAM_ELF_ARGUMENT] = {"stream-elf-argument", &elf_names_arch, true},
	[CASE_STREAM_EARLY_STOP] = {"stream-early-stop", &callback_stops, true},
	[CASE_STREAM_AFTER_BAD] = {"stream-after-bad", &no_history, false},
	[CASE_STREAM_MEMORY] = {"stream-memory", &flat_memory, true},

	[CASE_ARCH_QUERIES] = {"arch-queries", &queries, true},
};

static bool unknown_case(const char *name, struct fc_error *err)
{
	g_autofree char *names = case_set_text(UINT64_MAX, ", ");

	return error_set(err, "unknown case '%.60s'; use one of %s", name, names);
}

const struct contract_case *case_named(const char *name, struct fc_error *err)
{
	for (int id = 0; id < CASE_COUNT; id++) {
		if (g_ascii_strcasecmp(name, contract_cases[id].name) == 0)
			return &contract_cases[id];
	}
	unknown_case(name, err);
	return NULL;
}

bool case_set_add(uint64_t *cases, const char *pattern, struct fc_error *err)
{
	g_autofree char *lower = g_ascii_strdown(pattern, -1);
	uint64_t matches = 0;

	for (int id = 0; id < CASE_COUNT; id++) {
		if (g_pattern_match_simple(lower, contract_cases[id].name))
			matches |= UINT64_C(1) << id;
	}
	*cases |= matches;
	return matches || unknown_case(pattern, err);
}

char *case_set_text(uint64_t cases, const char *separator)
{
	GString *text = g_string_new(NULL);

	for (int id = 0; id < CASE_COUNT; id++) {
		if (cases >> id & 1)
			g_string_append_printf(text, "%s%s", text->len ? separator : "",
					       contract_cases[id].name);
	}
	return g_string_free(text, FALSE);
}

const struct contract_rule *rule_broken(const struct contract_case *test, enum verdict verdict)
{
	if (!test)
		return NULL;
	if (verdict <= VERDICT_PROTOCOL_ERROR)
		return test->lawful ? &returns : &survives;
	if (verdict == VERDICT_RUNAWAY)
		return &survives;
	return verdict == VERDICT_FALSE_END && test->lawful ? &zero_means_all : test->rule;
}
