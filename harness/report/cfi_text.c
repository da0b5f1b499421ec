#include "harness/report/cfi_text.h"

#include <dwarf.h>
#include <elfutils/known-dwarf.h>
#include <inttypes.h>

char *column_text(const struct arch *arch, uint64_t column)
{
	int index = arch_reg_by_dwarf(arch, (int64_t)column);

	return index < 0 ? g_strdup_printf("r%" PRIu64, column) : g_strdup(arch->regs[index].name);
}

static const char *operation_name(uint8_t code)
{
	switch (code) {
#define DWARF_ONE_KNOWN_DW_OP(name, value) \
	case value:                        \
		return #name;
		DWARF_ALL_KNOWN_DW_OP
#undef DWARF_ONE_KNOWN_DW_OP
	default:
		return "unknown";
	}
}

static void append_operation(GString *text, const struct arch *arch, struct cursor *c)
{
	const uint8_t code = cursor_u8(c);

	if ((code >= DW_OP_breg0 && code <= DW_OP_breg31) || code == DW_OP_bregx) {
		g_autofree char *name = column_text(
			arch, code == DW_OP_bregx ? cursor_uleb(c) : (uint64_t)code - DW_OP_breg0);

		g_string_append_printf(text, "%s%+" PRId64, name, cursor_sleb(c));
		return;
	}
	g_string_append(text, operation_name(code));
	if (code == DW_OP_addr) {
		g_string_append_printf(text, " 0x%" PRIx64, cursor_uint(c, arch->word_size));
	} else if (code >= DW_OP_const1u && code <= DW_OP_const8s) {
		const size_t size = (size_t)1 << (code - DW_OP_const1u) / 2;

		g_string_append_printf(text, " %" PRId64,
				       code & 1 ? cursor_int(c, size)
						: (int64_t)cursor_uint(c, size));
	} else if (code == DW_OP_constu || code == DW_OP_plus_uconst || code == DW_OP_regx) {
		g_string_append_printf(text, " %" PRIu64, cursor_uleb(c));
	} else if (code == DW_OP_consts || code == DW_OP_skip || code == DW_OP_bra) {
		g_string_append_printf(text, " %" PRId64,
				       code == DW_OP_consts ? cursor_sleb(c) : cursor_int(c, 2));
	} else if (code == DW_OP_pick || code == DW_OP_deref_size || code == DW_OP_xderef_size) {
		g_string_append_printf(text, " %u", cursor_u8(c));
	}
}

static char *expression_text(const struct arch *arch, struct cfi_expression expression,
			     const char *open, const char *close)
{
	GString *text = g_string_new(open);

	for (struct cursor c = cursor_over(expression.bytes, expression.size, arch->big_endian);
	     c.left;) {
		append_operation(text, arch, &c);
		if (c.left)
			g_string_append(text, "; ");
	}
	return g_string_free(g_string_append(text, close), FALSE);
}

char *cfa_rule_text(const struct arch *arch, const struct cfa_rule *rule)
{
	if (rule->kind == CFA_IS_EXPRESSION)
		return expression_text(arch, rule->expression, "{", "}");
	g_autofree char *name = column_text(arch, rule->column);

	if (rule->kind == CFA_IS_UNDEFINED)
		return g_strdup("undefined");
	return g_strdup_printf(rule->kind == CFA_IS_AT_REGISTER ? "[%s%+" PRId64 "]"
								: "%s%+" PRId64,
			       name, rule->offset);
}

char *rule_text(const struct arch *arch, const struct cfi_rule *rule)
{
	switch (rule->kind) {
	case RULE_SAME:
		return g_strdup("unchanged");
	case RULE_OFFSET:
		return g_strdup_printf("[CFA%+" PRId64 "]", rule->offset);
	case RULE_VAL_OFFSET:
		return g_strdup_printf("CFA%+" PRId64, rule->offset);
	case RULE_REGISTER:
	case RULE_AT_REGISTER:
		if (rule->kind == RULE_REGISTER && !rule->offset)
			return column_text(arch, rule->source);
		return cfa_rule_text(arch, &(struct cfa_rule){.kind = rule->kind == RULE_REGISTER
									      ? CFA_IS_REGISTER
									      : CFA_IS_AT_REGISTER,
							      .column = rule->source,
							      .offset = rule->offset});
	case RULE_EXPRESSION:
		return expression_text(arch, rule->expression, "[{", "}]");
	case RULE_VAL_EXPRESSION:
		return expression_text(arch, rule->expression, "{", "}");
	default:
		return g_strdup("undefined");
	}
}

char *step_rule_text(const struct arch *arch, const struct step *step, int reg)
{
	const uint64_t column =
		reg == REG_PC ? step->row.return_column : (uint64_t)arch->regs[reg].dwarf;
	const struct cfi_rule *rule = cfi_row_rule(&step->row, column);

	if (rule)
		return rule_text(arch, rule);
	if (reg == REG_SP)
		return arch->cfa_bias ? g_strdup_printf("CFA-%u", arch->cfa_bias) : g_strdup("CFA");
	if (reg == REG_PC)
		return column_text(arch, column);
	return g_strdup(step->row.omits_registers ? "unknown to this table"
						  : "unchanged (no rule)");
}

char *derivation_text(const struct derivation *derivation)
{
	static const char *const failures[] = {
		[DERIVATION_UNDEFINED] = "undefined",
		[DERIVATION_NO_REGISTER] = "needs a register that this frame does not have",
		[DERIVATION_NO_MEMORY] = "reads outside the live stack",
		[DERIVATION_MALFORMED] = "malformed",
	};

	return derivation->status == DERIVED ? g_strdup_printf("0x%" PRIx64, derivation->value)
					     : g_strdup(failures[derivation->status]);
}
