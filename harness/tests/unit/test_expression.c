/* The library's and the checker's evaluators against values worked out by hand. */
#include "harness/checker/derivation.h"
#include "harness/tests/unit/unit.h"
#include "harness/unwind/walk.h"

enum {
	SP = 0x8000,
	CFA = 0x8010,
	BIAS = 0x40000
};

static const struct reg regs32[] = {{"pc", 9, 4}, {"sp", 1, 4}, {"r2", 2, 4}, {"r300", 300, 4}};
static const struct reg regs64[] = {{"pc", 9, 8}, {"sp", 1, 8}, {"r2", 2, 8}, {"r300", 300, 8}};
static const struct arch big32 = {
	.word_size = 4, .big_endian = true, .regs = regs32, .reg_count = 4};
static const struct arch little64 = {.word_size = 8, .regs = regs64, .reg_count = 4};
static const uint8_t stack[] = {1, 2, 3, 4, 5, 6, 7, 8};

/* r2 is unknown. Both evaluators must agree. */
static bool evaluate(const struct arch *arch, const uint8_t *bytes, size_t size, uint64_t *value)
{
	struct image image = {.arch = arch};
	struct regs regs = {0};
	struct target target;
	const uint64_t cfa = CFA;
	struct derivation derived;

	target_init(&target, arch);
	regs_set(&regs, REG_SP, SP);
	regs_set(&regs, 3, 77);
	const struct cfi_rule rule = {.kind = RULE_VAL_EXPRESSION, .expression = {bytes, size}};
	const struct fc_module module = {.bias = BIAS,
					 .file = &(struct unwind_file){.image = &image}};
	struct walk walk = {.arch = arch,
			    .stack = stack,
			    .stack_size = sizeof(stack),
			    .stack_address = SP,
			    .frame = {&target, &module, regs.value, regs.known}};
	const struct rule_context context = {
		arch,
		&(struct sample){.segments = {{SP, sizeof(stack), stack}}, .segment_count = 1},
		&(struct mapping){.bias = BIAS, .module = &(struct module){.image = &image}},
		&regs};
	const bool evaluated = walk_evaluate(&walk, rule.expression, &cfa, value);

	derive_rule(&context, &rule, &(struct derivation){.value = CFA}, arch->word_size, &derived);
	assert_int_equal(derived.status == DERIVED, evaluated);
	if (evaluated)
		assert_int_equal(derived.value, *value);
	return evaluated;
}

struct expression_case {
	const uint8_t *bytes;
	size_t size;
	int64_t value;
};

static void assert_cases(const struct arch *arch, const struct expression_case *cases, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t value = 0;

		if (!evaluate(arch, cases[i].bytes, cases[i].size, &value) ||
		    value != ((uint64_t)cases[i].value & arch_word_mask(arch)))
			fail_msg("case %zu gives %#llx", i, (unsigned long long)value);
	}
}

TEST(operations_that_are_alike_on_every_target)
{
	static const struct expression_case cases[] = {
		{BYTES("\x96"), CFA},
		{BYTES("\x4f"), 31},
		{BYTES("\x08\xf9"), 249},
		{BYTES("\x09\xf9"), -7},
		{BYTES("\x10\x80\x01"), 128},
		{BYTES("\x11\x40"), -64},
		{BYTES("\x32\x12\x22"), 4},
		{BYTES("\x32\x13"), CFA},
		{BYTES("\x32\x33\x14"), 2},
		{BYTES("\x32\x33\x15\x02"), CFA},
		{BYTES("\x32\x37\x16\x1c"), 5},
		{BYTES("\x31\x32\x33\x17"), 2},
		{BYTES("\x31\x32\x33\x17\x13"), 1},
		{BYTES("\x31\x32\x33\x17\x13\x13"), 3},
		{BYTES("\x09\xf9\x19"), 7},
		{BYTES("\x3c\x3a\x1a"), 8},
		{BYTES("\x09\xf9\x32\x1b"), -3},
		{BYTES("\x37\x09\xff\x1b"), -7},
		{BYTES("\x37\x34\x1d"), 3},
		{BYTES("\x37\x34\x1e"), 28},
		{BYTES("\x37\x1f"), -7},
		{BYTES("\x37\x20"), -8},
		{BYTES("\x3c\x3a\x21"), 14},
		{BYTES("\x23\x10"), CFA + 16},
		{BYTES("\x33\x32\x24"), 12},
		{BYTES("\x3c\x32\x25"), 3},
		{BYTES("\x09\xf8\x31\x26"), -4},
		{BYTES("\x09\xf8\x08\x50\x26"), -1},
		{BYTES("\x31\x08\x50\x24"), 0},
		{BYTES("\x3c\x3a\x27"), 6},
		{BYTES("\x31\x31\x29"), 1},
		{BYTES("\x09\xff\x31\x2a"), 0},
		{BYTES("\x31\x09\xff\x2b"), 1},
		{BYTES("\x31\x31\x2c"), 1},
		{BYTES("\x09\xff\x30\x2d"), 1},
		{BYTES("\x31\x31\x2e"), 0},
		{BYTES("\x71\x7c"), SP - 4},
		{BYTES("\x92\xac\x02\x01"), 78},
		{BYTES("\x51"), SP},
		{BYTES("\x90\xac\x02"), 77},
		{BYTES("\x71\x07\x94\x01"), 8},
		{BYTES("\x35\x30\x71\x01\x95\x01\x22"), 7},
	};

	assert_cases(&big32, cases, ARRAY_LEN(cases));
	assert_cases(&little64, cases, ARRAY_LEN(cases));
}

TEST(operations_that_depend_on_word_size_and_byte_order)
{
	static const struct expression_case big[] = {
		{BYTES("\x71\x00\x06"), 0x01020304},	{BYTES("\x30\x71\x04\x18"), 0x05060708},
		{BYTES("\x03\0\0\0\x10"), BIAS + 16},	{BYTES("\x0a\x80\x01"), 0x8001},
		{BYTES("\x0b\x80\x01"), -32767},	{BYTES("\x0c\x80\0\0\0\x30\x2d"), 1},
		{BYTES("\x09\xff\x4f\x25"), 1},		{BYTES("\x35\x2f\x00\x01\x36"), 5},
		{BYTES("\x35\x30\x28\x00\x01\x36"), 6},
	};
	static const struct expression_case little[] = {
		{BYTES("\x71\x00\x06"), 0x0807060504030201},
		{BYTES("\x71\x00\x94\x02"), 0x0201},
		{BYTES("\x0d\0\0\0\x80"), INT32_MIN},
		{BYTES("\x0c\0\0\0\x80\x30\x2d"), 0},
		{BYTES("\x0e\1\0\0\0\0\0\0\1"), 0x0100000000000001},
		{BYTES("\x0f\0\0\0\0\0\0\0\x80\x09\xff\x1b"), INT64_MIN},
		{BYTES("\x33\x31\x1c\x12\x28\xfa\xff\x22"),
		 CFA}, /* a loop that counts down from 3 */
	};

	assert_cases(&big32, big, ARRAY_LEN(big));
	assert_cases(&little64, little, ARRAY_LEN(little));
}

TEST(what_cannot_be_evaluated_gives_no_value)
{
	static const struct expression_case cases[] = {
		{BYTES("\x72\x00")},
		{BYTES("\x71\x01\x06")},
		{BYTES("\x71\x7f\x94\x01")},
		{BYTES("\x71\x00\x94\x09")},
		{BYTES("\x13")},
		{BYTES("\x22")},
		{BYTES("\x17")},
		{BYTES("\x15\x01")},
		{BYTES("\x30\x1b")},
		{BYTES("\x30\x1d")},
		{BYTES("\x0c\x01")},
		{BYTES("\x2f\xfd\xff")},
		{BYTES("\x2f\x01\x00")},
		{BYTES("\x2f\xf0\xff")},
		{BYTES("\x12\x2f\xfc\xff")},
		{BYTES("\x30\x9c")},
	};
	uint64_t value;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		if (evaluate(&little64, cases[i].bytes, cases[i].size, &value))
			fail_msg("case %zu has a value", i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operations_that_are_alike_on_every_target),
		cmocka_unit_test(operations_that_depend_on_word_size_and_byte_order),
		cmocka_unit_test(what_cannot_be_evaluated_gives_no_value),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
