ppc.triple := powerpc-linux-gnu
ppc.debian := powerpc
# Position-independent code reads its GOT before the runtime could relocate it.
ppc.variants := static debug
