"""The rules that say what a walk with valid input cannot reach. They name no lines, so they outlast a release."""

import platform

# What a client calls to set a process up, walk its stack and end it. The rest is found from these.
ENTRY_POINTS = r"""dwflst_\w+|dwfl_(begin|end|errno|errmsg|report_(begin|begin_add|module|end)|attach_state|getthread_frames|thread_getframes
    |thread_state_register(s|_pc)|frame_(pc|reg|unwound_source))"""

ALLOCATION = "an allocation fails"
ASSERTION = "an assertion fails"
MALFORMED = "the input is malformed"
LIBELF = "libelf cannot read a well-formed file"
MISUSE = "the client passes a null handle or a bad argument"
NOT_MAPPED = "no process maps such a file: a relocatable object, an archive, a package of split DWARF, or a kernel image"
OTHER_API = "only calls that are no part of a walk make this state"
CONSTANT = "the condition is the same on every reachable path, on this host"
OWN_REGISTER = "a backend has no room for a register that it names itself"
TRACED = "it needs libdw to trace the process, which a sample's never is"

# A branch that goes straight to one of these. A switch's `default` never counts, since there libdw may be refusing what is valid.
SETS = r"(seterrno \(|[^=!]= |return )"
DEAD_ENDS = [
    (ALLOCATION, SETS + r"\w+_E_NOMEM|oom_handler"),
    (ASSERTION, r"^(__assert_fail|abort|__builtin_unreachable) \("),
    (MALFORMED, SETS + r"\w+_E_(INVALID_(DWARF|CFI|ELF)|BAD_PRELINK|BADELF|NOELF|GETEHDR_ERROR)\b"),
    (MISUSE, SETS + r"\w+_E_INVALID_(ARGUMENT|CMD)\b"),
]
# Conditions, as FUNCTION: TEXT, by which valid input does get to such an end: at one of libdw's limits, or through one of its bugs.
REFUSALS = [
    r"do_push: stack->used >= .*|expr_eval: (\+\+steps_count > .*|found == NULL)|dwarf_frame_cfa: case cfa_invalid:",
    r"getcfi_(scn|gnu)_eh_frame: (data->d_buf == NULL|search_table == \(void \*\) -1l)|getcfi_gnu_eh_frame: data == NULL",
    r"__libdw_find_fde: address < fde->start|__libdw_fde_by_offset: result > 0",
    r"intern_fde: (read_encoded_value \(cache, cie->fde_encoding, .*|.* < len)",
    r"ebl_sample_sp_pc: ebl->sample_sp_pc != NULL",
    # A process may map a file that is not ELF, and a debug file may be packed.
    r"(open_elf_file|libdw_open_elf|__libdw_image_header|__libdw_(gunzip|bunzip2|unlzma|unzstd)): (?!.*(NULL|bigger_buffer)).*",
]
# Functions outside libdw, with the result that they always have.
NONZERO = None
RESULTS = [
    (ALLOCATION, r"malloc|calloc|realloc|strdup|elf_memory|ZSTD_createDCtx|gzdopen|(eu_)?tsearch(_nolock)?", NONZERO),
    (LIBELF, r"gelf_get[eps]hdr|gelf_getdyn|(gelf|elf32|elf64)_xlateto[mf]|elf_getscn|elf_(get|raw)data|elf_getident|elf_strptr|elf_rawfile", NONZERO),
    (LIBELF, r"elf_get(phdrnum|shdrnum|shdrstrndx)", 0),
]
# Conditions, as FUNCTION: TEXT after preprocessing, with the result that they always have.
UNPACK = r"__libdw_(gunzip|bunzip2|unlzma|unzstd): "
CONDITIONS = [
    (NOT_MAPPED, r".*e_type == 1", False),  # ET_REL
    (NOT_MAPPED, r".*e_type != 1", True),
    (NOT_MAPPED, r"libdw_open_elf: kind != ELF_K_ELF", False),  # what is neither ELF nor an archive has failed by now
    (NOT_MAPPED, r"__libdw_image_header: magic1 == .*", False),
    (CONSTANT, r"(__libdwfl_reset_sh_addr|dwarf_getcfi_elf): .*kind( \(.*\))? != ELF_K_ELF", False),  # their callers have checked
    (NOT_MAPPED, r"dwfl_module_address_section: .*relocs != NULL", False),
    (NOT_MAPPED, r"check_section: .*sh_flags & \(1 << 9\)\) != 0", False),  # SHF_GROUP
    (NOT_MAPPED, r'scn_dwarf_type: .*debug_(cu_index|tu_index|dwp)"\) == 0', False),
    # libelf can map what a process has mapped, so no part of it is read through a descriptor.
    (NOT_MAPPED, UNPACK + r"(mapped == NULL|state.input_buffer != NULL)|__libdw_image_header: header == NULL|\w+: .*map_address == NULL", False),
    (ALLOCATION, UNPACK + r"result != (LZMA_OK|0)", False),
    (ALLOCATION, r"open_stream: d < 0|dwfl_linux_proc_find_elf: asprintf .*", False),
    (NOT_MAPPED, r"open_stream: start_offset != 0", False),
    (MALFORMED, UNPACK + r"(result != (LZMA_STREAM_END|4)|n < 0|ZSTD_isError .*|gzdirect .*)", False),
    # A symbol table has its null symbol, an entry size and a string table, and its dynamic tags lead into the file.
    (MALFORMED, r"(load_symtab|find_symtab|find_aux_sym): (shdr->sh_entsize == 0|size == 0|mod->\w+data->d_buf == NULL)", False),
    (MALFORMED, r"(translate_offs|find_dynsym): (data|mod->sym(str)?data) == NULL", False),
    (MALFORMED, r"translate_offs: (data|mod->symdata) != NULL", True),
    (MALFORMED, r"validate_strdata: \*\(buf .*", False),
    # The LSB wants the index to point to .eh_frame.
    (MALFORMED, r"parse_eh_frame_hdr: eh_frame_ptr_encoding == DW_EH_PE_omit", False),
    # An operation's result takes the place of its operands, so there is room for it.
    (CONSTANT, r"expr_eval: do_push\(&stack, (?!val[12]\)|op->|stack|cfa).*", True),
    # These fail only where a value is cut short, or has an encoding that is not defined.
    (MALFORMED, r"(parse_eh_frame_hdr|binary_search_fde|execute_cfi): read_encoded_value ?\(.*", False),
    (MALFORMED, r"read_encoded_value: __libdw_cfi_read_address_inc .*", False),
    (MALFORMED, r"__libdw_intern_expression: .*atom == DW_OP_implicit_value", False),  # see CASES
    (ASSERTION, r"\w+: dwflst_tracker_\w+tab_insert.* != 0", False),
    (MALFORMED, r"__libdw_read_address_inc: __libdw_in_section .*", True),
    (MALFORMED, r"__libdw_in_section: .*", False),
    # Opening a backend, or a process, fails only for want of memory.
    (ALLOCATION, r"__libdwfl_set_cfi: error == DWFL_E_NOERROR|cie_cache_initial_state: cache->ebl != \(void \*\) -1l", True),
    (ALLOCATION, r"dwfl_attach_state: process == NULL|smaller_buffer: end == 0", False),
    # libdwfl gives each new table its module's backend, and takes that back before it ends the table.
    (OTHER_API, r"cie_cache_initial_state: cache->ebl == NULL|__libdw_destroy_frame_cache: cache->ebl != NULL", False),
    (OTHER_API, r"__libdwfl_module_free: mod->\w+_cfi->ebl (!= NULL|== mod->ebl)|__libdwfl_set_cfi: cfi->ebl == NULL", True),
    # A walk makes one allocation from each Dwarf, which is its Dwarf_CFI, and never has libdw itself open another file.
    (OTHER_API, r"dwarf_getcfi: _tail->remaining < .*|dwarf_(end|setalt): \w+->(alt|dwp)_fd != -1", False),
    (OTHER_API, r"__libdw_alloc_tail: (thread_id >= dbg->mem_stacks|result == NULL)", True),
    # lookup() gives a boundary that is not above the address.
    (CONSTANT, r"reify_segments: dwfl->lookup_addr\[idx\] > start", False),
    # No backend's rules have a DW_CFA_restore, which would set the second.
    (CONSTANT, r"execute_cfi: opcode == DW_CFA_restore|dwarf_frame_register: fs->cache->default_same_value", False),
    # libdw itself passes these, from its own enums and variables.
    (CONSTANT, r"__libdw_seterrno: value .*|(dwarf_cfi_end|dwfl_addrsegment|generic_sample_sp_pc): (cache|mod|sp|pc) != NULL", True),
    (CONSTANT, r"dwarf_errmsg: error (< -1|>= .*)|dwarf_frame_register: regno < 0|sample_getthread: sample_arg->tid != tid", False),
    (CONSTANT, r"dwfl_begin: elf_version .*|get_one_thread_cb: oa->seen|dwflst_module_gettracker: mod->dwfl == NULL", False),
    (TRACED, r"__libdwfl_set_initial_registers_thread: firstreg == -2|dwfl_linux_proc_find_elf: (pid_arg != NULL|detach)", False),
    # Only Arm's backends have a perf mask and no mapping, and only on an Arm host.
    *[(CONSTANT, r"ebl_sample_perf_regs_mapping: ebl->sample_perf_regs_mapping != NULL", True)] * (not platform.machine().startswith(("aarch64", "arm"))),
    (MISUSE, r"(getthread|dwfl_getthreads|dwfl_pid): ((dwfl->)?process == NULL|dwfl->attacherr != DWFL_E_NOERROR)|dwfl_attach_state: dwfl->process != NULL", False),
    (MISUSE, r"(?!dwfl_attach_state|dwflst_tracker_find_pid)(dwfl|dwflst|ebl|dwarf_frame|dwarf_cfi)_\w+: (dwfl|mod|tracker|ebl|fs|cache) == NULL", False),
    (MISUSE, r"dwflst_\w+_getframes: __dwfl_attach_state_internal .*", True),  # they are given an Elf
    (OWN_REGISTER, r"\w+_(unwind|set_initial_registers_sample): setfunc ?\(.*|setfunc: __libdwfl_frame_reg_set .*", True),
    (OWN_REGISTER, r"state_fetch_pc: ra >= .*", False),
    # There are two classes of ELF, and this is asked only if it is not the other.
    (CONSTANT, r"\w+_memory_read: \(sample_arg->elfclass\) == 1", True),
]
# Labels of a switch, as FUNCTION: TEXT, that are never jumped to.
CASES = [
    # DWARF 5, 6.4.2 allows CFI neither what refers to other sections, nor a value in pieces.
    (MALFORMED, r"__libdw_intern_expression: case DW_OP_(call_ref|bit_piece|implicit_pointer|deref_type|const_type):.*"),
    (CONSTANT, r"expr_eval: case DW_OP_GNU_encoded_addr:"),  # __libdw_intern_expression has refused it
    (LIBELF, r"(canonicalize|dwfl_errmsg): case .*DWFL_E_LIBELF.*"),
]
# Functions that are named but not run.
NOT_CALLED = [
    (OTHER_API, r"cu_free|dwarf_package_index_free|noop_free|nofree"),  # for each node of a tree that a walk leaves empty
    (OTHER_API, r"sample_next_thread"),  # beside a get_thread, only a client's dwfl_getthreads calls it
    (NOT_MAPPED, r"\w+_debugscn_p"),  # asked only before a section is relocated
    (ALLOCATION, r"__libdw_oom"),
    (TRACED, r"pid_thread_callbacks|__libdwfl_ptrace_(at|de)tach"),  # the first is only compared with a process's own
]
# These records start as zeros, so a field that no reachable code sets stays zero.
ZEROED_RECORDS = ("Dwfl.", "Dwfl_Module.", "dwfl_file.", "Dwarf.")
# A function in a field of this record is reachable only if reachable code reads that field.
HOOKS = "ebl."
