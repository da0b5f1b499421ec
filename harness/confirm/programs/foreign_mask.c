/* libdw's header says that a target needs at most as many registers as its mask has. */
/* @target x86_64 */
#include <elf.h>
#include <stdint.h>
#include <stdio.h>

void inner(void);
uint32_t dwflst_arch_expected_frame_nregs(uint16_t machine);
uint64_t dwflst_perf_sample_preferred_regs_mask(uint16_t machine);

#ifdef CONTROL
#define MACHINE EM_X86_64
#else
#define MACHINE EM_AARCH64
#endif

void inner(void)
{
	puts("asking");
	const int bits = __builtin_popcountll(dwflst_perf_sample_preferred_regs_mask(MACHINE));

	puts(dwflst_arch_expected_frame_nregs(MACHINE) <= (uint32_t)bits ? "right" : "wrong");
}
