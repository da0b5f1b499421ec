#include "harness/checker/derivation.h"

#include <dwarf.h>

#include "harness/checker/features.h"

enum {
	STACK_LIMIT = 64,
	STEP_LIMIT = 4096
};

static void begin(struct derivation *d)
{
	d->status = DERIVED;
	d->operations = d->value = d->lowest_read = d->read_end = 0;
	d->regs_read = (struct regset){0};
	d->read_count = 0;
}

static uint64_t fail(struct derivation *d, enum derivation_status status)
{
	if (d->status == DERIVED)
		d->status = status;
	return 0;
}

static void note_range(struct derivation *d, uint64_t start, uint64_t end)
{
	if (start == end)
		return;
	d->lowest_read = d->lowest_read == d->read_end ? start : MIN(d->lowest_read, start);
	d->read_end = MAX(d->read_end, end);
}

void derivation_depend(struct derivation *result, const struct derivation *input)
{
	fail(result, input->status);
	result->regs_read = regset_or(result->regs_read, input->regs_read);
	note_range(result, input->lowest_read, input->read_end);
}

static uint64_t fetch_register(const struct rule_context *context, uint64_t column,
			       struct derivation *d)
{
	int index = arch_reg_by_dwarf(context->arch, (int64_t)column);

	if (index < 0 || !regset_has(context->regs->known, index))
		return fail(d, DERIVATION_NO_REGISTER);
	regset_add(&d->regs_read, index);
	return context->regs->value[index];
}

static uint64_t fetch_memory(const struct rule_context *context, uint64_t address, size_t size,
			     struct derivation *d)
{
	if (d->status != DERIVED)
		return 0;
	struct cursor stack = sample_memory(context->sample, address, context->arch->big_endian);
	uint64_t value = cursor_uint(&stack, size);

	if (!cursor_ok(&stack) &&
	    image_read_constant(context->mapping->module->image, address - context->mapping->bias,
				size, &value))
		return value;
	if (d->read_count == ARRAY_LEN(d->reads))
		memmove(d->reads, d->reads + 1, --d->read_count * sizeof(*d->reads));
	d->reads[d->read_count++] = (struct stack_read){address, value};
	if (!cursor_ok(&stack))
		return fail(d, DERIVATION_NO_MEMORY);
	note_range(d, address, address + size);
	return value;
}

/* An operation as the standard's table gives it: what it takes off the stack, and its operands. */
struct operation {
	uint8_t code;
	unsigned pops;
	uint64_t operand, offset;
};

static unsigned pop_count(uint8_t code)
{
	switch (code) {
	case DW_OP_deref:
	case DW_OP_deref_size:
	case DW_OP_drop:
	case DW_OP_abs:
	case DW_OP_neg:
	case DW_OP_not:
	case DW_OP_plus_uconst:
	case DW_OP_bra:
		return 1;
	case DW_OP_xderef:
	case DW_OP_xderef_size:
	case DW_OP_swap:
	case DW_OP_and:
	case DW_OP_div:
	case DW_OP_minus:
	case DW_OP_mod:
	case DW_OP_mul:
	case DW_OP_or:
	case DW_OP_plus:
	case DW_OP_shl:
	case DW_OP_shr:
	case DW_OP_shra:
	case DW_OP_xor:
	case DW_OP_eq ... DW_OP_ne:
		return 2;
	case DW_OP_rot:
		return 3;
	default:
		return 0;
	}
}

/* Short forms become their general one, so that there are fewer cases to run. */
static struct operation decode(struct cursor *c, size_t word_size)
{
	const uint8_t code = cursor_u8(c);
	struct operation op = {code, .pops = pop_count(code)};

	switch (code) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return (struct operation){DW_OP_constu, .operand = code - DW_OP_lit0};
	case DW_OP_const1u:
	case DW_OP_const2u:
	case DW_OP_const4u:
	case DW_OP_const8u:
		return (struct operation){
			DW_OP_constu,
			.operand = cursor_uint(c, (size_t)1 << (code - DW_OP_const1u) / 2)};
	case DW_OP_const1s:
	case DW_OP_const2s:
	case DW_OP_const4s:
	case DW_OP_const8s:
		return (struct operation){DW_OP_constu,
					  .operand = (uint64_t)cursor_int(
						  c, (size_t)1 << (code - DW_OP_const1s) / 2)};
	case DW_OP_consts:
		return (struct operation){DW_OP_constu, .operand = (uint64_t)cursor_sleb(c)};
	case DW_OP_reg0 ... DW_OP_reg31:
		return (struct operation){DW_OP_bregx, .operand = code - DW_OP_reg0};
	case DW_OP_regx:
		return (struct operation){DW_OP_bregx, .operand = cursor_uleb(c)};
	case DW_OP_breg0 ... DW_OP_breg31:
		return (struct operation){DW_OP_bregx, 0, code - DW_OP_breg0,
					  (uint64_t)cursor_sleb(c)};
	case DW_OP_dup:
	case DW_OP_over:
		return (struct operation){DW_OP_pick, .operand = code == DW_OP_over};
	case DW_OP_deref:
	case DW_OP_xderef:
		return (struct operation){DW_OP_deref_size, op.pops, .operand = word_size};
	case DW_OP_deref_size:
	case DW_OP_xderef_size:
		return (struct operation){DW_OP_deref_size, op.pops, .operand = cursor_u8(c)};
	case DW_OP_bregx:
		op.operand = cursor_uleb(c);
		op.offset = (uint64_t)cursor_sleb(c);
		break;
	case DW_OP_addr:
		op.operand = cursor_uint(c, word_size);
		break;
	case DW_OP_constu:
	case DW_OP_plus_uconst:
		op.operand = cursor_uleb(c);
		break;
	case DW_OP_pick:
		op.operand = cursor_u8(c);
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		op.offset = (uint64_t)cursor_int(c, 2);
		break;
	default:
		break;
	}
	return op;
}

/* The operations that push exactly one value. TOP and BELOW are what they popped. */
static uint64_t compute(const struct rule_context *context, const struct operation *op,
			uint64_t below, uint64_t top, struct derivation *d)
{
	const unsigned bits = 8 * context->arch->word_size;
	const int64_t signed_top = sign_extend(top, bits), signed_below = sign_extend(below, bits);

	switch (op->code) {
	case DW_OP_constu:
		return op->operand;
	case DW_OP_addr:
		return op->operand + context->mapping->bias;
	case DW_OP_bregx:
		return fetch_register(context, op->operand, d) + op->offset;
	case DW_OP_deref_size:
		if (op->operand == 0 || op->operand > context->arch->word_size)
			return fail(d, DERIVATION_MALFORMED);
		return fetch_memory(context, top, op->operand, d);
	case DW_OP_abs:
		return signed_top < 0 ? 0 - top : top;
	case DW_OP_neg:
		return 0 - top;
	case DW_OP_not:
		return ~top;
	case DW_OP_plus_uconst:
		return top + op->operand;
	case DW_OP_and:
		return below & top;
	case DW_OP_or:
		return below | top;
	case DW_OP_xor:
		return below ^ top;
	case DW_OP_plus:
		return below + top;
	case DW_OP_minus:
		return below - top;
	case DW_OP_mul:
		return below * top;
	case DW_OP_div:
		if (signed_top == 0)
			return fail(d, DERIVATION_MALFORMED);
		return signed_top == -1 ? 0 - below : (uint64_t)(signed_below / signed_top);
	case DW_OP_mod:
		return top ? below % top : fail(d, DERIVATION_MALFORMED);
	case DW_OP_shl:
		return top >= bits ? 0 : below << top;
	case DW_OP_shr:
		return top >= bits ? 0 : below >> top;
	case DW_OP_shra:
		return (uint64_t)(signed_below >> MIN(top, bits - 1));
	case DW_OP_eq:
		return below == top;
	case DW_OP_ne:
		return below != top;
	case DW_OP_lt:
		return signed_below < signed_top;
	case DW_OP_le:
		return signed_below <= signed_top;
	case DW_OP_gt:
		return signed_below > signed_top;
	case DW_OP_ge:
		return signed_below >= signed_top;
	default:
		return fail(d, DERIVATION_MALFORMED);
	}
}

/* STACK has room for one more. Returns its new depth. */
static size_t apply(const struct rule_context *context, const struct operation *op, uint64_t *stack,
		    size_t depth, struct derivation *d)
{
	uint64_t popped[3] = {0};

	for (unsigned i = 0; i < op->pops; i++)
		popped[i] = stack[--depth];
	if (op->code == DW_OP_swap || op->code == DW_OP_rot) {
		stack[depth++] = popped[0];
		for (unsigned i = op->pops - 1; i > 0; i--)
			stack[depth++] = popped[i];
	} else if (op->code == DW_OP_pick) {
		stack[depth] = op->operand < depth ? stack[depth - 1 - op->operand]
						   : fail(d, DERIVATION_MALFORMED);
		depth++;
	} else if (op->code != DW_OP_drop && op->code != DW_OP_nop && op->code != DW_OP_skip &&
		   op->code != DW_OP_bra) {
		stack[depth++] = compute(context, op, popped[1], popped[0], d) &
				 arch_word_mask(context->arch);
	}
	return depth;
}

static void note_use(struct derivation *d, enum requirement_id id, bool holds)
{
	d->operations |= (uint64_t)holds << (id - REQ_OP_ADDR);
}

/* How many entries of the stack OP looks at. */
static uint64_t reach_of(const struct operation *op)
{
	return op->code == DW_OP_pick ? op->operand + 1 : op->pops;
}

/* Whether OP orders two values of unlike sign. They lie just below TOP. */
static bool needs_signs(const struct rule_context *context, const struct operation *op,
			const uint64_t *top)
{
	return op->code >= DW_OP_ge && op->code <= DW_OP_lt &&
	       (top[-1] ^ top[-2]) >> (8 * context->arch->word_size - 1);
}

static uint64_t evaluate(const struct rule_context *context, struct cfi_expression expression,
			 const struct derivation *cfa, struct derivation *d)
{
	uint64_t stack[STACK_LIMIT + 1] = {cfa ? cfa->value : 0}, position = 0;
	size_t depth = cfa ? 1 : 0;

	for (unsigned steps = 0; position != expression.size && d->status == DERIVED; steps++) {
		struct cursor c =
			cursor_over(expression.bytes, expression.size, context->arch->big_endian);

		cursor_bytes(&c, position);
		const struct operation op = decode(&c, context->arch->word_size);

		if (!cursor_ok(&c) || depth < op.pops || steps == STEP_LIMIT)
			return fail(d, DERIVATION_MALFORMED);
		d->operations |= operation_bit(expression.bytes[position]);
		position = expression.size - c.left;
		if (op.code == DW_OP_skip || (op.code == DW_OP_bra && stack[depth - 1])) {
			position += op.offset;
			note_use(d, REQ_OP_BRANCH_TO_END, position == expression.size);
		}
		note_use(d, REQ_OP_SIGNED_COMPARISON, needs_signs(context, &op, stack + depth));
		note_use(d, REQ_OP_PUSHED_CFA, cfa && depth <= reach_of(&op));
		depth = apply(context, &op, stack, depth, d);
		if (depth > STACK_LIMIT)
			return fail(d, DERIVATION_MALFORMED);
	}
	note_use(d, REQ_OP_PUSHED_CFA, cfa && depth == 1);
	return depth ? stack[depth - 1] : fail(d, DERIVATION_MALFORMED);
}

void derive_cfa(const struct rule_context *context, const struct cfa_rule *rule,
		struct derivation *result)
{
	begin(result);
	if (rule->kind == CFA_IS_REGISTER || rule->kind == CFA_IS_AT_REGISTER)
		result->value =
			fetch_register(context, rule->column, result) + (uint64_t)rule->offset;
	else if (rule->kind == CFA_IS_EXPRESSION)
		result->value = evaluate(context, rule->expression, NULL, result);
	else
		fail(result, DERIVATION_MALFORMED);
	result->value &= arch_word_mask(context->arch);
	if (rule->kind == CFA_IS_AT_REGISTER)
		result->value =
			fetch_memory(context, result->value, context->arch->word_size, result);
}

void derive_rule(const struct rule_context *context, const struct cfi_rule *rule,
		 const struct derivation *cfa, size_t size, struct derivation *result)
{
	begin(result);
	result->rule = rule->kind;
	if (rule->kind == RULE_UNDEFINED) {
		fail(result, DERIVATION_UNDEFINED);
	} else if (rule->kind == RULE_SAME) {
		result->value = fetch_register(context, rule->column, result);
	} else if (rule->kind == RULE_REGISTER || rule->kind == RULE_AT_REGISTER) {
		result->value =
			fetch_register(context, rule->source, result) + (uint64_t)rule->offset;
		if (rule->kind == RULE_AT_REGISTER)
			result->value = fetch_memory(context, result->value, size, result);
	} else {
		derivation_depend(result, cfa);
		if (rule->kind == RULE_OFFSET || rule->kind == RULE_VAL_OFFSET)
			result->value = (cfa->value + (uint64_t)rule->offset) &
					arch_word_mask(context->arch);
		else
			result->value = evaluate(context, rule->expression, cfa, result);
		if (rule->kind == RULE_OFFSET || rule->kind == RULE_EXPRESSION)
			result->value = fetch_memory(context, result->value, size, result);
	}
}
