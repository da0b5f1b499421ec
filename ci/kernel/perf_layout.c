/* A child spins on one instruction, with a distinct value in each register, while it is sampled. */
#include "ci/kernel/perf_layout.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "generators/recorder/engines/native_guest.h"
#include "generators/recorder/engines/native_start.h"
#include "harness/base/io.h"

enum {
	STACK_BYTES = 64,
	PATIENCE_SECONDS = 20,
};

static int open_event(pid_t pid, uint64_t mask)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .size = sizeof(attr),
				       .config = PERF_COUNT_SW_CPU_CLOCK,
				       .sample_period = 20000000,
				       .sample_type =
					       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
				       .exclude_kernel = 1,
				       .sample_regs_user = mask,
				       .sample_stack_user = STACK_BYTES};

	return (int)syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);
}

static bool compare(const char *what, uint64_t kernel, uint64_t ours)
{
	printf("%s %s kernel 0x%" PRIx64 " ours 0x%" PRIx64 "\n",
	       kernel == ours ? "same" : "DIFFERS", what, kernel, ours);
	return kernel == ours;
}

static uint64_t accepted_mask(void)
{
	uint64_t mask = 0;

	for (int bit = 0; bit < 64; bit++) {
		AUTO_CLOSE int fd = open_event(0, UINT64_C(1) << bit);

		mask |= (uint64_t)(fd >= 0) << bit;
	}
	return mask;
}

static _Noreturn void spin(volatile int *has_begun)
{
	*has_begun = 1;
	for (;;)
		;
}

/* Leaves the child stopped, and REGS as it has them. */
static void plant_values(struct native_guest *guest, struct regs *regs)
{
	const struct arch *arch = guest->machine->arch;
	struct regs planted = {0};

	native_guest_refresh(guest);
	for (int i = REG_SP + 1; i < arch->reg_count; i++) {
		if (arch->regs[i].role != ROLE_CONSTANT)
			regs_set(&planted, i,
				 (arch->regs[i].field ? 0x12345678
						      : UINT64_C(0x0101010101010101) * i) &
					 reg_mask(&arch->regs[i]));
	}
	native_guest_write_regs(&guest->guest, &planted, NULL);
	native_guest_refresh(guest);
	guest->guest.read_regs(&guest->guest, arch_all_regs(arch), regs);
}

/* The words of the first sample: the abi, the registers, the stack's size and its bytes. */
static const uint64_t *await_sample(int fd)
{
	const size_t page = (size_t)getpagesize();
	const struct perf_event_mmap_page *ring =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	for (int i = 0; ring != MAP_FAILED && i < 100 * PATIENCE_SECONDS; i++) {
		const struct perf_event_header *first = (const void *)((const char *)ring + page);

		if (__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE))
			return first->type == PERF_RECORD_SAMPLE ? (const uint64_t *)(first + 1)
								 : NULL;
		usleep(10000);
	}
	return NULL;
}

static uint64_t all_fields(const struct arch *arch, const struct regs *regs)
{
	uint64_t value = 0;

	for (int i = 0; i < arch->reg_count; i++)
		value |= arch->regs[i].field ? regs->value[i] : 0;
	return value;
}

static bool compare_sample(const struct arch *arch, uint64_t mask, const uint64_t *words,
			   const struct regs *regs, const void *stack)
{
	bool agrees =
		compare("abi", *words++,
			arch->word_size == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32);

	for (int bit = 0; bit < arch->perf_reg_count; bit++) {
		if (!(mask >> bit & 1))
			continue;
		const uint64_t value = *words++;
		const int index = arch->perf_regs[bit] == DWARF_NONE
					  ? -1
					  : arch_reg_by_dwarf(arch, arch->perf_regs[bit]);

		if (bit && bit == arch->perf_fields_bit)
			agrees &= compare("fields", value, all_fields(arch, regs));
		else if (index >= 0)
			agrees &= compare(arch->regs[index].name, value, regs->value[index]);
	}
	agrees &= compare("stack-size", *words++, STACK_BYTES);
	return compare("stack-from-sp", memcmp(words, stack, STACK_BYTES) == 0, 1) && agrees;
}

int perf_layout_check(void)
{
	const struct arch *arch = native_arch_of("/proc/self/exe");
	const uint64_t accepted = accepted_mask(), mask = accepted & arch_perf_accepted(arch);
	volatile int *has_begun =
		mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const pid_t pid = fork();
	struct native_guest guest;
	struct regs regs = {0};
	long stack[STACK_BYTES / sizeof(long)];

	if (pid < 0)
		return 1;
	if (!pid)
		spin(has_begun);
	while (!*has_begun)
		usleep(10000);
	usleep(100000);
	ptrace(PTRACE_ATTACH, pid, 0, 0);
	waitpid(pid, NULL, 0);
	native_guest_init(&guest, machine_of(arch), pid, -1);
	plant_values(&guest, &regs);
	native_guest_deinit(&guest);
	for (size_t i = 0; i < ARRAY_LEN(stack); i++)
		stack[i] = ptrace(PTRACE_PEEKDATA, pid, regs.value[REG_SP] + i * sizeof(long), 0);
	AUTO_CLOSE int fd = open_event(pid, mask);

	ptrace(PTRACE_DETACH, pid, 0, 0);
	const uint64_t *sample = await_sample(fd);

	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	printf("accepted 0x%" PRIx64 "\n", accepted);
	bool agrees = compare("mask", accepted & ~arch->perf_optional,
			      arch_perf_mask(arch) & ~arch->perf_optional);

	agrees &= compare("sampled", sample != NULL, 1) && sample &&
		  compare_sample(arch, mask, sample, &regs, stack);
	return !agrees;
}
