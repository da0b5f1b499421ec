# clang reaches small constants through gp, which the freestanding runtime does not set.
mips.flags.clang := -G0
