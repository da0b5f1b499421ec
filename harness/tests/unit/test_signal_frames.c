/* Signal frames that share a trampoline and differ in layout, and perf's later registers. */
#include "arch/signal.h"
#include "harness/tests/unit/unit.h"
#include "harness/unwind/reg_order.h"

enum {
	SP = 0x10000
};

static uint8_t stack[2048];

static bool read_stack(UNUSED void *context, uint64_t address, void *bytes, size_t size)
{
	if (address < SP || address - SP > sizeof(stack) - size)
		return false;
	memcpy(bytes, stack + (address - SP), size);
	return true;
}

static void store(size_t offset, uint64_t value)
{
	for (size_t i = 0; i < sizeof(value); i++)
		stack[offset + i] = (uint8_t)(value >> 8 * i);
}

/* Each word holds its own offset, so a value says where it was read. The last frame is QEMU's. */
static struct regs read_marked(const struct arch *arch, size_t mark_offset, uint64_t mark)
{
	const struct signal_abi *abi = signal_abi_of(arch);
	struct regs regs = {0};

	for (size_t offset = 0; offset < sizeof(stack); offset += 8)
		store(offset, offset);
	store(mark_offset, mark);
	signal_frame_read(arch, &abi->frames[abi->frame_count - 1], SP, read_stack, NULL, &regs);
	return regs;
}

TEST(ppc64_registers_are_where_the_frame_points)
{
	const struct arch *arch = arch_by_name("ppc64le");

	assert_int_equal(read_marked(arch, 352, SP + 360).value[REG_PC], 616);
	assert_int_equal(read_marked(arch, 368, SP + 376).value[REG_PC], 632);
	assert_false(regset_any(read_marked(arch, 384, SP + 392).known));
}

TEST(loongarch64_floats_are_as_far_apart_as_the_widest_unit_says)
{
	const struct arch *arch = arch_by_name("loongarch64");
	const int fs0 = arch_reg_by_name(arch, "fs0");

	assert_int_equal(read_marked(arch, 576, 0x46505501).value[fs0], 592 + 24 * 8);
	assert_int_equal(read_marked(arch, 576, 0x53580001).value[fs0], 592 + 24 * 16);
	assert_int_equal(read_marked(arch, 576, 0x41535801).value[fs0], 592 + 24 * 32);
	assert_false(regset_any(read_marked(arch, 576, 0x12340001).known));
}

static uint64_t from_perf(const char *arch_name, int bit, uint64_t value, const char *reg)
{
	const struct arch *arch = arch_by_name(arch_name);
	static struct reg_order order;
	uint64_t values[MAX_REGS] = {0};

	reg_order_compile_perf(&order, target_of(arch), 1 | UINT64_C(1) << bit, 2);
	reg_order_load(&order, (const uint64_t[]){0, value}, values);
	return values[arch_reg_by_name(arch, reg)];
}

TEST(perf_gives_the_vector_length_and_the_condition_fields)
{
	assert_int_equal(from_perf("aarch64", 46, 8, "vg"), 8);
	assert_int_equal(from_perf("ppc64le", 38, 0x12345678, "cr2"), 0x300000);
	assert_int_equal(from_perf("ppc64le", 38, 0x12345678, "cr4"), 0x5000);
	/* The kernel refuses VG without SVE, and warns of mips's k0 and k1. */
	assert_int_equal(arch_perf_mask(arch_by_name("aarch64")), 0x1ffffffff);
	assert_int_equal(arch_perf_accepted(arch_by_name("mips")), 0xf3ffffff);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ppc64_registers_are_where_the_frame_points),
		cmocka_unit_test(loongarch64_floats_are_as_far_apart_as_the_widest_unit_says),
		cmocka_unit_test(perf_gives_the_vector_length_and_the_condition_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
