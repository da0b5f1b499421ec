#include "harness/base/buffer.h"
#include "harness/tests/unit/unit.h"

TEST(reads_both_byte_orders)
{
	struct cursor big = cursor_over(BYTES("\x01\x02\x03\x04\xff\xfe"), true), little = big;

	little.big_endian = false;
	assert_int_equal(cursor_u32(&big), 0x01020304);
	assert_int_equal(cursor_u32(&little), 0x04030201);
	assert_int_equal(cursor_int(&big, 2), -2);
	assert_int_equal(cursor_int(&little, 2), -257);
}

TEST(a_failure_sticks)
{
	struct cursor c = cursor_over(BYTES("\x01\x02\x03"), false);

	assert_int_equal(cursor_u32(&c), 0);
	assert_int_equal(cursor_u8(&c), 0);
	assert_false(cursor_ok(&c));
	c = cursor_over(BYTES("no end"), false);
	assert_string_equal(cursor_string(&c), "");
	assert_false(cursor_ok(&c));
}

TEST(leb128_round_trips_at_every_width)
{
	for (unsigned bit = 0; bit < 64; bit++) {
		for (uint64_t offset = 0; offset < 3; offset++) {
			const uint64_t value = (UINT64_C(1) << bit) + offset - 1;
			struct buffer b = {0};

			buffer_put_uleb(&b, value);
			buffer_put_sleb(&b, (int64_t)value);
			buffer_put_sleb(&b, (int64_t)-value);
			struct cursor c = cursor_over(b.bytes, b.size, false);

			assert_int_equal(cursor_uleb(&c), value);
			assert_int_equal(cursor_sleb(&c), value);
			assert_int_equal(cursor_sleb(&c), -value);
			assert_true(cursor_ok(&c) && !c.left);
			buffer_deinit(&b);
		}
	}
}

TEST(leb128_may_be_padded_but_not_overflow)
{
	struct cursor padded =
		cursor_over(BYTES("\x85\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00"), false);
	struct cursor wide = cursor_over(BYTES("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x02"), false),
		      wide_signed = wide;

	assert_int_equal(cursor_uleb(&padded), 5);
	cursor_uleb(&wide);
	cursor_sleb(&wide_signed);
	assert_false(cursor_ok(&wide) || cursor_ok(&wide_signed));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_both_byte_orders),
		cmocka_unit_test(a_failure_sticks),
		cmocka_unit_test(leb128_round_trips_at_every_width),
		cmocka_unit_test(leb128_may_be_padded_but_not_overflow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
