/* DWARF expressions as CFI may use them (DWARF 5 sections 2.5.1 and 6.4.2). */
#include "harness/tables/dwarf.h"
#include "harness/unwind/walk.h"

enum {
	STACK_DEPTH = 64,
	MAX_STEPS = 4096
};

struct evaluator {
	struct walk *walk;
	struct cfi_expression expression;
	struct cursor code; /* failed by any malformed operation */
	uint64_t stack[STACK_DEPTH];
	size_t depth;
};

static void push(struct evaluator *e, uint64_t value)
{
	if (e->depth == STACK_DEPTH)
		cursor_fail(&e->code);
	else
		e->stack[e->depth++] = value & arch_word_mask(e->walk->arch);
}

static uint64_t peek(struct evaluator *e, size_t index)
{
	if (index < e->depth)
		return e->stack[e->depth - 1 - index];
	cursor_fail(&e->code);
	return 0;
}

static uint64_t pop(struct evaluator *e)
{
	uint64_t value = peek(e, 0);

	e->depth -= e->depth > 0;
	return value;
}

static int64_t as_signed(const struct evaluator *e, uint64_t value)
{
	return sign_extend(value, 8 * e->walk->arch->word_size);
}

static uint64_t binary(struct evaluator *e, uint8_t op, uint64_t a, uint64_t b)
{
	const int64_t sa = as_signed(e, a), sb = as_signed(e, b);

	switch (op) {
	case OP_AND:
		return a & b;
	case OP_OR:
		return a | b;
	case OP_XOR:
		return a ^ b;
	case OP_PLUS:
		return a + b;
	case OP_MINUS:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_SHL:
		return b < 64 ? a << b : 0;
	case OP_SHR:
		return b < 64 ? a >> b : 0;
	case OP_SHRA:
		return (uint64_t)(sa >> (b < 64 ? b : 63));
	case OP_EQ:
		return a == b;
	case OP_NE:
		return a != b;
	case OP_GE:
		return sa >= sb;
	case OP_GT:
		return sa > sb;
	case OP_LE:
		return sa <= sb;
	case OP_LT:
		return sa < sb;
	default:
		break;
	}
	if (op == OP_DIV && sb != 0)
		return sb == -1 ? -a : (uint64_t)(sa / sb);
	if (op == OP_MOD && b != 0)
		return a % b;
	cursor_fail(&e->code);
	return 0;
}

static void branch(struct evaluator *e, bool taken)
{
	int64_t distance = cursor_int(&e->code, 2);

	if (!taken || !cursor_ok(&e->code))
		return;
	uint64_t target = e->expression.size - e->code.left + (uint64_t)distance;

	e->code = cursor_over(e->expression.bytes, e->expression.size, e->code.big_endian);
	cursor_bytes(&e->code, target);
}

/* Moves the top entry down by COUNT - 1 places: DW_OP_swap and DW_OP_rot. */
static void rotate(struct evaluator *e, size_t count)
{
	uint64_t top = peek(e, 0);

	peek(e, count - 1);
	if (!cursor_ok(&e->code))
		return;
	uint64_t *first = e->stack + e->depth - count;

	memmove(first + 1, first, (count - 1) * sizeof(*first));
	*first = top;
}

static bool push_register(struct evaluator *e, uint64_t column, bool has_offset)
{
	uint64_t offset = has_offset ? (uint64_t)cursor_sleb(&e->code) : 0, value;

	if (!walk_read_register(e->walk, column, &value))
		return false;
	push(e, value + offset);
	return true;
}

static bool dereference(struct evaluator *e, size_t size, bool has_address_space)
{
	uint64_t address = pop(e), value;

	if (has_address_space)
		pop(e);
	if (!cursor_ok(&e->code) || size == 0 || size > e->walk->arch->word_size)
		return walk_fail(e->walk, FC_STOP_BAD_CFI);
	if (!walk_read_memory(e->walk, address, size, &value))
		return false;
	push(e, value);
	return true;
}

static bool execute(struct evaluator *e, uint8_t op)
{
	const size_t word_size = e->walk->arch->word_size;
	struct cursor *code = &e->code;
	uint64_t operand;

	switch (op) {
	case OP_LIT0 ... OP_LIT31:
		push(e, op - OP_LIT0);
		break;
	case OP_ADDR:
		push(e, cursor_uint(code, word_size) + e->walk->frame.module->bias);
		break;
	case OP_CONST1U ... OP_CONST8S:
		operand = 1U << (op - OP_CONST1U) / 2;
		push(e, op & 1 ? (uint64_t)cursor_int(code, operand) : cursor_uint(code, operand));
		break;
	case OP_CONSTU:
		push(e, cursor_uleb(code));
		break;
	case OP_CONSTS:
		push(e, (uint64_t)cursor_sleb(code));
		break;
	case OP_REG0 ... OP_BREG31: /* libgcc takes DW_OP_reg as the register's value */
		return push_register(e, (op - OP_REG0) % 32, op >= OP_BREG0);
	case OP_REGX:
	case OP_BREGX:
		return push_register(e, cursor_uleb(code), op == OP_BREGX);
	case OP_DEREF:
	case OP_XDEREF:
		return dereference(e, word_size, op == OP_XDEREF);
	case OP_DEREF_SIZE:
	case OP_XDEREF_SIZE:
		return dereference(e, cursor_u8(code), op == OP_XDEREF_SIZE);
	case OP_DUP:
	case OP_OVER:
		push(e, peek(e, op == OP_OVER));
		break;
	case OP_PICK:
		push(e, peek(e, cursor_u8(code)));
		break;
	case OP_DROP:
		pop(e);
		break;
	case OP_SWAP:
	case OP_ROT:
		rotate(e, op == OP_SWAP ? 2 : 3);
		break;
	case OP_ABS:
		operand = pop(e);
		push(e, as_signed(e, operand) < 0 ? -operand : operand);
		break;
	case OP_NEG:
		push(e, -pop(e));
		break;
	case OP_NOT:
		push(e, ~pop(e));
		break;
	case OP_PLUS_UCONST:
		operand = cursor_uleb(code);
		push(e, pop(e) + operand);
		break;
	case OP_SKIP:
	case OP_BRA:
		branch(e, op == OP_SKIP || pop(e));
		break;
	case OP_NOP:
		break;
	default:
		operand = pop(e);
		push(e, binary(e, op, pop(e), operand));
	}
	return true;
}

bool walk_evaluate(struct walk *walk, struct cfi_expression expression, const uint64_t *cfa,
		   uint64_t *result)
{
	struct evaluator e = {
		.walk = walk,
		.expression = expression,
		.code = cursor_over(expression.bytes, expression.size, walk->arch->big_endian),
	};

	if (cfa)
		push(&e, *cfa);
	for (unsigned steps = 0; e.code.left; steps++) {
		if (steps == MAX_STEPS)
			return walk_fail(walk, FC_STOP_BAD_CFI);
		if (!execute(&e, cursor_u8(&e.code)))
			return false;
	}
	*result = pop(&e);
	return cursor_ok(&e.code) || walk_fail(walk, FC_STOP_BAD_CFI);
}
