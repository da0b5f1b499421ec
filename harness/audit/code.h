/*
 * The code under audit: modules, their functions, and the instructions that samples reached.
 * Addresses are a module's own, so that what several recordings saw adds up.
 */
#pragma once

#include "harness/checker/faults.h"
#include "harness/known/entries.h"

/* Patterns, as names.h reads them. An empty list of modules or functions selects all. */
struct audit_scope {
	GPtrArray *modules, *functions;
	GPtrArray *required; /* functions that must run whole; they are selected too */
};

struct instruction {
	uint64_t address;
	struct function *function;
	bool ran;		  /* a sample was taken here */
	bool checked;		  /* and had a truth */
	bool judged;		  /* and a row, or damage in its place */
	bool excused;		  /* a runtime's convention kept some of it from being judged */
	bool restores_for_caller; /* it has no name, and had loaded its caller's saved registers */
	bool lacks_sframe;	  /* though another table has a row */
	/* Registers that each table's row got right, and not by finding a zero. */
	struct regset confirmed[TABLE_KINDS];
	struct regset holds_return_address; /* of the registers that were never restored */
	GSList *faults;			    /* struct code_fault */
};

enum run_state {
	RUN_NEVER,
	RUN_ENTERED, /* its instructions were not counted */
	RUN_PARTLY,
	RUN_WHOLLY,
};

/* A symbol; without one, an FDE; without that, a run of code between those. */
struct function {
	struct code *code;
	char *name;
	uint64_t start, end;
	bool has_symbol;
	bool is_gap;	     /* it has neither a symbol nor an FDE */
	const char *section; /* of a gap; may be NULL */
	uint64_t section_start;
	bool selected, required;
	bool has_begun;			     /* an earlier sample with a truth was in it */
	const struct function *reached_from; /* a selected one that led here without a real call */
	const struct runtime *runtime;	     /* whose code it is, or NULL */
	/* The vector length that it was entered with, if it has been seen to change that; else 0.
	 */
	uint64_t changed_length;
	GPtrArray *instructions; /* by address, after code_sort() */
	GArray *proofs;		 /* struct proof */

	/* What coverage.h finds. */
	enum run_state state;
	unsigned instruction_count, checked_count;
	GArray *unseen; /* struct address_range */
};

/* One module, or the mappings of one name that no ELF file backs. */
struct code {
	const struct arch *arch;
	const struct audit_scope *scope;
	char *path;
	const char *name;      /* the last part of the path */
	struct module *module; /* for names and lines; NULL if there is no file */
	const char
		*unreadable; /* interned: why its file, or one of its tables, could not be read */
	const struct runtime *runtime; /* that has generated it, or NULL */
	bool selected;
	GHashTable *instructions, *function_index;
	GPtrArray *functions; /* by address, after code_sort() */

	/* What coverage.h finds. */
	uint64_t bytes, checked_bytes, checked_instructions;
	uint64_t judged_instructions, excused_instructions; /* the first are judged whole */
	unsigned entered_functions, known_functions;
};

struct code *code_create(const struct arch *arch, const struct mapping *mapping,
			 const struct audit_scope *scope);
void code_destroy(struct code *code);

/* For a set of struct code. The same bytes are the same code, whatever they were called. */
guint code_hash(const void *code);
gboolean code_equal(const void *left, const void *right);

/* Enough of a struct code to look MAPPING up in such a set. */
struct code code_key(const struct arch *arch, const struct mapping *mapping);

/* Both make what they return on first use. */
struct function *code_function(struct code *code, uint64_t address);
struct instruction *code_instruction(struct code *code, uint64_t address);

/* The call that holds ADDRESS, in a recording that has a sample of each instruction that ran. */
struct instruction *code_call_at(struct code *code, uint64_t address);

/* Adds the functions that never ran, and puts everything in order. */
void code_sort(struct code *code);

/* Code that compilers and linkers share among functions. It is part of whichever called it. */
bool function_is_shared_fragment(const struct function *function);

/* What the recorder makes of it; INSN_PLAIN if its code has no file. */
struct insn instruction_classify(const struct instruction *instruction);

/* By any of its names. FUNCTION is a struct function. */
bool function_matches(const void *function, const char *pattern);
