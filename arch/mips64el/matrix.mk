# clang reaches small constants through gp, which the freestanding runtime does not set. With libc
# its code is position-independent whatever it is told.
mips64el.flags.clang := -G0 -Wno-option-ignored
