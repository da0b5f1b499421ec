# Debian 12 has no GCC or libc for this target.
riscv32.triple := riscv32-linux-gnu
riscv32.clang := --target=riscv32-linux-gnu -march=rv32imafdc -mabi=ilp32d
riscv32.cc = $(CLANG) $(riscv32.clang) -fuse-ld=lld
riscv32.packages = $(LLVM_PACKAGES)
riscv32.libc := no
riscv32.linkers := lld
