# ld 2.40 crashes on the ULEB128 relocations in clang 19's DWARF 5.
riscv64.flags.clang := -gdwarf-4 -g1
