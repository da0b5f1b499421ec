# Debian 12 has no GCC or libc for this target.
loongarch64.triple := loongarch64-linux-gnu
loongarch64.clang := --target=loongarch64-linux-gnu -mno-lsx
loongarch64.cc = $(CLANG) $(loongarch64.clang) -fuse-ld=lld
loongarch64.packages = $(LLVM_PACKAGES)
loongarch64.libc := no
loongarch64.page_size := 16384
loongarch64.linkers := lld
