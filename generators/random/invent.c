/*
 * Makes a program from a seed. No expression here draws twice, nor does any initialiser: C leaves
 * the order open, and another compiler would make another program.
 */
#include "generators/random/program.h"
#include "harness/base/macros.h"

enum {
	MAX_NESTING = 2
};

struct inventor {
	uint64_t state;
	struct program *program;
	unsigned index; /* of the function at hand */
	bool is_leaf;
};

/* SplitMix64. GLib's generator can be changed through the environment. */
static uint32_t draw(struct inventor *in)
{
	uint64_t z = in->state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return (uint32_t)((z ^ z >> 31) >> 32);
}

static unsigned between(struct inventor *in, unsigned low, unsigned high)
{
	return low + (unsigned)((uint64_t)draw(in) * (high - low + 1) >> 32);
}

static bool one_in(struct inventor *in, unsigned count)
{
	return between(in, 1, count) == 1;
}

static const struct {
	unsigned weight, blocks;
	bool calls, leaves;
} kinds[STATEMENT_KINDS] = {
	[STATEMENT_MIX] = {4},
	[STATEMENT_FLOAT] = {2},
	[STATEMENT_CALL] = {8, .calls = true},
	[STATEMENT_INDIRECT] = {2, .calls = true},
	[STATEMENT_CALLBACK] = {1, .calls = true},
	[STATEMENT_RECURSE] = {2, .calls = true},
	[STATEMENT_TAIL_CALL] = {3, .calls = true, .leaves = true},
	[STATEMENT_RETURN] = {2, .leaves = true},
	[STATEMENT_BRANCH] = {3, 2},
	[STATEMENT_COLD] = {2, 1, .calls = true},
	[STATEMENT_LOOP] = {2, 1},
	[STATEMENT_SWITCH] = {1, PROGRAM_MAX_BLOCKS},
	[STATEMENT_ARRAY] = {2, 1},
	[STATEMENT_ALIGNED] = {1, 1},
	[STATEMENT_VLA] = {1, 1},
	[STATEMENT_ALLOCA] = {1, 1},
};

static enum statement_kind choose_kind(struct inventor *in, unsigned nesting, bool may_leave)
{
	const struct function *function = &in->program->functions[in->index];

	for (;;) {
		const enum statement_kind kind = between(in, 0, STATEMENT_KINDS - 1);

		if (between(in, 1, kinds[STATEMENT_CALL].weight) <= kinds[kind].weight &&
		    (!kinds[kind].blocks || nesting < MAX_NESTING) &&
		    (!kinds[kind].calls || !in->is_leaf) && (!kinds[kind].leaves || may_leave) &&
		    (kind != STATEMENT_FLOAT || function->floats))
			return kind;
	}
}

/* Mostly small; else past the reach of 12-bit, and rarely of 16-bit, offsets from sp. */
static uint32_t choose_array_words(struct inventor *in)
{
	if (one_in(in, 16))
		return between(in, 8000, 18000);
	return one_in(in, 4) ? between(in, 500, 1100) : between(in, 2, 80);
}

static uint32_t choose_constant(struct inventor *in, enum statement_kind kind)
{
	switch (kind) {
	case STATEMENT_FLOAT:
		return between(in, 0, in->program->functions[in->index].floats - 1);
	case STATEMENT_BRANCH:
	case STATEMENT_COLD:
		return between(in, 0, 15);
	case STATEMENT_LOOP:
		return between(in, 2, 4);
	case STATEMENT_ARRAY:
		return choose_array_words(in);
	case STATEMENT_ALIGNED:
		return 1U << between(in, 3, 7);
	case STATEMENT_VLA:
	case STATEMENT_ALLOCA:
		return between(in, 2, 60);
	default:
		return draw(in) | 1;
	}
}

static struct statement *invent_block(struct inventor *in, unsigned nesting, bool may_leave);

static struct statement *invent_statement(struct inventor *in, unsigned nesting, bool may_leave)
{
	struct program *program = in->program;
	const unsigned last_integer = program->functions[in->index].integers - 1;
	struct statement *s = g_new0(struct statement, 1);

	g_ptr_array_add(program->statements, s);
	s->kind = choose_kind(in, nesting, may_leave);
	s->to = between(in, 0, last_integer);
	s->from = between(in, 0, last_integer);
	s->constant = choose_constant(in, s->kind);
	if (s->kind == STATEMENT_RECURSE)
		s->callee = between(in, 0, in->index);
	else if (kinds[s->kind].calls)
		s->callee = between(in, in->index + 1, program->function_count - 1);
	const bool is_conditional = s->kind == STATEMENT_COLD || kinds[s->kind].blocks > 1;

	for (unsigned i = 0; i < kinds[s->kind].blocks; i++)
		s->blocks[i] =
			invent_block(in, s->kind == STATEMENT_SWITCH ? MAX_NESTING : nesting + 1,
				     is_conditional);
	return s;
}

static struct statement *invent_block(struct inventor *in, unsigned nesting, bool may_leave)
{
	struct statement *first = NULL, **link = &first;

	for (unsigned left = nesting ? between(in, 1, 2) : between(in, 1, 4); left; left--) {
		*link = invent_statement(in, nesting, may_leave && left == 1);
		link = &(*link)->next;
	}
	return first;
}

static void invent_function(struct inventor *in)
{
	static const enum passing passings[] = {PASS_PLAIN, PASS_PLAIN,	   PASS_PLAIN, PASS_PLAIN,
						PASS_PLAIN, PASS_VARIADIC, PASS_STRUCT};
	struct function *f = &in->program->functions[in->index];

	f->passing = passings[between(in, 0, ARRAY_LEN(passings) - 1)];
	f->integer_parameters =
		one_in(in, 4) ? between(in, 4, PROGRAM_MAX_PARAMETERS) : between(in, 1, 3);
	f->integers = one_in(in, 4) ? between(in, f->integer_parameters, PROGRAM_MAX_INTEGERS)
				    : f->integer_parameters;
	f->floats = one_in(in, 4) ? between(in, 1, PROGRAM_MAX_FLOATS) : 0;
	f->float_parameters = between(in, 0, f->floats);
	f->may_inline = one_in(in, 8);
	f->returns_early = one_in(in, 4);
	in->is_leaf =
		in->index == in->program->function_count - 1 || (in->index > 2 && one_in(in, 6));
	f->body = invent_block(in, 0, true);
}

struct program *program_create(uint64_t seed)
{
	struct program *program = g_new0(struct program, 1);
	struct inventor in = {.state = seed, .program = program};

	program->seed = seed;
	program->statements = g_ptr_array_new_with_free_func(g_free);
	do {
		g_ptr_array_set_size(program->statements, 0);
		program->function_count = between(&in, 5, PROGRAM_MAX_FUNCTIONS);
		program->fuel = between(&in, 2, 24);
		program->ends_without_return = one_in(&in, 3);
		program->input = draw(&in);
		for (in.index = 0; in.index < program->function_count; in.index++)
			invent_function(&in);
	} while (!program_evaluate(program));
	return program;
}

void program_destroy(struct program *program)
{
	if (program)
		g_ptr_array_unref(program->statements);
	g_free(program);
}
