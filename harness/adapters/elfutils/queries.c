#include "harness/adapters/elfutils/queries.h"

#include <inttypes.h>
#include <pthread.h>

#include "harness/adapters/elfutils/fault.h"
#include "harness/adapters/elfutils/libdw.h"
#include "harness/adapters/uname.h"

static void declare(struct kit_reply *reply, const struct arch *arch, const char *name,
		    uint64_t argument, int64_t result)
{
	kit_declare(reply, "query", arch->name);
	kit_declare_more(reply, " %s 0x%" PRIx64 " 0x%" PRIx64, name, argument, (uint64_t)result);
}

bool query_perf_mask(uint16_t machine, uint64_t *mask)
{
	/* libdw answers from one backend, which it keeps in a global variable. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static sigjmp_buf escape;
	volatile bool answered = false;

	pthread_mutex_lock(&lock);
	if (!sigsetjmp(escape, 1)) {
		fault_escape = &escape;
		*mask = libdw.dwflst_perf_sample_preferred_regs_mask(machine);
		answered = true;
	}
	fault_escape = NULL;
	pthread_mutex_unlock(&lock);
	return answered;
}

/* A machine that is no target of ours is declared only if the query crashes. */
static void ask_other_machines(struct kit_reply *reply, const struct arch *arch)
{
	uint64_t mask;

	for (unsigned i = 1; i <= EM_NUM; i++) {
		const uint16_t machine = i < EM_NUM ? (uint16_t)i : EM_ALPHA;
		bool is_ours = false;

		for (size_t a = 0; a < arch_count; a++)
			is_ours |= arches[a]->elf_machine == machine;
		if (!is_ours && !query_perf_mask(machine, &mask))
			declare(reply, arch, "perf-mask-crash", machine, 0);
	}
}

void queries_declare(struct kit_reply *reply, const struct arch *arch)
{
	const GElf_Half machine = arch->elf_machine;
	/* A profiler meets these programs under a 64-bit kernel too. */
	const GElf_Half kernel_machine = machine == EM_386   ? EM_X86_64
					 : machine == EM_ARM ? EM_AARCH64
							     : EM_NONE;
	const bool is_32_bit = arch->word_size == 4;
	const uint64_t all = arch_perf_mask(arch);
	/* Whichever bit sp has, one of the last two masks lacks it. */
	const uint64_t masks[] = {0, all, all & ~UINT64_C(7), all & 0x5555555555555555,
				  all & 0xaaaaaaaaaaaaaaaa};
	uint64_t preferred = 0;
	const bool answered = query_perf_mask(machine, &preferred);

	declare(reply, arch, answered ? "perf-mask" : "perf-mask-crash", 0, (int64_t)preferred);
	if (arch == arches[0])
		ask_other_machines(reply, arch);
	if (libdw.dwflst_arch_from_uname)
		declare(reply, arch, "machine", 0, libdw.dwflst_arch_from_uname(arch_uname(arch)));
	if (libdw.dwflst_arch_expected_frame_nregs)
		declare(reply, arch, "least-regs", 0,
			libdw.dwflst_arch_expected_frame_nregs(machine));
	if (libdw.dwflst_arch_sp_dwarf_reg && kernel_machine)
		declare(reply, arch, "sp-number", kernel_machine,
			libdw.dwflst_arch_sp_dwarf_reg(kernel_machine, true));
	if (libdw.dwflst_arch_sp_dwarf_reg)
		declare(reply, arch, "sp-number", 0,
			libdw.dwflst_arch_sp_dwarf_reg(machine, is_32_bit));
	for (size_t i = 0; libdw.dwflst_arch_sp_perf_reg && i < ARRAY_LEN(masks); i++)
		declare(reply, arch, "sp-place", masks[i],
			libdw.dwflst_arch_sp_perf_reg(machine, masks[i], is_32_bit));
}
