/*
 * A random C program, as a tree. invent.c makes one, evaluate.c computes what it must compute, and
 * print.c writes it. The last two give each kind of statement the same meaning.
 *
 * Values are uint32_t, or doubles that hold small integers, so every target gets the same result.
 * A call goes to a later function, or else spends some of a fixed amount of fuel: so it ends.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	PROGRAM_MAX_FUNCTIONS = 12,
	PROGRAM_MAX_INTEGERS = 20, /* more than any target preserves */
	PROGRAM_MAX_FLOATS = 10,
	PROGRAM_MAX_PARAMETERS = 11, /* more than any target passes in registers */
	PROGRAM_MAX_BLOCKS = 6,
	PROGRAM_ROUNDS = 4, /* calls of the first function */
	PROGRAM_FLOAT_MASK = 0xffff,
	PROGRAM_MULTIPLIER = 31,
};

/* `to` and `from` are integer variables. */
enum statement_kind {
	STATEMENT_MIX,	     /* to = to * constant + (from >> 3) */
	STATEMENT_FLOAT,     /* to += the float `constant`, which then takes the value of from */
	STATEMENT_CALL,	     /* to ^= callee(from ...) */
	STATEMENT_INDIRECT,  /* the same, through a pointer */
	STATEMENT_CALLBACK,  /* the same, from inside libc where there is one */
	STATEMENT_RECURSE,   /* the same, of this or an earlier function, while fuel lasts */
	STATEMENT_TAIL_CALL, /* return callee(from ...) */
	STATEMENT_RETURN,    /* return from + constant */
	STATEMENT_BRANCH,    /* block 0 if bit `constant` of from is set, else block 1 */
	STATEMENT_COLD,	     /* block 0 on the same condition, which is declared unlikely */
	STATEMENT_LOOP,	     /* block 0, `constant` times */
	STATEMENT_SWITCH,    /* block from % 8, if there is one */
	/*
	 * A buffer of about `constant` words holds from across block 0; then
	 * it is added to `to`.
	 */
	STATEMENT_ARRAY,
	STATEMENT_ALIGNED,
	STATEMENT_VLA,
	STATEMENT_ALLOCA,
	STATEMENT_KINDS,
};

struct statement {
	enum statement_kind kind;
	unsigned to, from, callee;
	uint32_t constant;
	struct statement *blocks[PROGRAM_MAX_BLOCKS];
	struct statement *next;
};

enum passing {
	PASS_PLAIN,
	PASS_VARIADIC, /* all but the first */
	PASS_STRUCT,   /* the integers go in a struct, and the result comes back in one */
};

struct function {
	enum passing passing;
	unsigned integer_parameters, float_parameters;
	unsigned integers, floats; /* variables, the parameters among them; all live to the end */
	bool may_inline;
	bool returns_early; /* before it needs a frame, for a quarter of its arguments */
	struct statement *body;
};

struct program {
	uint64_t seed;
	unsigned function_count, fuel;
	struct function functions[PROGRAM_MAX_FUNCTIONS];
	bool ends_without_return;
	uint32_t input, checksum;
	GPtrArray *statements; /* owns them all */
};

/* One seed gives one program, on any host. */
struct program *program_create(uint64_t seed);
void program_destroy(struct program *program);

/* Sets the checksum. False if the program does too little to be of use, or too much to be cheap. */
bool program_evaluate(struct program *program);

/* The C source. The caller frees it. */
char *program_print(const struct program *program);
