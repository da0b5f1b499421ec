/* The table that an FDE's instructions describe (DWARF 5 section 6.4.2), one row at a time. */
#pragma once

#include "harness/cfi/entry.h"

enum rule_kind {
	RULE_UNDEFINED,
	RULE_SAME,
	RULE_OFFSET,	 /* saved at CFA + offset */
	RULE_VAL_OFFSET, /* is CFA + offset */
	RULE_REGISTER,	 /* is in register `source` */
	RULE_EXPRESSION,
	RULE_VAL_EXPRESSION,
};

struct cfi_expression {
	const uint8_t *bytes;
	size_t size;
};

struct cfi_rule {
	uint32_t column;
	enum rule_kind kind;
	union {
		int64_t offset;
		uint32_t source;
		struct cfi_expression expression;
	};
};

enum cfa_kind {
	CFA_IS_UNDEFINED,
	CFA_IS_REGISTER,
	CFA_IS_EXPRESSION,
};

struct cfa_rule {
	enum cfa_kind kind;
	uint32_t column;
	int64_t offset;
	struct cfi_expression expression;
};

enum {
	CFI_MAX_RULES = 160
};

/* A column without a rule follows the ABI's default, which is the caller's business. */
struct cfi_row {
	uint64_t start, end;
	struct cfa_rule cfa;
	bool return_address_signed;
	unsigned rule_count;
	struct cfi_rule rules[CFI_MAX_RULES];
};

const struct cfi_rule *cfi_row_rule(const struct cfi_row *row, uint64_t column);

/* The row for ADDRESS, which FDE covers. False if the instructions up to there are malformed. */
bool cfi_row_at(const struct fde *fde, uint64_t address, struct cfi_row *row);
