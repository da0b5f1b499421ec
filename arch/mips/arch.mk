mips.triple := mips-linux-gnu
mips.debian := mips
# Position-independent code needs its GOT relocated in a way of its own.
mips.variants := static debug
mips.freestanding := -mno-abicalls
mips.linkers := bfd
