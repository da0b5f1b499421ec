/* A sample of x86_64 for libdw. Its header is not on every machine that checks these files. */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

void inner(void);
int dwflst_sample_getframes(Dwfl *dwfl, Elf *elf, pid_t pid, pid_t tid, const void *stack,
			    size_t stack_size, const Dwarf_Word *regs, uint32_t n_regs,
			    const int *regs_mapping, size_t n_regs_mapping,
			    int (*callback)(Dwfl_Frame *, void *), void *argument);
int dwflst_perf_sample_getframes(Dwfl *dwfl, Elf *elf, pid_t pid, pid_t tid, const void *stack,
				 size_t stack_size, const Dwarf_Word *regs, uint32_t n_regs,
				 uint64_t perf_regs_mask, uint32_t abi,
				 int (*callback)(Dwfl_Frame *, void *), void *argument);

enum {
	UP_TO_PC = 0x1ff, /* perf's first nine registers, which end with sp and the pc */
	R8_TO_R15 = 0xff0000,
	ABI_64 = 2,
	PC = 0x401000,
};

static const Dwarf_Word stack[8], regs[17] = {[7] = 0x7000, [8] = PC};
static Dwfl *dwfl;
static Elf *elf;

static inline int take_pc(Dwfl_Frame *frame, void *pc)
{
	dwfl_frame_pc(frame, pc, NULL);
	return DWARF_CB_ABORT;
}

static inline void begin(void)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf};

	dwfl = dwfl_begin(&callbacks);
	elf = elf_begin(open("/proc/self/exe", O_RDONLY), ELF_C_READ_MMAP, NULL);
}

static inline void attach_by_other_entry(void)
{
	dwflst_sample_getframes(dwfl, elf, 1, 1, stack, sizeof(stack), regs + 7, 2, (int[]){7, 16},
				2, take_pc, &(Dwarf_Addr){0});
}

static inline void ask_for_pc(uint64_t mask, void (*just_before)(void))
{
	Dwarf_Addr pc = 0;

	dprintf(STDOUT_FILENO, "asking\n");
	if (just_before)
		just_before();
	dwflst_perf_sample_getframes(dwfl, elf, 1, 1, stack, sizeof(stack), regs,
				     (uint32_t)__builtin_popcountll(mask), mask, ABI_64, take_pc,
				     &pc);
	puts(pc == PC ? "right" : "wrong");
}
