#include "harness/suites/malformed/mutation.h"

#include <inttypes.h>

#include "harness/base/text.h"
#include "harness/suites/malformed/forms.h"

static const struct {
	const char *name;
	/* A letter for each operand: decimal, signed, hexadecimal, register, target or form. */
	const char *operands;
	enum case_id test;
	bool edits_mapping;
} kinds[OP_KINDS] = {
	[OP_PID] = {"pid", "d", CASE_STREAM_PROCESSES},
	[OP_TID] = {"tid", "d", CASE_STREAM_THREADS},
	[OP_NEW_PROCESS] = {"new-process", "", CASE_STREAM_REUSED_IDS},
	[OP_ELF] = {"elf", "d", CASE_STREAM_ELF_ARGUMENT},
	[OP_FORM] = {"form", "f", CASE_FORM_FILES},
	[OP_LIST_THREADS] = {"list-threads", "", CASE_STREAM_THREADS},
	[OP_LIMIT] = {"limit", "d", CASE_STREAM_EARLY_STOP},
	[OP_FRAME] = {"frame", "d", CASE_STREAM_THREADS},
	[OP_IN_FILE] = {"in-file", "d", CASE_FILE_FALLBACK},
	[OP_SIBLING] = {"sibling", "t", CASE_STREAM_WORD_SIZES},
	[OP_MARK_SCRATCH] = {"mark-scratch", "", CASE_SCRATCH_FIRST},
	[OP_MASK] = {"mask", "x", CASE_PERF_EXTRA_BITS},
	[OP_FIRST_CALL] = {"first-call", "", CASE_PERF_FIRST_CALL},
	[OP_MISALIGN] = {"misalign", "d", CASE_UNALIGNED_STACK},
	[OP_SHUFFLE] = {"shuffle", "d", CASE_ANY_ORDER, true},
	[OP_MINIMAL] = {"minimal", "", CASE_EXTRA_REGISTERS, true},
	[OP_PAD] = {"pad", "d", CASE_EXTRA_REGISTERS, true},
	[OP_INSERT] = {"insert", "ds", CASE_UNKNOWN_NUMBERS, true},
	[OP_REPEAT] = {"repeat", "r", CASE_SAME_DUPLICATE, true},
	[OP_HIGH] = {"high", "x", CASE_HIGH_GARBAGE},
	[OP_STACK] = {"stack", "d", CASE_STACK_WORDS},
	[OP_DROP] = {"drop", "r", CASE_NO_REGISTER},
	[OP_SURPLUS] = {"surplus", "d", CASE_MAPPING_SHORT},
	[OP_REGS] = {"regs", "d", CASE_REGS_SHORT},
	[OP_MAPPING] = {"mapping", "d", CASE_MAPPING_SHORT, true},
	[OP_CLAIM_MASK] = {"claim-mask", "x", CASE_PERF_WRONG_COUNT},
	[OP_ABI] = {"abi", "d", CASE_PERF_WRONG_ABI},
	[OP_FLIP] = {"flip", "dx", CASE_FLIPPED_STACK},
	[OP_FILL] = {"fill", "x", CASE_FRAME_CYCLE},
	[OP_CYCLE] = {"cycle", "d", CASE_FRAME_CYCLE},
	[OP_SET] = {"set", "rx", CASE_WILD_REGISTER},
	[OP_CONFLICT] = {"conflict", "rx", CASE_CONFLICTING_DUPLICATE, true},
	[OP_FOREIGN] = {"foreign", "t", CASE_FOREIGN_SAMPLE},
	[OP_CFI] = {"cfi", "xx", CASE_DAMAGED_CFI},
	[OP_WIPE_CFI] = {"wipe-cfi", "", CASE_DAMAGED_CFI},
};

static bool has_undefined_bits(const struct op *op, const struct arch *arch)
{
	return op && op->kind == OP_MASK && op->a & ~arch_perf_accepted(arch);
}

enum harm mutation_harm(const struct mutation *mutation, const struct arch *arch)
{
	const uint64_t present = mutation_kinds(mutation);
	const struct op *form = mutation_find(mutation, OP_FORM);

	/* No truth goes with a forged program, so where its form may spoil it any answer will do.
	 */
	if (present >> OP_CLAIM_MASK ||
	    (form && (present >> OP_STACK || form_may_fail(&forms[form->a]))))
		return HARM_CORRUPTS;
	/* An unwinder may refuse a mask that no kernel gives. */
	return present >> OP_STACK || has_undefined_bits(mutation_find(mutation, OP_MASK), arch)
		       ? HARM_REMOVES
		       : HARM_NONE;
}

const struct op *mutation_find(const struct mutation *mutation, enum op_kind kind)
{
	for (unsigned i = mutation->count; i-- > 0;) {
		if (mutation->ops[i].kind == kind)
			return &mutation->ops[i];
	}
	return NULL;
}

uint64_t mutation_kinds(const struct mutation *mutation)
{
	uint64_t present = 0;

	for (unsigned i = 0; i < mutation->count; i++)
		present |= UINT64_C(1) << mutation->ops[i].kind;
	return present;
}

void mutation_remove(struct mutation *mutation, unsigned index)
{
	memmove(&mutation->ops[index], &mutation->ops[index + 1],
		(--mutation->count - index) * sizeof(struct op));
}

struct mutation mutation_without_history(struct mutation mutation)
{
	for (unsigned i = mutation.count; i-- > 0;) {
		if (mutation.ops[i].kind <= OP_LIMIT)
			mutation_remove(&mutation, i);
	}
	return mutation;
}

bool mutation_suits_perf(const struct mutation *mutation)
{
	for (unsigned i = 0; i < mutation->count; i++) {
		if (kinds[mutation->ops[i].kind].edits_mapping)
			return false;
	}
	return true;
}

static enum case_id case_of_op(const struct op *op, bool has_mask, const struct arch *arch)
{
	switch (op->kind) {
	case OP_MASK:
		return has_undefined_bits(op, arch) ? CASE_PERF_UNDEFINED_BITS
						    : CASE_PERF_EXTRA_BITS;
	case OP_INSERT:
		return (int32_t)op->b < 0   ? CASE_NEGATIVE_NUMBERS
		       : op->b > UINT16_MAX ? CASE_HUGE_NUMBERS
					    : CASE_UNKNOWN_NUMBERS;
	case OP_STACK:
		return !op->a			 ? CASE_STACK_EMPTY
		       : op->a % arch->word_size ? CASE_STACK_INSIDE_WORD
						 : CASE_STACK_WORDS;
	case OP_DROP:
		return has_mask		 ? CASE_PERF_MISSING_BITS
		       : op->a == REG_PC ? CASE_NO_PC
		       : op->a == REG_SP ? CASE_NO_SP
					 : CASE_NO_REGISTER;
	case OP_SURPLUS:
		return has_mask ? CASE_PERF_WRONG_COUNT : CASE_MAPPING_SHORT;
	case OP_REGS:
		return has_mask ? CASE_PERF_WRONG_COUNT : op->a ? CASE_REGS_SHORT : CASE_REGS_EMPTY;
	case OP_MAPPING:
		return op->a ? CASE_MAPPING_SHORT : CASE_MAPPING_EMPTY;
	case OP_SET:
		return op->a == REG_PC	 ? CASE_WILD_PC
		       : op->a == REG_SP ? CASE_WILD_SP
					 : CASE_WILD_REGISTER;
	default:
		return kinds[op->kind].test;
	}
}

const struct setting *mutation_case(const struct mutation *mutation, const struct arch *arch)
{
	const bool has_mask = mutation_find(mutation, OP_MASK);
	const struct setting *chosen = &contract_cases[CASE_UNDAMAGED];

	for (enum op_kind kind = 0; kind < OP_KINDS; kind++) {
		const struct op *op = mutation_find(mutation, kind);
		const struct setting *test =
			op ? &contract_cases[case_of_op(op, has_mask, arch)] : NULL;

		/*
		 * One unlawful operation makes the input so, and the header
		 * then promises nothing.
		 */
		if (test && (chosen->lawful || !test->lawful))
			chosen = test;
	}
	return chosen;
}

static void append_operand(GString *text, char letter, uint64_t value, const struct arch *arch)
{
	if (letter == 'r')
		g_string_append(text, arch->regs[value].name);
	else if (letter == 't')
		g_string_append(text, arches[value]->name);
	else if (letter == 'f')
		g_string_append(text, forms[value].name);
	else if (letter == 's')
		g_string_append_printf(text, "%d", (int32_t)value);
	else
		g_string_append_printf(text, letter == 'x' ? "0x%" PRIx64 : "%" PRIu64, value);
}

char *mutation_text(const struct mutation *mutation, const struct arch *arch)
{
	GString *text = g_string_new(mutation->count ? "" : "none");

	for (unsigned i = 0; i < mutation->count; i++) {
		const struct op *op = &mutation->ops[i];
		const char *letters = kinds[op->kind].operands;

		g_string_append_printf(text, "%s%s", i ? " " : "", kinds[op->kind].name);
		for (int n = 0; letters[n]; n++) {
			g_string_append_c(text, n ? ':' : '=');
			append_operand(text, letters[n], n ? op->b : op->a, arch);
		}
	}
	return g_string_free(text, FALSE);
}

static bool parse_operand(char letter, const char *word, const struct arch *arch, uint64_t *value)
{
	gint64 number = -1;

	if (letter == 'd' || letter == 'x')
		return text_to_number(word, UINT64_MAX, value);
	if (letter == 's') {
		const bool parsed =
			g_ascii_string_to_signed(word, 10, INT32_MIN, INT32_MAX, &number, NULL);

		*value = (uint32_t)number;
		return parsed;
	}
	if (letter == 'r')
		number = arch_reg_by_name(arch, word);
	for (size_t i = 0; letter == 't' && i < arch_count; i++) {
		if (strcmp(arches[i]->name, word) == 0)
			number = (gint64)i;
	}
	*value = (uint64_t)number;
	return number >= 0;
}

static bool parse_op(struct op *op, const char *word, const struct arch *arch)
{
	g_auto(GStrv) parts = g_strsplit_set(word, "=:", -1);

	*op = (struct op){OP_MASK};
	while (op->kind < OP_KINDS && g_strcmp0(parts[0], kinds[op->kind].name) != 0)
		op->kind++;
	if (op->kind == OP_KINDS)
		return false;
	const char *letters = kinds[op->kind].operands;

	if (g_strv_length(parts) != 1 + strlen(letters))
		return false;
	for (int n = 0; letters[n]; n++) {
		if (!parse_operand(letters[n], parts[1 + n], arch, n ? &op->b : &op->a))
			return false;
	}
	return true;
}

bool mutation_parse(struct mutation *mutation, const char *text, const struct arch *arch,
		    struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(strcmp(text, "none") == 0 ? "" : text);

	*mutation = (struct mutation){0};
	if (g_strv_length(words) > MAX_OPS)
		return error_set(err, "a mutation has at most %d operations; leave some out",
				 MAX_OPS);
	for (char **word = words; *word; word++) {
		if (!parse_op(&mutation->ops[mutation->count++], *word, arch))
			return error_set(err,
					 "'%.80s' is not an operation on a sample of %s; "
					 "docs/malformed.md lists them",
					 *word, arch->name);
	}
	return true;
}
