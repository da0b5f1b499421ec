mips64el.triple := mips64el-linux-gnuabi64
mips64el.debian := mips64el
# Position-independent code needs its GOT relocated in a way of its own.
mips64el.variants := static debug
mips64el.freestanding := -mno-abicalls
mips64el.linkers := bfd
