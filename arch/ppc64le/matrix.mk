# GCC -Os expects the linker to supply _savevr_N and _restvr_N, and lld does not.
fixtures/preserved.c.without += ppc64le/shared.gcc.Os.nofp.lld.ehframe
arch/ppc64le/fixtures/vector_saves.c.without += ppc64le/shared.gcc.Os.nofp.lld.ehframe
