/* How to find the caller's registers at one address, in DWARF's terms (DWARF 5 section 6.4.1). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum rule_kind {
	RULE_UNDEFINED,
	RULE_SAME,
	RULE_OFFSET,	 /* saved at CFA + offset */
	RULE_VAL_OFFSET, /* is CFA + offset */
	RULE_REGISTER,	 /* is register `source` + offset, which is 0 in DWARF */
	RULE_EXPRESSION,
	RULE_VAL_EXPRESSION,
	RULE_AT_REGISTER, /* saved at register `source` + offset */
};

struct cfi_expression {
	const uint8_t *bytes;
	size_t size;
};

struct cfi_rule {
	uint32_t column;
	enum rule_kind kind;
	union {
		struct {
			int64_t offset;
			uint32_t source;
		};
		struct cfi_expression expression;
	};
};

enum cfa_kind {
	CFA_IS_UNDEFINED,
	CFA_IS_REGISTER,
	CFA_IS_EXPRESSION,
	CFA_IS_AT_REGISTER, /* the word at the register + offset */
};

struct cfa_rule {
	enum cfa_kind kind;
	uint32_t column;
	int64_t offset;
	struct cfi_expression expression;
};

enum {
	CFI_MAX_RULES = 160, /* above the number of registers that any target's CFI names */
	/* Bits of a row's `opcodes` that no opcode has. */
	OPCODE_VALUE_IN_CIE = 57,      /* the CIE has DW_CFA_val_offset, in either form */
	OPCODE_REGISTER_FIRST = 58,    /* DW_CFA_def_cfa_register, while there was no CFA */
	OPCODE_NAMED_HIGH_COLUMN = 59, /* one of 64 or more, other than the return column */
	OPCODE_RESTORED_CIE_RULE = 60,
};

/* A column without a rule follows the ABI's default, which is the caller's business. */
struct cfi_row {
	uint64_t start, end;
	struct cfa_rule cfa;
	uint32_t return_column;
	bool return_address_signed;
	bool signal_frame;    /* the caller was interrupted, so its pc is no return address */
	bool omits_registers; /* no default holds: a preserved register without a rule is unknown */
	uint8_t operand_size; /* in SFrame, the bytes of each offset */
	/* A bit for each DW_CFA opcode that was read; 61 to 63 for those that hold an operand. */
	uint64_t opcodes;
	uint64_t aliased; /* a bit for each of the target's aliases that gave a column its rule */
	unsigned rule_count;
	struct cfi_rule rules[CFI_MAX_RULES];
};

/* Leaves the array of rules alone, which is large. */
static inline void cfi_row_init(struct cfi_row *row, uint64_t start, uint64_t end)
{
	__builtin_memset(row, 0, offsetof(struct cfi_row, rules));
	row->start = start;
	row->end = end;
}

const struct cfi_rule *cfi_row_rule(const struct cfi_row *row, uint64_t column);
