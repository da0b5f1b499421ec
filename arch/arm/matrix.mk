# clang reserves r11 at -O0, with or without a frame pointer.
fixtures/preserved.c.without += arm/pie.clang.O0.nofp.lld.debugframe
fixtures/witness.c.without += arm/pie.clang.O0.nofp.lld.debugframe
