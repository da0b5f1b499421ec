#include "harness/unwind/reg_order.h"

void reg_order_compile(struct reg_order *order, const struct target *target, const int *mapping,
		       size_t count)
{
	const struct arch *arch = target->arch;

	order->target = target;
	order->perf_mask = 0;
	order->count = count;
	if (count <= REG_ORDER_MAX_KEPT)
		memcpy(order->mapping, mapping, count * sizeof(*mapping));
	order->known = (struct regset){0};
	order->move_count = 0;
	/* Of two entries for one register, the later holds. */
	for (size_t i = count < UINT32_MAX ? count : UINT32_MAX; i-- > 0;) {
		const int index = target_reg(target, mapping[i]);

		if (index < 0 || regset_has(order->known, index))
			continue;
		regset_add(&order->known, index);
		order->moves[order->move_count++] = (struct reg_move){
			(uint32_t)i, index,
			reg_mask(&arch->regs[index]) &
				~(uint64_t)(index == REG_PC ? arch->mode_bits : 0)};
	}
}

/* One value, the one at FROM, holds all the fields of a condition register. */
static void add_fields(struct reg_order *order, size_t from, size_t count)
{
	const struct arch *arch = order->target->arch;

	for (int index = 0; from < count && index < arch->reg_count; index++) {
		if (!arch->regs[index].field)
			continue;
		regset_add(&order->known, index);
		order->moves[order->move_count++] =
			(struct reg_move){(uint32_t)from, index, arch->regs[index].field};
	}
}

/* perf writes a value for each bit of the mask, lowest first, whether or not we know that bit. */
void reg_order_compile_perf(struct reg_order *order, const struct target *target, uint64_t mask,
			    size_t count)
{
	const struct arch *arch = target->arch;
	int mapping[64] = {0};
	size_t used = 0;

	for (int bit = 0; bit < arch->perf_reg_count && used < count; bit++) {
		if (mask >> bit & 1)
			mapping[used++] = arch->perf_regs[bit];
	}
	reg_order_compile(order, target, mapping, used);
	if (arch->perf_fields_bit && mask >> arch->perf_fields_bit & 1)
		add_fields(order,
			   (size_t)__builtin_popcountll(
				   mask & ((UINT64_C(1) << arch->perf_fields_bit) - 1)),
			   count);
	order->perf_mask = mask;
	order->count = count;
}
