/* The opcodes of ARM's exception index. */
#include "harness/tables/table.h"
#include "harness/tests/unit/unit.h"

static struct cfi_row row;

/* Big-endian words, so that the opcodes read from left to right. */
static bool decode(const uint8_t *bytes, size_t size)
{
	const struct cfi_entry entry = {.section = &(struct cfi_section){.kind = TABLE_EXIDX},
					.instructions = cursor_over(bytes, size, true)};

	return cfi_row_at(&entry, 0, &row) == ROW_FOUND;
}

static int64_t slot_of(uint32_t column)
{
	const struct cfi_rule *rule = cfi_row_rule(&row, column);

	return rule ? rule->offset : 1;
}

TEST(pops_become_slots_below_the_cfa)
{
	assert_true(decode(BYTES("\x80\x02\xa9\xb0"))); /* sp += 12; pop {r4, r5, lr} */
	assert_true(row.cfa.column == 13 && row.cfa.offset == 24 && row.rule_count == 3);
	assert_true(slot_of(4) == -12 && slot_of(5) == -8 && slot_of(14) == -4);

	/* sp = r7; sp -= 4; sp += 0x204 + 4 * 129; pop {d8, d9}; pop {d9} and a format word; pop
	 * {r0} */
	assert_true(decode(BYTES("\x81\x02\x97\x40\xb2\x81\x01\xd1\xb3\x90\xb1\x01")));
	assert_true(row.cfa.column == 7 && row.cfa.offset == -4 + 1032 + 16 + 12 + 4);
	assert_true(slot_of(264) == -32 && slot_of(265) == -16 && slot_of(0) == -4);
}

TEST(opcodes_follow_a_personality_routine)
{
	assert_true(decode(BYTES("\x00\x00\x10\x00\x00\x84\x08\xb0"))); /* pop {r7, lr} */
	assert_true(slot_of(7) == -8 && slot_of(14) == -4);
}

TEST(what_has_no_meaning_is_refused)
{
	assert_false(decode(BYTES("\x80\x80\x00\xb0"))); /* refuses to unwind */
	assert_false(decode(BYTES("\x80\xb4\xb0\xb0"))); /* spare */
	assert_false(decode(BYTES("\x80\x9d\xb0\xb0"))); /* reserved */
	assert_false(decode(BYTES("\x80\x00\x00\x84"))); /* half an opcode */
	assert_false(decode(BYTES("\x81\x01\xb0\xb0"))); /* a word is missing */
	assert_false(decode(BYTES("\x83\xb0\xb0\xb0")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pops_become_slots_below_the_cfa),
		cmocka_unit_test(opcodes_follow_a_personality_routine),
		cmocka_unit_test(what_has_no_meaning_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
