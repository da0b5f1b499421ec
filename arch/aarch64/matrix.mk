# clang 19's GlobalISel, the default at -O0, crashes on these fixtures' register variables.
fixtures/preserved.c.flags.aarch64/clang := -fno-global-isel
fixtures/witness.c.flags.aarch64/clang := -fno-global-isel
