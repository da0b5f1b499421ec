# binutils 2.40 relaxes the `push SYMBOL@GOT` of later compilers into a jump.
i386.stage_flags := -Wl,--no-relax
