# libunwind's register numbers are DWARF's here, as its adapter needs.
LIBUNWIND_HOSTS += x86_64
