/* What gdb is told of both RISC-V targets. Its default description lacks vlenb, which CFI can name.
 */
#pragma once

/* clang-format off */
#define REG(name, bits, type) "<reg name='" #name "' bitsize='" #bits "' type='" #type "'/>"
#define TEN(stem, ...) \
	REG(stem##0, __VA_ARGS__) REG(stem##1, __VA_ARGS__) REG(stem##2, __VA_ARGS__) \
	REG(stem##3, __VA_ARGS__) REG(stem##4, __VA_ARGS__) REG(stem##5, __VA_ARGS__) \
	REG(stem##6, __VA_ARGS__) REG(stem##7, __VA_ARGS__) REG(stem##8, __VA_ARGS__) \
	REG(stem##9, __VA_ARGS__)
#define BANK(stem, ...) \
	TEN(stem, __VA_ARGS__) TEN(stem##1, __VA_ARGS__) TEN(stem##2, __VA_ARGS__) \
	REG(stem##30, __VA_ARGS__) REG(stem##31, __VA_ARGS__)

#define RISCV_DESCRIPTION(bits) \
	"<target><architecture>riscv:rv" #bits "</architecture>" \
	"<feature name='org.gnu.gdb.riscv.cpu'>" BANK(x, bits, int) REG(pc, bits, code_ptr) \
	"</feature><feature name='org.gnu.gdb.riscv.fpu'>" BANK(f, 64, ieee_double) REG(fcsr, 32, int) \
	"</feature><feature name='org.gnu.gdb.riscv.csr'>" REG(vlenb, bits, int) \
	"</feature></target>"
/* clang-format on */
