riscv64.triple := riscv64-linux-gnu
riscv64.debian := riscv64
riscv64.main := yes
riscv64.linkers := bfd lld
