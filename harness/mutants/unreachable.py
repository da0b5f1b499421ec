"""The rules that say what a walk with valid input cannot reach. They name no lines, so they outlast a release."""

# What a client calls to set a process up, walk its stack and end it. The rest is found from these.
ENTRY_POINTS = r"""dwflst_\w+|dwfl_(begin|end|errno|errmsg|report_(begin|begin_add|module|end)|attach_state|getthread_frames|thread_getframes
    |thread_state_register(s|_pc)|frame_(pc|reg|unwound_source))"""

ALLOCATION = "an allocation fails"
ASSERTION = "an assertion fails"
MALFORMED = "libdw rejects the input as malformed"
LIBELF = "libelf cannot read a header of a well-formed file"
MISUSE = "the client passes a null handle or a bad argument"
NOT_MAPPED = "no process maps such a file: a relocatable object, an archive, split DWARF, or a packed or kernel image"
OTHER_API = "only calls that are no part of a walk make this state"
CONSTANT = "the condition is the same on every reachable path, on this host"
OWN_REGISTER = "a backend fails to set a register that it has"
LIVE = "it needs a live process, and a sample has none"

# A branch that goes straight to one of these. A switch's `default` never counts, since there libdw may be refusing what is valid.
SETS = r"(seterrno \(|[^=!]= |return )"
DEAD_ENDS = [
    (ALLOCATION, SETS + r"\w+_E_NOMEM|oom_handler"),
    (ASSERTION, r"^(__assert_fail|abort|__builtin_unreachable) \("),
    (MALFORMED, SETS + r"\w+_E_(INVALID_(DWARF|CFI|ELF)|BAD_PRELINK|BADELF|NOELF|GETEHDR_ERROR)\b"),
    (MISUSE, SETS + r"\w+_E_INVALID_(ARGUMENT|CMD)\b"),
]
# Functions outside libdw, with the result that they always have.
NONZERO = None
RESULTS = [
    (ALLOCATION, r"malloc|calloc|realloc|strdup|(eu_)?tsearch(_nolock)?", NONZERO),
    (LIBELF, r"gelf_get[eps]hdr|gelf_xlatetom|elf_getscn|elf_getident|elf_strptr|elf_rawfile", NONZERO),
    (LIBELF, r"elf_get(phdrnum|shdrnum|shdrstrndx)", 0),
]
# Conditions, as FUNCTION: TEXT after preprocessing, with the result that they always have.
CONDITIONS = [
    (NOT_MAPPED, r".*e_type == 1", False),  # ET_REL
    (NOT_MAPPED, r".*e_type != 1", True),
    (NOT_MAPPED, r".*kind( \(.*\))? == ELF_K_(NONE|AR)", False),
    (NOT_MAPPED, r".*kind( \(.*\))? != ELF_K_ELF", False),
    (NOT_MAPPED, r"libdw_open_elf: error == DWFL_E_BADELF", False),
    (NOT_MAPPED, r"dwfl_module_address_section: .*relocs != NULL", False),
    (NOT_MAPPED, r".*->type == DWARF_T_(DWO|GNU_LTO)", False),
    (MISUSE, r"(dwfl|dwflst|ebl|dwarf_frame|dwarf_cfi)_\w+: (dwfl|mod|tracker|ebl|fs|cache) == NULL", False),
    (OWN_REGISTER, r"\w+_(unwind|set_initial_registers_sample): setfunc ?\(.*", True),
    (LIVE, r"dwfl_linux_proc_find_elf: (pid != -1|sscanf .*vdso.*)", False),
]
# Functions that are named but not run.
NOT_CALLED = [
    (OTHER_API, r"cu_free|dwarf_package_index_free|noop_free"),  # for each node of a tree that a walk leaves empty
]
# These records start as zeros, so a field that no reachable code sets stays zero.
ZEROED_RECORDS = ("Dwfl.", "Dwfl_Module.", "dwfl_file.", "Dwarf.")
# A function in a field of this record is reachable only if reachable code reads that field.
HOOKS = "ebl."
