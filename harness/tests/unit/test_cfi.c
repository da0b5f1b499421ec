/* The CFI parser, on entries and instructions that compilers seldom write. */
#include "harness/tables/dwarf.h"
#include "harness/tables/table.h"
#include "harness/tests/unit/unit.h"

static const struct arch big32 = {
	.word_size = 4, .big_endian = true, .signs_return_addresses = true};
static const struct image image = {.arch = &big32, .text_base = 0x500};

static struct cfi_section section_of(const uint8_t *bytes, size_t size, bool is_debug_frame)
{
	return (struct cfi_section){&image, bytes,
				    size,   0x1001,
				    0x9000, is_debug_frame ? TABLE_DEBUG_FRAME : TABLE_EH_FRAME};
}

/* For 0x100-0x200. The CIE gives CFA = r1+0 and r3 at CFA-4; alignments are 2 and -4. */
static bool row_at(const uint8_t *code, size_t size, uint64_t address, struct cfi_row *row)
{
	const struct cfi_section section = section_of(code, size, true);
	const struct cfi_entry fde = {
		&section,
		0,
		0x100,
		0x200,
		cursor_over(code, size, true),
		.cie = {2, -4, .instructions = cursor_over(BYTES("\x0c\x01\x00\x83\x01"), true)}};

	return cfi_row_at(&fde, address, row) == ROW_FOUND;
}

static void assert_rule(const struct cfi_row *row, uint32_t column, enum rule_kind kind,
			int64_t offset)
{
	const struct cfi_rule *rule = cfi_row_rule(row, column);

	assert_true(rule && rule->kind == kind);
	if (rule && (kind == RULE_OFFSET || kind == RULE_VAL_OFFSET))
		assert_int_equal(rule->offset, offset);
}

TEST(signing_with_the_pc_toggles_the_same_state)
{
	struct cfi_row row;

	assert_true(row_at(BYTES("\x2c"), 0x100, &row) && row.return_address_signed);
	assert_true(row_at(BYTES("\x2c\x2d"), 0x100, &row) && !row.return_address_signed);
}

TEST(each_register_instruction_sets_its_rule)
{
	struct cfi_row row;

	assert_true(row_at(BYTES("\x05\x80\x02\x02"
				 "\x11\x05\x7e"
				 "\x2f\x06\x03"
				 "\x14\x07\x01"
				 "\x15\x08\x7f"
				 "\x07\x09"
				 "\x08\x0a"
				 "\x09\x0b\x0c"
				 "\x10\x0d\x01\x30"
				 "\x16\x0e\x02\x30\x96"
				 "\x2e\x10\x00\x2d"),
			   0x100, &row));
	assert_rule(&row, 256, RULE_OFFSET, -8);
	assert_rule(&row, 5, RULE_OFFSET, 8);
	assert_rule(&row, 6, RULE_OFFSET, 12);
	assert_rule(&row, 7, RULE_VAL_OFFSET, -4);
	assert_rule(&row, 8, RULE_VAL_OFFSET, 4);
	assert_rule(&row, 9, RULE_UNDEFINED, 0);
	assert_rule(&row, 10, RULE_SAME, 0);
	assert_int_equal(cfi_row_rule(&row, 11)->source, 12);
	assert_rule(&row, 13, RULE_EXPRESSION, 0);
	assert_int_equal(cfi_row_rule(&row, 14)->expression.size, 2);
	assert_true(row.return_address_signed);
}

TEST(each_advance_starts_a_row)
{
	static const char code[] = "\x41\x0e\x01"
				   "\x02\x02\x13\x7f"
				   "\x03\x00\x03\x12\x02\x7d"
				   "\x04\0\0\0\x04\x0d\x05"
				   "\x1d\0\0\0\0\0\0\0\x05\x0e\x05"
				   "\x01\0\0\x01\x80\x0f\x01\x30";
	static const struct {
		uint64_t start, end, column, offset;
	} rows[] = {{0x100, 0x102, 1, 0},  {0x102, 0x106, 1, 1},  {0x106, 0x10c, 1, 4},
		    {0x10c, 0x114, 2, 12}, {0x114, 0x11e, 5, 12}, {0x11e, 0x180, 5, 5}};
	struct cfi_row row;

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		assert_true(row_at(BYTES(code), rows[i].end - 1, &row));
		assert_true(row.start == rows[i].start && row.end == rows[i].end);
		assert_true(row.cfa.column == rows[i].column &&
			    row.cfa.offset == (int64_t)rows[i].offset);
	}
	assert_true(row_at(BYTES(code), 0x180, &row));
	assert_true(row.cfa.kind == CFA_IS_EXPRESSION && row.end == 0x200);
}

TEST(restoring_goes_back_to_the_cie_or_to_the_remembered_state)
{
	static const char code[] = "\x83\x05\x84\x06\x0e\x20\x0a"
				   "\xc3\x06\x04\x0e\x00"
				   "\x41\x0b";
	struct cfi_row row;

	assert_true(row_at(BYTES(code), 0x100, &row));
	assert_rule(&row, 3, RULE_OFFSET, -4);
	assert_null(cfi_row_rule(&row, 4));
	assert_true(row_at(BYTES(code), 0x102, &row));
	assert_rule(&row, 3, RULE_OFFSET, -20);
	assert_rule(&row, 4, RULE_OFFSET, -24);
	assert_int_equal(row.cfa.offset, 0x20);
}

TEST(malformed_instructions_are_refused)
{
	uint8_t endless[200];
	struct cfi_row row;

	assert_false(row_at(BYTES("\x0b"), 0x100, &row));
	assert_false(row_at(BYTES("\x3f\x00"), 0x100, &row));
	assert_false(row_at(BYTES("\x10\x01\x05\x30"), 0x100, &row));
	assert_false(row_at(BYTES("\x01\0\0\0\x10"), 0x100, &row));
	memset(endless, CFA_REMEMBER_STATE, sizeof(endless));
	assert_false(row_at(endless, sizeof(endless), 0x100, &row));
}

TEST(each_pointer_encoding_is_read)
{
	static const uint8_t bytes[] = {0xff, 0x7e, 0, 0, 0, 0, 0x12, 0x34};
	static const struct {
		uint8_t encoding;
		uint64_t value;
	} cases[] = {
		{PE_ABSPTR, 0xff7e0000},
		{PE_ULEB128, 0x3f7f},
		{PE_SLEB128, 0xffffff7f},
		{PE_UDATA2, 0xff7e},
		{PE_SDATA2 | PE_PCREL, 0xf7f},
		{PE_UDATA8 | PE_TEXTREL, 0x1734},
		{PE_SDATA2 | PE_DATAREL, 0x8f7e},
		{PE_SDATA2 | PE_FUNCREL, 0x7e},
		{PE_ALIGNED, 0x12},
	};
	const struct cfi_section section = section_of(bytes, sizeof(bytes), false);

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct cursor c = cursor_over(bytes, sizeof(bytes), true);

		assert_int_equal(cfi_read_pointer(&section, &c, cases[i].encoding, 0x100),
				 cases[i].value);
		assert_true(cursor_ok(&c));
	}
}

TEST(dwarf64_and_a_version_4_cie_are_read_and_no_prefix_of_them_is)
{
	static const char bytes[] = "\xff\xff\xff\xff\0\0\0\0\0\0\0\x10"
				    "\xff\xff\xff\xff\xff\xff\xff\xff"
				    "\x04\0\x04\0\x01\x7c\x81\x01"
				    "\xff\xff\xff\xff\0\0\0\0\0\0\0\x10"
				    "\0\0\0\0\0\0\0\0"
				    "\0\0\x20\0"
				    "\0\0\0\x40";
	struct cfi_entry fde;

	for (size_t size = 0; size < sizeof(bytes); size++) {
		const struct cfi_section section = section_of((const uint8_t *)bytes, size, true);
		size_t offset = 0;

		cfi_read_entry(&section, &offset, &fde);
		assert_int_equal(cfi_read_entry(&section, &offset, &fde),
				 size == sizeof(bytes) - 1 ? CFI_ENTRY : CFI_END);
	}
	assert_true(fde.start == 0x2000 && fde.end == 0x2040);
	assert_true(fde.cie.return_column == 129 && fde.cie.data_alignment == -4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_register_instruction_sets_its_rule),
		cmocka_unit_test(each_advance_starts_a_row),
		cmocka_unit_test(restoring_goes_back_to_the_cie_or_to_the_remembered_state),
		cmocka_unit_test(malformed_instructions_are_refused),
		cmocka_unit_test(signing_with_the_pc_toggles_the_same_state),
		cmocka_unit_test(each_pointer_encoding_is_read),
		cmocka_unit_test(dwarf64_and_a_version_4_cie_are_read_and_no_prefix_of_them_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
