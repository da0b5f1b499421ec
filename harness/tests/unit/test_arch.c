/* What shared code assumes of every descriptor. */
#include <glib.h>

#include "arch/machine.h"
#include "harness/tests/unit/unit.h"

TEST(tables_start_with_pc_and_sp_and_find_every_register)
{
	for (size_t a = 0; a < arch_count; a++) {
		const struct arch *arch = arches[a];

		assert_in_range(arch->reg_count, 3, MAX_REGS);
		assert_true(regset_equal(arch_regs_with_role(arch, ROLE_PC), regset_of(REG_PC)));
		assert_true(regset_equal(arch_regs_with_role(arch, ROLE_SP), regset_of(REG_SP)));
		assert_int_equal(arch_reg_by_dwarf(arch, DWARF_PC), REG_PC);
		assert_int_equal(arch_reg_by_dwarf(arch, DWARF_NONE), -1);
		for (int i = 0; i < arch->reg_count; i++) {
			assert_int_equal(arch_reg_by_dwarf(arch, arch->regs[i].dwarf), i);
			assert_int_equal(arch_reg_by_name(arch, arch->regs[i].name), i);
			assert_non_null(machine_bank(machine_of(arch), i));
		}
	}
}

TEST(perf_orders_name_pc_and_sp_and_nothing_twice)
{
	for (size_t a = 0; a < arch_count; a++) {
		struct regset seen = {0};

		for (int bit = 0; bit < arches[a]->perf_reg_count; bit++) {
			const int index = arch_reg_by_dwarf(arches[a], arches[a]->perf_regs[bit]);

			if (arches[a]->perf_regs[bit] == DWARF_NONE)
				continue;
			assert_true(index >= 0 && !regset_has(seen, index));
			regset_add(&seen, index);
		}
		assert_true(!arches[a]->perf_regs ||
			    regset_equal(regset_and(seen, REGSET_PC_SP), REGSET_PC_SP));
	}
}

TEST(transfers_are_classified)
{
	static const struct {
		const char *arch;
		uint8_t code[MAX_INSN_SIZE];
		enum insn_kind kind;
		unsigned size;
	} cases[] = {
		{"x86_64", "\xe8\0\0\0\0", INSN_CALL, 5},
		{"x86_64", "\x41\xff\x54\x24\x08", INSN_CALL, 5},     /* call *8(%r12) */
		{"x86_64", "\xff\x14\xc5\0\0\0\0", INSN_CALL, 7},     /* call *0(,%rax,8) */
		{"x86_64", "\x66\x66\x48\xe8\0\0\0\0", INSN_CALL, 8}, /* to __tls_get_addr */
		{"x86_64", "\xf3\xc3", INSN_RETURN, 2},
		{"x86_64", "\x3e\xff\xe0", INSN_JUMP, 0},
		{"aarch64", "\xff\x0b\x5f\xd6", INSN_RETURN, 4},      /* retaa */
		{"aarch64", "\x20\xfc\x5f\x88", INSN_LOAD_LINKED, 4}, /* ldaxr */
		{"aarch64", "\x20\xfc\xdf\x88", INSN_PLAIN, 4},	      /* ldar */
		{"riscv64", "\x67\x03\x0e\x00", INSN_JUMP, 4},	      /* a PLT's jalr t1, t3 */
		{"riscv64", "\x82\x97", INSN_CALL, 2},
		{"riscv64", "\x02\x90", INSN_PLAIN, 2}, /* c.ebreak */
		{"s390x", "\x0d\xd0", INSN_PLAIN, 2},	/* basr %r13, 0 */
		{"s390x", "\x07\x8e", INSN_RETURN, 2},
		{"ppc64le", "\x05\x00\x9f\x42", INSN_PLAIN, 4}, /* bcl 20, 31, .+4 */
		{"ppc64le", "\x21\x04\x80\x4e", INSN_CALL, 4},	/* bctrl */
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct insn insn =
			machine_of(arch_by_name(cases[i].arch))->classify(cases[i].code);

		if (insn.kind != cases[i].kind || insn.size != cases[i].size)
			fail_msg("case %zu: kind %d, size %u", i, insn.kind, insn.size);
	}
}

TEST(a_bcl_over_data_cannot_be_guessed_to_be_a_call)
{
	assert_true(machine_of(arch_by_name("ppc"))
			    ->classify((uint8_t[MAX_INSN_SIZE]){0x42, 0x9f, 0, 9})
			    .conditional);
}

TEST(what_an_instruction_may_write_has_its_destinations)
{
	const struct {
		const char *arch;
		uint32_t word;
		uint64_t written;
	} cases[] = {
		{"aarch64", 0xa94153f3, writes_integer(19) | writes_integer(20)}, /* ldp */
		{"aarch64", 0xa90153f3, 0},					  /* stp */
		{"aarch64", 0xf8408660, writes_integer(0) | writes_integer(19)}, /* ldr, x19 += 8 */
		{"aarch64", 0xfd4003e8, writes_float(8)},			 /* ldr d8 */
		{"aarch64", 0xd4000001, WRITES_ANY},				 /* svc */
		{"riscv64", 0x6422, writes_integer(8)},				 /* c.ldsp s0 */
		{"riscv64", 0x2422, writes_float(8)},				 /* c.fldsp fs0 */
		{"ppc64le", 0x7c7f1b78, writes_integer(31)},			 /* mr r31, r3 */
		{"ppc64le", 0xebe1fff8, writes_integer(31)},			 /* ld r31 */
		{"ppc64le", 0xfbe1fff8, 0},					 /* std r31 */
		{"ppc64le", 0x9d3f0001, writes_integer(31)}, /* stbu r9, 1(r31) */
		{"ppc64le", 0x2e230000, WRITES_FIELDS},	     /* cmpdi cr4 */
		{"ppc64le", 0x2fa30000, 0},		     /* cmpdi cr7 */
		{"ppc64le", 0x7d908120, WRITES_FIELDS},	     /* mtocrf */
		{"ppc64le", 0x7fe100ce, writes_float(31)},   /* lvx v31 */
		{"ppc64le", 0xbbc10008, WRITES_ANY},	     /* lmw */
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const uint32_t code[MAX_INSN_SIZE / 4] = {GUINT32_TO_LE(cases[i].word)};

		assert_int_equal(
			machine_of(arch_by_name(cases[i].arch))->may_write((const uint8_t *)code),
			cases[i].written);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tables_start_with_pc_and_sp_and_find_every_register),
		cmocka_unit_test(perf_orders_name_pc_and_sp_and_nothing_twice),
		cmocka_unit_test(transfers_are_classified),
		cmocka_unit_test(a_bcl_over_data_cannot_be_guessed_to_be_a_call),
		cmocka_unit_test(what_an_instruction_may_write_has_its_destinations),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
