# GCC -Os calls libgcc's routines to save and restore registers.
ppc.libs.Os := -lgcc
# Else clang hands lld the host's 32-bit libgcc_s.
ppc.flags.lld := -L/usr/$(ppc.triple)/lib
# lld makes only the secure PLT, which is not clang's default.
ppc.flags.clang := -msecure-plt
