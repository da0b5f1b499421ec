"""How the reference lacks each requirement about files, processes, signals and layouts."""

from points import ENTRY, FAILED, FIRST_FRAME, FRAME, ROW, SAMPLE, STEP, STEPPED, TABLE, Point, Weakness
from rules import REJECT, UNCACHED, skips_table

# file, mapping, offset, bias: a mapping has found its file.
BIAS = Point("unwind/module.c", "\tmodule->bias = bias;")
# walk, layout: the code at the pc has been compared with the trampolines.
TRAMPOLINE = Point("unwind/fallback.c", "\t\tif (layout)\n")
# sp, old_sp: a step has been taken, and is about to be checked for a loop.
PROGRESS = Point("unwind/walk.c", "\t\tif (unlikely(sp <= old_sp ||")
# The adapter is told of an unmapping; a range of addresses is about to change; a frame has been sent.
UNMAP = Point("adapters/reference.c", "\tneed_memory(fc_process_unmap(")
CHANGE = Point("unwind/address_map.c", "\tbool starved = false;\n\tconst struct halves at_start")
REPORTED = Point("adapters/reference.c", "\tif (fc_frame_interrupted(frame))")

EACH_LOAD = "for (const GElf_Phdr *s = file->image->segments; s < file->image->segments + file->image->segment_count; s++) if (s->p_type == PT_LOAD)"
BIAS_BY_SEGMENT = "bias = mapping->start - offset + s->p_offset - s->p_vaddr;"
FRAMES = "image->tables[TABLE_EH_FRAME]"
INDEX = "image->eh_frame_hdr"
INDEX_SEGMENT = ("({ const GElf_Phdr *found = NULL; for (size_t i = 0; i < image->segment_count; i++)"
                 " if (image->segments[i].p_type == PT_GNU_EH_FRAME) found = &image->segments[i]; found; })")
WAS_INTERRUPTED = "frame_number && walk->frame.interrupted"


def by_first_segment(statement: str) -> Weakness:
    return [(BIAS, f"{EACH_LOAD} {{ {statement} break; }}")]


def skips_eh_frame(condition: str) -> Weakness:
    return skips_table(f"kind == TABLE_EH_FRAME && {condition}")


def rejects_sframe(condition: str) -> Weakness:
    return [(ROW, f"if (entry && entry->section->kind == TABLE_SFRAME && {condition}) {REJECT}")]


def keeps_signature(kind: str) -> Weakness:
    return [(ROW, f"if (entry && entry->section->kind == {kind}) row.return_address_signed = false;")]


def stops_before_frame(condition: str, stop: str) -> Weakness:
    return [(FRAME, f"if ({condition}) return FC_STOP_{stop};")]


def refuses(condition: str) -> Weakness:
    return [(SAMPLE, f"if ({condition}) status = FC_ERROR_ARGUMENT;")]


def any_entry(condition: str) -> str:
    """Whether it holds for some `number` of the sample's mapping, which comes after `before`."""
    return ("({ bool any = false; int before = -1; for (size_t i = 0; i < sample->n_regs_mapping; i++) {"
            " const int number = sample->regs_mapping[i]; if (number == FC_DWARF_PC) continue;"
            f" any |= {condition}; before = number; }} any; }})")


def is_high(value: str) -> str:
    return f"{value} >> (walk->arch->word_size == 4 ? 31 : 46)"


HAS_HOLES = any_entry("number == 5000")

WEAKNESSES: dict[str, Weakness] = {
    "relocated-module": [(BIAS, "bias = 0;")],
    "segment-offset": [(BIAS, "bias += offset;")],
    "segment-skew": by_first_segment(BIAS_BY_SEGMENT),
    "nonzero-base": by_first_segment("if (bias) bias += s->p_vaddr - s->p_offset;"),
    "unaligned-load": by_first_segment("bias &= -s->p_align;"),
    "several-code-segments": [(BIAS, f"int seen = 0; {EACH_LOAD} if (s->p_flags & PF_X && seen++) bias = mapping->start - (s->p_vaddr & -4096);")],
    "several-code-segments:first": [(BIAS, f"{EACH_LOAD} if (s->p_flags & PF_X) {{ if (offset >= s->p_offset + s->p_filesz) bias = 1; break; }}")],
    "segments-share-page": [(BIAS, f"{EACH_LOAD} if (s->p_flags & PF_X && offset < s->p_offset + s->p_filesz) {{ {BIAS_BY_SEGMENT} break; }}")],

    "no-debug-info": skips_table("!image->has_debug_info"),
    "no-symbol-table": skips_table("!image->has_symbol_table"),
    "no-section-headers": skips_table("!image->has_sections"),
    "index-in-other-segment": skips_eh_frame(f"!image->has_sections && image_bytes_at(image, {FRAMES}.address).at"
                                             f" - image_bytes_at(image, {INDEX}.address).at != {FRAMES}.address - {INDEX}.address"),
    "unwind-section-type": skips_eh_frame(f"image->has_sections && {FRAMES}.section_type != SHT_PROGBITS"),
    "index-after-frames": skips_eh_frame(f"{INDEX}.size && {INDEX}.address > {FRAMES}.address"),
    "frames-before-code": skips_eh_frame(f"{FRAMES}.address < address"),
    "empty-index-segment": skips_eh_frame(f"{INDEX_SEGMENT} && !{INDEX}.size"),
    "empty-index-segment:crashes": [(TABLE, f"if ({INDEX_SEGMENT} && !{INDEX}.size) abort();")],
    "index-without-segment": skips_eh_frame(f"image->has_index_section && !{INDEX_SEGMENT}"),
    "index-without-table": skips_eh_frame(f"{INDEX}.size && !open_search_table(image, &table)"),
    "large-table": skips_eh_frame("open_search_table(image, &table) && table.left / 8 > UINT16_MAX"),
    "registered-code": skips_eh_frame(f"!image_bytes_at(image, {FRAMES}.address).left"),

    **{f"compressed-{name}": skips_table(f"image->tables[kind].compression == COMPRESSION_{name.upper()}") for name in ("zlib", "zstd", "gnu")},
    "table-in-debug-file": skips_table("image->tables[kind].in_debug_file"),
    "table-beside-debug-file": skips_eh_frame("image->debug_elf"),
    "prelinked": [(ENTRY, "if (section->code_shift) return false;")],
    "discarded-entry": [(TABLE, "for (size_t at = 0; kind == TABLE_DEBUG_FRAME && at < image->tables[kind].size;) {"
                                " const enum entry_status read = cfi_read_entry(&image->tables[kind], &at, fde); if (read == CFI_END) break;"
                                " if (read == CFI_ENTRY && !fde->start && address < fde->end) return FC_OK; }")],
    "signed-in-debug-frame": keeps_signature("TABLE_DEBUG_FRAME"),
    "signed-in-sframe": keeps_signature("TABLE_SFRAME"),

    "sframe": skips_table("kind == TABLE_SFRAME"),
    **{f"sframe-version-{version}": rejects_sframe(f"entry->sframe.version == {version}") for version in (1, 2, 3)},
    "sframe-start-pcrel": rejects_sframe("entry->sframe.start_is_pcrel"),
    "sframe-wide-start": rejects_sframe("entry->sframe.start_size > 1"),
    "sframe-wide-start:four": rejects_sframe("entry->sframe.start_size > 2"),
    "sframe-wide-offset": rejects_sframe("row.operand_size > 1"),
    "sframe-wide-offset:four": rejects_sframe("row.operand_size > 2"),
    "sframe-flexible": rejects_sframe("entry->sframe.is_flexible"),
    "sframe-repeating": [(ROW, "if (entry && entry->section->kind == TABLE_SFRAME && entry->sframe.period) {"
                               " struct cfi_entry once = *entry; once.sframe.period = 0; cfi_row_at(&once, plan->address, &row); }")],

    "other-module": [(FRAME, "static _Thread_local const void *first; if (!frame_number) first = file;"
                             " if (file && file != first) return FC_STOP_NO_CFI;")],
    "other-module:keeps-first": [(STEP, "static _Thread_local const void *first; if (!frame_number) first = file;"
                                        " if (file != first) return walk_fail(walk, FC_STOP_BAD_CFI);")],
    "replaced-module": [(UNMAP, "return;"), (CHANGE, "if (module && address_map_find(map, start)) return map;")],
    "many-modules": [(FRAME, "static _Thread_local unsigned changes; static _Thread_local const void *last;"
                             " changes = frame_number ? changes + (file != last) : 0; last = file; if (changes > 32) return FC_STOP_NO_CFI;")],
    "high-code": [(FRAME, f"if ({is_high('address')}) file = NULL;")],
    "high-stack": [(STEP, f"if ({is_high('walk->stack_address')}) return walk_fail(walk, FC_STOP_STACK_CUT);")],
    "other-thread": refuses("sample->tid != sample->pid"),
    "large-frame": [(ROW, f"if (row.cfa.kind == CFA_IS_REGISTER && row.cfa.offset - file->target->arch->cfa_bias >= 4096) {REJECT}")],
    "large-frame:64k": [(ROW, "if (row.cfa.kind == CFA_IS_REGISTER && row.cfa.offset > UINT16_MAX) row.cfa.offset &= UINT16_MAX;")],
    "deep-stack": stops_before_frame("frame_number == 128", "FRAME_LIMIT"),
    "deep-stack:200": stops_before_frame("frame_number == 200", "FRAME_LIMIT"),
    "over-256-frames": stops_before_frame("frame_number == 256", "FRAME_LIMIT"),
    "over-1024-frames": stops_before_frame("frame_number == 1024", "FRAME_LIMIT"),
    "caller-without-rule": stops_before_frame(
        "frame_number && (!file || unwind_file_find_entry(file, ALL_TABLES, address - bias, &(struct cfi_entry){0}) != FC_OK)", "NO_CFI"),

    "trampoline-by-cfi": [(ROW, f"if (row.signal_frame) {REJECT}")],
    "trampoline-by-cfi:knows-the-code": [(ROW, "if (row.signal_frame) return make_stop(plan, FC_STOP_NO_CFI);")],
    "pc-as-return-column": [(ROW, f"if (row.signal_frame && row.return_column == file->target->arch->regs[REG_PC].dwarf) {REJECT}")],
    "trampoline-by-code": [(TRAMPOLINE, "layout = NULL;")],
    "trampoline-without-siginfo": [(TRAMPOLINE, "if (layout && layout->lacks_siginfo) layout = NULL;")],
    "sampled-trampoline": [UNCACHED, (TRAMPOLINE, "if (walk->frame.interrupted) layout = NULL;"), (ROW, f"if (!frame_number && row.signal_frame) {REJECT}")],
    "trampoline-outside-module": [(TRAMPOLINE, "const struct address_range *range = address_map_find(walk->map, walk->frame.values[REG_PC]);"
                                               " if (!range || !range->module->file) layout = NULL;")],
    "interrupted-frame": [(STEP, f"if ({WAS_INTERRUPTED}) return walk_fail(walk, FC_STOP_BAD_CFI);")],
    "interrupted-first-instruction": [(STEP, f"address -= {WAS_INTERRUPTED};")],
    "alternate-stack": stops_before_frame(f"{WAS_INTERRUPTED} && frame->values[REG_SP] - walk->stack_address > walk->stack_size", "LOOP"),
    "alternate-stack:above": stops_before_frame(f"{WAS_INTERRUPTED} && frame->values[REG_SP] < walk->stack_address", "LOOP"),
    "null-call": stops_before_frame("!frame->values[REG_PC]", "END_OF_STACK"),

    # layout-full has none: every other probe is asked in that layout, so to lack it is to lack sample-accepted.
    "layout-perf": refuses("sample->perf_mask"),
    "layout-minimal": refuses(f"sample->regs_mapping && !{any_entry('column_has_role(target, number, ROLE_SCRATCH)')}"),
    "layout-shuffled": refuses(f"!{HAS_HOLES} && {any_entry('number < before')}"),
    "layout-sparse": refuses(HAS_HOLES),

    "absent-register": [(FIRST_FRAME, "const struct regset absent = regset_minus(arch_all_regs(walk->arch), frame->known);"
                                      " regset_each (index, absent) frame_set(frame, index, 0);")],
    "outside-stack": [(STEPPED, "const struct regset lost = regset_minus(simple->saved, frame->known);"
                                " regset_each (index, lost) frame_set(frame, index, 0);")],
    "stop-reason": [(FAILED, "if (walk->failure == FC_STOP_STACK_CUT) walk->failure = FC_STOP_END_OF_STACK;")],
    "walk-ends": [(PROGRESS, "continue;")],
    "interrupted-flag": [(REPORTED, "kit_interrupted(report->reply);")],
}
