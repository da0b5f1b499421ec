/* Runs a program's tree, so that the C program can check itself against another implementation. */
#include <assert.h>

#include "generators/random/program.h"

enum {
	MIN_STATEMENTS = 60,
	MAX_STATEMENTS = 5000,
};

struct run {
	const struct program *program;
	unsigned fuel, statements;
	uint32_t entered; /* a bit for each function whose body ran */
};

struct activation {
	const struct function *function;
	uint32_t integers[PROGRAM_MAX_INTEGERS], floats[PROGRAM_MAX_FLOATS];
	bool returned;
	uint32_t result;
};

static void run_block(struct run *run, struct activation *a, const struct statement *first);

/* Argument I is the caller's variable FROM + I, counted round. */
static uint32_t call(struct run *run, unsigned index, const uint32_t *variables, unsigned count,
		     unsigned from)
{
	const struct function *f = &run->program->functions[index];
	struct activation a = {.function = f};
	const uint32_t first = variables[from];

	assert(count > 0);
	if (f->returns_early && first % 4 == 0)
		return first + index;
	run->entered |= 1U << index;
	for (unsigned i = 0; i < f->integers; i++)
		a.integers[i] = i < f->integer_parameters
					? variables[(from + i) % count]
					: a.integers[i - 1] * PROGRAM_MULTIPLIER + i;
	for (unsigned i = 0; i < f->floats; i++)
		a.floats[i] =
			(i < f->float_parameters ? variables[(from + i) % count] : first + i) &
			PROGRAM_FLOAT_MASK;
	run_block(run, &a, f->body);
	if (a.returned)
		return a.result;
	for (unsigned i = 0; i < f->integers; i++)
		a.result = a.result * PROGRAM_MULTIPLIER + a.integers[i];
	for (unsigned i = 0; i < f->floats; i++)
		a.result = a.result * PROGRAM_MULTIPLIER + a.floats[i];
	return a.result;
}

static void run_statement(struct run *run, struct activation *a, const struct statement *s)
{
	const unsigned count = a->function->integers;
	const uint32_t from = a->integers[s->from];
	uint32_t *to = &a->integers[s->to];

	switch (s->kind) {
	case STATEMENT_MIX:
		*to = *to * s->constant + (from >> 3);
		break;
	case STATEMENT_FLOAT:
		*to += a->floats[s->constant];
		a->floats[s->constant] = a->integers[s->from] & PROGRAM_FLOAT_MASK;
		break;
	case STATEMENT_RECURSE:
		if (!run->fuel)
			break;
		run->fuel--;
		/* fall through */
	case STATEMENT_CALL:
	case STATEMENT_INDIRECT:
		*to ^= call(run, s->callee, a->integers, count, s->from);
		break;
	case STATEMENT_CALLBACK:
		*to ^= call(run, s->callee, &from, 1, 0);
		break;
	case STATEMENT_TAIL_CALL:
		a->result = call(run, s->callee, a->integers, count, s->from);
		a->returned = true;
		break;
	case STATEMENT_RETURN:
		a->result = from + s->constant;
		a->returned = true;
		break;
	case STATEMENT_BRANCH:
	case STATEMENT_COLD:
		run_block(run, a, s->blocks[!(from >> s->constant & 1)]);
		break;
	case STATEMENT_LOOP:
		for (uint32_t i = 0; i < s->constant; i++)
			run_block(run, a, s->blocks[0]);
		break;
	case STATEMENT_SWITCH:
		if (from % 8 < PROGRAM_MAX_BLOCKS)
			run_block(run, a, s->blocks[from % 8]);
		break;
	default:
		run_block(run, a, s->blocks[0]);
		*to += from + (from >> 1);
	}
}

static void run_block(struct run *run, struct activation *a, const struct statement *first)
{
	for (const struct statement *s = first;
	     s && !a->returned && ++run->statements <= MAX_STATEMENTS; s = s->next)
		run_statement(run, a, s);
}

bool program_evaluate(struct program *program)
{
	struct run run = {.program = program, .fuel = program->fuel};
	uint32_t sum = program->input;

	for (unsigned round = 0; round < PROGRAM_ROUNDS; round++)
		sum = sum * PROGRAM_MULTIPLIER + call(&run, 0, &sum, 1, 0) + round;
	program->checksum = sum;
	return run.statements >= MIN_STATEMENTS && run.statements <= MAX_STATEMENTS &&
	       (unsigned)__builtin_popcount(run.entered) + 1 >= program->function_count;
}
