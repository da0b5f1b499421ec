m68k.triple := m68k-linux-gnu
m68k.debian := m68k
# clang 19's m68k CFI is unusable: it has the wrong return address column.
m68k.clang :=
m68k.linkers := bfd
# Position-independent code reads its GOT before the runtime could relocate it.
m68k.variants := static debug
