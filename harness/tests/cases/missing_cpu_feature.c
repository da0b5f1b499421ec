/* x86_64. `wide` needs AVX-512 and `hashed` SHA-NI. The program asks CPUID, unless it has a second
 * argument. */
#include <cpuid.h>
#include <string.h>
#define F(name, instruction)                                                                \
	void name(void);                                                                    \
	__asm__(".text\n.type " #name ",@function\n" #name ": .cfi_startproc\n" instruction \
		"\n sub $72,%rsp\n add $72,%rsp\n ret\n .cfi_endproc\n.size " #name ",.-" #name);
F(wide, "vprolq $1,%ymm16,%ymm17")
F(hashed, "sha256msg1 %xmm1,%xmm0")
int main(int argc, char **argv)
{
	unsigned a, b, c, d;
	__cpuid_count(7, 0, a, b, c, d);
	if (!strcmp(argv[1], "avx512") && (argc > 2 || b >> 31 & 1))
		wide();
	if (!strcmp(argv[1], "sha") && (argc > 2 || b >> 29 & 1))
		hashed();
	return 0;
}
