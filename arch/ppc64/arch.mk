ppc64.triple := powerpc64-linux-gnu
ppc64.debian := ppc64
# Debian builds for a CPU without vector registers.
ppc64.flags := -mcpu=power7
# The loader would have to relocate the descriptor of a library's entry point.
ppc64.variants := static pie debug
ppc64.linkers := bfd gold
