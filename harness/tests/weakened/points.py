"""Places in the reference's sources where a weakness may be put. Each comment says what is in scope."""

from typing import NamedTuple


class Point(NamedTuple):
    """Code goes before ANCHOR, which must occur exactly once in the file at PATH under harness/."""

    path: str
    anchor: str


# A weakness is C statements at some points. They run only if FRAMECHECK_LACKS has its name: that of
# a requirement, or REQUIREMENT:VARIANT for another way to lack it.
Weakness = list[tuple[Point, str]]

# sample, status: the sample is about to be walked, unless status is an error.
SAMPLE = Point("unwind/walk.c", "\tif (status == FC_OK) {\n\t\t*stop = walk_sample(")
# walk, frame: frame 0 is about to be reported.
FIRST_FRAME = Point("unwind/walk.c", "\tfor (unsigned stalls = 0;;) {")
# walk, frame, file, bias, address: this frame is about to be reported. `return` takes an fc_stop.
FRAME = Point("unwind/walk.c", "\t\tif (unlikely(!callback(frame, arg)))")
# walk, file, address: a step by CFI begins. `return walk_fail(walk, STOP)` fails it.
STEP = Point("unwind/walk.c", "\tconst struct plan *plan = plan_cache_get(plans, file, address);")
# walk, plan: the step has its plan.
PLAN = Point("unwind/walk.c", "\tif (unlikely(!plan))")
# walk, frame, simple: a simple plan has been applied.
STEPPED = Point("unwind/walk.c", "\tframe->interrupted = false;\n\tframe->method = plan->method;")
# walk, frame: a step has failed, or has found the end. `return true` goes on from `frame`.
FAILED = Point("unwind/walk.c", "\tif (walk->failure == FC_STOP_END_OF_STACK || walk->failure == FC_STOP_NONE)")
# walk, failure: the fallbacks are about to be tried.
FALLBACK = Point("unwind/fallback.c", "\tif (may_guess && ")
# walk, offset, size, value: bytes of the stack are read.
STACK_READ = Point("unwind/rules.c", "\t*value = load_uint(walk->stack + offset, size, walk->arch->big_endian);")

# file, image, kind, address: a table is about to be searched. `continue` passes over it.
TABLE = Point("unwind/file.c", "\t\tif (kind == TABLE_EH_FRAME && open_search_table(image, &table))")
# section, offset, address, fde: an entry is read, to see if it covers the address.
ENTRY = Point("unwind/file.c", "\treturn cfi_read_entry(section, &offset, fde) == CFI_ENTRY &&")
# plan, file, entry, row: the row has been found. `return make_stop(plan, STOP)` rejects it.
ROW = Point("unwind/plan.c", "\tconst struct cfi_rule unmoved =")
# The same and return_rule: the plan's body is about to be made.
BODY = Point("unwind/plan.c", "\treturn (row.signal_frame ? 0 : make_simple(")

# e, op: an operation is about to be run.
OPERATION = Point("unwind/expression.c", "\tswitch (op) {\n\tcase OP_LIT0 ... OP_LIT31:")
# op, a, b: one with two operands is.
BINARY = Point("unwind/expression.c", "\tswitch (op) {\n\tcase OP_AND:")
# e, target: a branch is taken.
BRANCH = Point("unwind/expression.c", "\te->code = cursor_over(e->expression.bytes,")
# cfa: an expression begins.
EXPRESSION = Point("unwind/expression.c", "\tif (cfa)\n\t\tpush(&e, *cfa);")

# in, code, opcode: a call frame instruction is about to be carried out.
INSTRUCTION = Point("tables/instructions.c", "\tswitch (opcode) {\n\tcase CFA_ADVANCE_LOC ...")
# in, column: one has named a column.
COLUMN = Point("tables/instructions.c", "\treturn (uint32_t)column;")
# initial: a column is about to get the rule of its CIE, or NULL.
RESTORE = Point("tables/instructions.c", "\tif (initial)\n")
# section, arch, cie: a CIE has been read. `return false` rejects it.
CIE = Point("tables/fde.c", "\tcie->instructions = *c;")

# The adapter has read its options.
OPTIONS = Point("adapters/reference.c", "\tbegin_tracker();\n\tconst int status")
