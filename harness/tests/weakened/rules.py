"""How the reference lacks each requirement about samples, rules, operations, instructions and entries."""

from points import (BINARY, BODY, BRANCH, CIE, COLUMN, ENTRY, EXPRESSION, FAILED, FIRST_FRAME, INSTRUCTION, OPERATION, PLAN, RESTORE, ROW,
                    SAMPLE, STACK_READ, STEP, STEPPED, TABLE, Weakness)

REJECT = "return make_stop(plan, FC_STOP_BAD_CFI);"
RETURN_RULE = "rule_kind_of(&row, row.return_column)"
# For a weakness at ROW that depends on the frame, and not only on the address.
UNCACHED = (PLAN, "plan = plan_cache_add(plans, file, address);")
FALSE_FRAME = "if (walk->failure == FC_STOP_END_OF_STACK && %s) { frame->values[REG_PC] = 0x10; frame->interrupted = false; return true; }"


def rejects_row(condition: str) -> Weakness:
    return [(ROW, f"if (is_dwarf(entry) && ({condition})) {REJECT}")]


def rejects_cfa(condition: str) -> Weakness:
    return rejects_row(f"row.cfa.kind == CFA_IS_REGISTER && {condition}")


def rejects_cie(condition: str) -> Weakness:
    return [(CIE, f"if ({condition}) return false;")]


def rejects_personality(base: str) -> Weakness:
    return rejects_cie(f"cie->personality_encoding != PE_OMIT && (cie->personality_encoding & PE_BASE_MASK) == {base}")


def lacks_rule(kind: str) -> Weakness:
    return [(ROW, f"if (is_dwarf(entry)) lose_rules(&row, {kind});")]


def lacks_expression_rule(kind: str) -> Weakness:
    return lacks_rule(kind) + rejects_row(f"{RETURN_RULE} == {kind}")


def forgets_at_first(regs: str) -> Weakness:
    return [(FIRST_FRAME, f"frame->known = regset_minus(frame->known, {regs});")]


def skips_table(condition: str) -> Weakness:
    return [(TABLE, f"if ({condition}) continue;")]


WEAKNESSES: dict[str, Weakness] = {
    "sample-accepted": [(SAMPLE, "status = FC_ERROR_ARCH;")],
    "big-endian": [(BODY, "return make_general(plan, file->target, &row, return_rule);"),
                   (STACK_READ, "*value = load_uint(walk->stack + offset, size, false); return true;")],

    "rule-same-value": lacks_rule("RULE_SAME"),
    "rule-val-offset": lacks_rule("RULE_VAL_OFFSET"),
    "rule-register": lacks_rule("RULE_REGISTER"),
    "rule-expression": lacks_expression_rule("RULE_EXPRESSION"),
    "rule-val-expression": lacks_expression_rule("RULE_VAL_EXPRESSION"),
    "reads-restored-register": [(ROW, """rules_each (rule, &row) {
        const struct cfi_rule *source = rule->kind == RULE_REGISTER ? cfi_row_rule(&row, rule->source) : NULL;
        if (source && source->kind == RULE_OFFSET && column_has_role(file->target, source->column, ROLE_PRESERVED))
            *rule = (struct cfi_rule){rule->column, RULE_OFFSET, .offset = source->offset};
    }""")],
    "scratch-for-callers": [UNCACHED, (ROW, """static _Thread_local uint32_t column;
        if (frame_number == 1 && column && !cfi_row_rule(&row, column)) row.rules[row.rule_count++] = (struct cfi_rule){column, RULE_UNDEFINED};
        column = frame_number ? column : 0;
        rules_each (rule, &row) {
            if (!frame_number && rule->kind == RULE_REGISTER && column_has_role(file->target, rule->source, ROLE_SCRATCH) &&
                column_has_role(file->target, rule->column, ROLE_PRESERVED)) column = rule->column;
        }""")],
    "slot-below-sp": [UNCACHED, (ROW, f"""rules_each (rule, &row) {{
        if (!frame_number && rule->kind == RULE_OFFSET && row.cfa.kind == CFA_IS_REGISTER &&
            column_has_role(file->target, row.cfa.column, ROLE_SP) && row.cfa.offset + rule->offset < 0) {REJECT}
    }}""")],
    "saved-zero-frame-pointer": [(STEPPED, """const int pointer = target_reg(frame->target, frame_pointer_column(frame->target));
        if (frame_pointer_column(frame->target) && regset_has(regset_and(simple->saved, frame->known), pointer) && !frame->values[pointer])
            return walk_fail(walk, FC_STOP_END_OF_STACK);""")],
    "saved-data-frame-pointer": [(STEPPED, """const int pointer = target_reg(frame->target, frame_pointer_column(frame->target));
        if (frame_pointer_column(frame->target) && simple->cfa_index == pointer && regset_has(frame->known, pointer) &&
            frame->values[pointer] && frame->values[pointer] <= cfa - simple->cfa_offset) return walk_fail(walk, FC_STOP_LOOP);""")],
    "one-rule-for-fields": [(ROW, """for (size_t i = 0; entry && i < file->target->arch->alias_count; i++) rules_each (rule, &row) {
        if (row.aliased >> i & 1 && rule->column == file->target->arch->aliases[i].to && file->target->arch->perf_fields_bit)
            rule->kind = RULE_UNDEFINED;
    }""")],
    "high-register-number": [(COLUMN, "if (column >= 64 && column != in->row->return_column) cursor_fail(&in->code);")],

    "cfa-by-sp": rejects_cfa("column_has_role(file->target, row.cfa.column, ROLE_SP)"),
    "cfa-by-other-register": rejects_cfa("!column_has_role(file->target, row.cfa.column, ROLE_SP)"),
    "cfa-by-preserved-register": rejects_cfa("column_has_role(file->target, row.cfa.column, ROLE_PRESERVED) && "
                                             "frame_pointer_column(file->target) && row.cfa.column != frame_pointer_column(file->target)"),
    "cfa-by-expression": rejects_row("row.cfa.kind == CFA_IS_EXPRESSION"),
    "biased-cfa": [(ROW, """const uint32_t sp = file->target->arch->regs[REG_SP].dwarf;
        if (is_dwarf(entry) && file->target->arch->cfa_bias && !cfi_row_rule(&row, sp))
            row.rules[row.rule_count++] = (struct cfi_rule){sp, RULE_VAL_OFFSET};""")],
    "return-saved": rejects_row(f"{RETURN_RULE} == RULE_OFFSET"),
    "return-in-other-slot": [(ROW, """rules_each (rule, &row) {
        if (rule->column == row.return_column && rule->kind == RULE_OFFSET && !row.signal_frame &&
            !regset_any(arch_regs_with_role(file->target->arch, ROLE_LINK))) rule->offset = -(int64_t)file->target->arch->word_size;
    }""")],
    "return-in-link": rejects_row(f"{RETURN_RULE} == NO_RULE && column_has_role(file->target, row.return_column, ROLE_LINK)"),
    "link-across-call": [UNCACHED, *rejects_row(f"!frame_is_interrupted && {RETURN_RULE} == NO_RULE")],
    "return-by-value": rejects_row(f"{RETURN_RULE} == RULE_VAL_EXPRESSION"),
    "return-in-other-register": rejects_row(f"{RETURN_RULE} == RULE_REGISTER"),
    "return-column": [(ROW, "if (!row.signal_frame) row.return_column = usual_return_column(file->target->arch);")],
    "return-signed": [(ROW, "row.return_address_signed = false;")],
    "reads-scratch-register": forgets_at_first("arch_regs_with_role(walk->arch, ROLE_SCRATCH)"),
    "reads-constant-register": forgets_at_first("arch_regs_with_role(walk->arch, ROLE_CONSTANT)"),
    "end-of-stack": [(FAILED, FALSE_FRAME % "true")],
    "end-in-first-frame": [(FAILED, FALSE_FRAME % "!frame_number")],

    "op-signed-comparison": [(BINARY, "if (op >= OP_GE && op <= OP_LT) return op == OP_GE ? a >= b : op == OP_GT ? a > b : op == OP_LE ? a <= b : a < b;")],
    "op-pushed-cfa": [(EXPRESSION, "cfa = NULL;")],
    "op-branch-to-end": [(BRANCH, "if (target == e->expression.size) { cursor_fail(&e->code); return; }")],
    "cfa-register-first": [(INSTRUCTION, "if (opcode == CFA_DEF_CFA_REGISTER && cfa->kind == CFA_IS_UNDEFINED) { cursor_fail(code); return; }")],
    "restore-to-cie": [(RESTORE, "initial = NULL;")],

    "cie-version-1": rejects_cie("cie->version == 1"),
    "cie-version-3": rejects_cie("cie->version == 3"),
    "cie-version-4": rejects_cie("cie->version == 4"),
    "cie-64-bit": rejects_cie("cie->is_64_bit"),
    "cie-long-return-column": rejects_cie("cie->has_long_return_column"),
    "cie-code-factor": [(CIE, "cie->code_alignment = 1;")],
    "cie-value-rule": rejects_row("row.opcodes >> OPCODE_VALUE_IN_CIE & 1"),
    "cie-b-key": rejects_cie("strchr(augmentation, 'B')"),
    "cie-tagged-frame": rejects_cie("strchr(augmentation, 'G')"),
    "cie-personality": rejects_cie("strchr(augmentation, 'P')"),
    "cie-lsda": rejects_cie("strchr(augmentation, 'L')"),
    "personality-indirect": rejects_cie("cie->personality_encoding != PE_OMIT && cie->personality_encoding & PE_INDIRECT"),
    "personality-aligned": rejects_personality("PE_ALIGNED"),
    "personality-textrel": rejects_personality("PE_TEXTREL"),
    "personality-datarel": rejects_personality("PE_DATAREL"),
    "personality-funcrel": rejects_personality("PE_FUNCREL"),
    "address-absolute": rejects_cie("section->kind == TABLE_EH_FRAME && !(cie->pointer_encoding & PE_BASE_MASK)"),
    "address-pcrel": rejects_cie("(cie->pointer_encoding & PE_BASE_MASK) == PE_PCREL"),
    "address-8-bytes": rejects_cie("section->kind == TABLE_EH_FRAME && arch->word_size == 8 && !(cie->pointer_encoding & 3)"),
    "rare-entry-beside": rejects_row("!cie_is_rare(&entry->cie) && has_rare_entry(entry->section)"),
    "debug-frame": skips_table("kind == TABLE_DEBUG_FRAME"),
    "debug-frame-beside-eh-frame": skips_table("kind == TABLE_DEBUG_FRAME && image->tables[TABLE_EH_FRAME].size > 4"),
    "exidx": skips_table("kind == TABLE_EXIDX"),
    "eh-frame-unindexed": skips_table("kind == TABLE_EH_FRAME && !open_search_table(image, &table)"),
    "eh-frame-indexed": skips_table("kind == TABLE_EH_FRAME && open_search_table(image, &table)"),

    "first-frame-by-cfi": [UNCACHED, (ROW, "if (!frame_number && is_dwarf(entry)) follow_prologue(&row, entry, file->target);")],
    "first-instruction": [UNCACHED, (ENTRY, """if (!frame_number && cfi_read_entry(section, &(size_t){offset}, fde) == CFI_ENTRY && address == fde->start)
        return false;""")],
    "first-instruction:one-lower": [(STEP, "address -= !frame_number;")],
    "entered-without-call": [UNCACHED, *rejects_row("frame_is_interrupted && plan->address == entry->start && row.cfa.kind == CFA_IS_REGISTER && "
                                                    "row.cfa.offset > file->target->arch->cfa_bias + file->target->arch->word_size")],
    "function-in-parts": rejects_row("is_among_parts(file->image, entry->start)"),
    "first-of-row": [UNCACHED, (ROW, "if (frame_is_interrupted && is_dwarf(entry) && plan->address > entry->start) cfi_row_at(entry, plan->address - 1, &row);")],
    "short-call": [UNCACHED, (ROW, "if (!frame_is_interrupted && entry && plan->address >= entry->start + 3) cfi_row_at(entry, plan->address - 3, &row);")],
    "call-ends-function": [(STEP, "address += !walk->frame.interrupted;")],
}

for name in ("integer", "float", "vector", "field"):
    loses = f"lose_class(&row, file->target->arch, CLASS_{name.upper()}, %s);"
    WEAKNESSES[f"initial-{name}"] = forgets_at_first(f"preserved_in(walk->arch, CLASS_{name.upper()})")
    WEAKNESSES[f"default-{name}"] = [(ROW, "if (is_dwarf(entry)) " + loses % "NO_RULE")]
    WEAKNESSES[f"saved-{name}"] = [(ROW, "if (is_dwarf(entry)) " + loses % "RULE_OFFSET")]
    if name != "integer":
        WEAKNESSES[f"{name}-register"] = [(ROW, loses % "ANY_RULE")]

# Names, in the order of their codes from the given one. An unknown code is an error, or is passed over.
OPERATIONS = {
    0x03: "addr", 0x06: "deref", 0x92: "bregx", 0x94: "deref-size xderef-size nop",
    0x08: "const1u const1s const2u const2s const4u const4s const8u const8s constu consts dup drop over pick swap rot xderef abs and div "
          "minus mod mul neg not or plus plus-uconst shl shr shra xor bra eq ge gt le lt ne skip"}
INSTRUCTIONS = {
    0x1d: "mips-advance-loc8", 0x2c: "negate-ra-state-with-pc negate-ra-state gnu-args-size gnu-negative-offset-extended", 0x2d: "gnu-window-save",
    0x00: "nop set-loc advance-loc1 advance-loc2 advance-loc4 offset-extended restore-extended undefined same-value register remember-state "
          "restore-state def-cfa def-cfa-register def-cfa-offset def-cfa-expression expression offset-extended-sf def-cfa-sf "
          "def-cfa-offset-sf val-offset val-offset-sf val-expression"}
# To pass over one of these is to carry it out, or to lack the requirement that asks for its effect.
WITHOUT_OPERANDS = {"op-nop", "cfa-nop", "cfa-remember-state", "cfa-negate-ra-state"}


def codes(names: dict[int, str]) -> dict[str, tuple[int, int]]:
    return {name: (code, code) for first, words in names.items() for code, name in enumerate(words.split(), first)}


for prefix, point, variable, error, passing, ranges in (
        ("op", OPERATION, "op", "return walk_fail(e->walk, FC_STOP_BAD_CFI);", "return true;",
         {**codes(OPERATIONS), "lit": (0x30, 0x4f), "breg": (0x70, 0x8f)}),
        ("cfa", INSTRUCTION, "opcode", "{ cursor_fail(code); return; }", "return;",
         {**codes(INSTRUCTIONS), "advance-loc": (0x40, 0x7f), "offset": (0x80, 0xbf), "restore": (0xc0, 0xff)})):
    for name, (low, high) in ranges.items():
        WEAKNESSES[f"{prefix}-{name}"] = [(point, f"if ({variable} >= {low} && {variable} <= {high}) {error}")]
        if f"{prefix}-{name}" not in WITHOUT_OPERANDS:
            WEAKNESSES[f"{prefix}-{name}:passed-over"] = [(point, f"if ({variable} >= {low} && {variable} <= {high}) {passing}")]
