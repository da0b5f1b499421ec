#include "generators/recorder/engines/plugin/qemu_private.h"

#include <dlfcn.h>
#include <glib.h>
#include <malloc.h>
#include <sys/prctl.h>

typedef int register_getter(void *state, GByteArray *bytes, int number);
typedef int register_setter(void *state, uint8_t *bytes, int number);

/* gdbstub.c's GDBRegisterState: a register set beyond the core one. */
struct register_set {
	int first, count;
	register_getter *get;
	register_setter *set;
	const char *xml;
	struct register_set *next;
};

/* Where to read one register. */
struct source {
	register_getter *get; /* NULL if the CPU lacks it */
	register_setter *set;
	size_t state_offset; /* in the CPU, of what those two take */
	int number;
};

/* The eight bytes of the CPU whose low ones are a register's value. */
struct place {
	size_t offset;
	uint64_t mask;
};

/* Whole words of the CPU, evenly spaced, that hold registers with consecutive indices. */
struct run {
	size_t first, count, offset, stride;
};

enum {
	CPU_STATE_SCAN = 4096, /* bytes of a CPUState in which its list of sets is looked for */
	/* env_ptr, icount_decr_ptr and tb_jmp_cache stand right before that list. */
	ENV_BEFORE_SETS = 3,
	MAX_CPU_SIZE = 1 << 20,
};

static struct {
	const struct machine *machine;
	uintptr_t guest_base;
	int *singlestep;
	void (*loop_exit_restore)(void *cpu, uintptr_t host_pc);
	size_t env_offset;
	struct source sources[MAX_REGS];
	struct regset located; /* those that have a place; only a getter can give the others */
	struct place places[MAX_REGS];
	/* Each call and return reads the preserved registers, of which Power has over fifty. */
	struct regset in_runs;
	struct run runs[MAX_REGS];
	size_t run_count;
	struct regset vectors; /* the preserved ones */
	bool vectors_are_located;
	size_t second_halves[MAX_PRESERVED_VECTORS]; /* their offsets in the CPU */
} qemu;

struct qemu_guest {
	struct guest guest;
	char *cpu;
	GByteArray *bytes;
};

static void *symbol(const char *name, struct fc_error *err)
{
	void *address = dlsym(RTLD_DEFAULT, name);

	if (!address)
		error_format(err, "it does not export %s", name);
	return address;
}

/* A thread-local variable, so dlsym gives the calling thread's. */
static void *current_cpu(void)
{
	return *(void **)dlsym(RTLD_DEFAULT, "thread_cpu");
}

/* Registering a set in a blank CPUState shows which of its words is the list. */
static size_t find_list_slot(struct fc_error *err)
{
	void (*add_set)(void *cpu, void *get, void *set, int count, const char *xml, int position) =
		symbol("gdb_register_coprocessor", err);
	g_autofree void **blank = g_malloc0(MAX_CPU_SIZE);
	static const char name[] = "probe";

	if (!add_set)
		return 0;
	add_set(blank, NULL, NULL, 0, name, 0);
	for (size_t slot = ENV_BEFORE_SETS; slot < CPU_STATE_SCAN / sizeof(void *); slot++) {
		g_autofree struct register_set *set = blank[slot];

		if (set && set->xml == name)
			return slot;
	}
	error_format(err, "its CPUState has an unknown layout");
	return 0;
}

static void find_source(int index, struct source core, const struct register_set *sets)
{
	const struct reg_bank *bank = machine_bank(qemu.machine, index);
	const int number = bank->stub_number + qemu.machine->arch->regs[index].dwarf - bank->dwarf;

	if (!bank->set)
		qemu.sources[index] = (struct source){core.get, core.set, .number = number};
	for (; sets; sets = sets->next) {
		const int within = bank->set ? number : number - sets->first;

		if (bank->set ? strcmp(bank->set, sets->xml) == 0
			      : within >= 0 && within < sets->count)
			qemu.sources[index] =
				(struct source){sets->get, sets->set, qemu.env_offset, within};
	}
}

static void call_getter(struct qemu_guest *guest, const struct source *source)
{
	guest->bytes->len = 0;
	if (source->get)
		source->get(guest->cpu + source->state_offset, guest->bytes, source->number);
}

static uint64_t load_field(const char *cpu, size_t offset, size_t size)
{
	return load_uint((const uint8_t *)cpu + offset, size, G_BYTE_ORDER == G_BIG_ENDIAN);
}

/* The fields of a condition register share one call of its getter. */
static void read_through_getters(struct qemu_guest *guest, struct regset wanted, struct regs *regs)
{
	const struct source *latest = NULL;

	regset_each (index, wanted) {
		const struct source *source = &qemu.sources[index];

		if (!latest || latest->get != source->get || latest->number != source->number)
			call_getter(guest, source);
		latest = source;
		guest_decode_reg(qemu.machine->arch, index, guest->bytes->data, guest->bytes->len,
				 regs);
	}
}

static inline void copy_run(struct run run, const char *cpu, uint64_t *values)
{
#pragma GCC unroll 6
	for (size_t i = 0; i < run.count; i++)
		memcpy(&values[run.first + i], cpu + run.offset + i * run.stride, sizeof(*values));
}

static void read_regs(struct guest *base, struct regset wanted, struct regs *regs)
{
	struct qemu_guest *guest = (struct qemu_guest *)base;
	const struct regset direct = regset_and(wanted, qemu.located);
	const char *cpu = guest->cpu;
	struct regset singles = direct;

	if (!regset_any(regset_minus(qemu.in_runs, wanted))) {
		for (size_t i = 0; i < qemu.run_count; i++)
			copy_run(qemu.runs[i], cpu, regs->value);
		singles = regset_minus(direct, qemu.in_runs);
	}
	regset_each_quickly (index, singles) {
		const struct place *place = &qemu.places[index];
		uint64_t value;

		memcpy(&value, cpu + place->offset, sizeof(value));
		regs->value[index] = value & place->mask;
	}
	regs->known = regset_or(regs->known, direct);
	if (!regset_equal(direct, wanted))
		read_through_getters(guest, regset_minus(wanted, direct), regs);
}

/* Writes a pattern through the setter. Returns what the getter makes of it: ppc's two disagree. */
static uint64_t plant(struct qemu_guest *guest, int index, uint8_t seed)
{
	const struct source *source = &qemu.sources[index];
	struct regs regs = {0};

	call_getter(guest, source);
	for (guint i = 0; i < guest->bytes->len; i++)
		guest->bytes->data[i] = (uint8_t)(seed + 37 * i);
	source->set(guest->cpu + source->state_offset, guest->bytes->data, source->number);
	read_regs(&guest->guest, regset_of(index), &regs);
	return regs.value[index];
}

/* A getter costs up to a hundred loads, so the place that follows two patterns is read instead. */
static void find_field(struct qemu_guest *guest, int index)
{
	const size_t size = qemu.machine->arch->regs[index].size;
	const size_t cpu_size = malloc_usable_size(guest->cpu);
	g_autofree char *original = g_memdup2(guest->cpu, cpu_size);
	const uint64_t first = plant(guest, index, 0x71);
	size_t offset = qemu.env_offset;

	while (offset + size <= cpu_size && load_field(guest->cpu, offset, size) != first)
		offset += size;
	const uint64_t second = plant(guest, index, 0xc4);

	if (offset + sizeof(uint64_t) <= cpu_size && second != first &&
	    load_field(guest->cpu, offset, size) == second) {
		qemu.places[index] = (struct place){
			G_BYTE_ORDER == G_BIG_ENDIAN ? offset + size - sizeof(uint64_t) : offset,
			size_mask(size)};
		regset_add(&qemu.located, index);
	}
	memcpy(guest->cpu + qemu.env_offset, original + qemu.env_offset,
	       cpu_size - qemu.env_offset);
}

static const uint8_t *view_memory(UNUSED struct guest *guest, uint64_t address, UNUSED size_t size)
{
	return (const uint8_t *)(qemu.guest_base + (uintptr_t)address);
}

static void read_name(UNUSED struct guest *guest, char *name)
{
	prctl(PR_GET_NAME, name);
}

static uint64_t second_half_by_getter(struct qemu_guest *guest, int index)
{
	call_getter(guest, &qemu.sources[index]);
	return arch_second_half(qemu.machine->arch, guest->bytes->data, guest->bytes->len);
}

static bool read_second_halves(struct guest *base, uint64_t *halves)
{
	struct qemu_guest *guest = (struct qemu_guest *)base;
	const char *cpu = guest->cpu;

	if (qemu.vectors_are_located) {
#pragma GCC unroll 12
		for (size_t i = 0; i < MAX_PRESERVED_VECTORS; i++)
			memcpy(&halves[i], cpu + qemu.second_halves[i], sizeof(*halves));
		return true;
	}
	regset_each (index, qemu.vectors)
		*halves++ = second_half_by_getter(guest, index);
	return true;
}

/* QEMU aligns a vector to its size, so one half's place should give the other's. */
static bool locate_second_halves(struct qemu_guest *guest)
{
	const size_t cpu_size = malloc_usable_size(guest->cpu);
	g_autofree char *original = g_memdup2(guest->cpu, cpu_size);
	bool located = !regset_any(regset_minus(qemu.vectors, qemu.located));
	size_t *offset = qemu.second_halves;

	regset_each (index, qemu.vectors) {
		*offset = qemu.places[index].offset ^ sizeof(uint64_t);
		plant(guest, index, (uint8_t)index);
		located = located && load_field(guest->cpu, *offset, sizeof(uint64_t)) ==
					     second_half_by_getter(guest, index);
		offset++;
	}
	memcpy(guest->cpu + qemu.env_offset, original + qemu.env_offset,
	       cpu_size - qemu.env_offset);
	return located;
}

struct guest *qemu_guest_create(void)
{
	struct qemu_guest *guest = g_new(struct qemu_guest, 1);

	*guest = (struct qemu_guest){{read_regs, view_memory, read_name, read_second_halves},
				     current_cpu(),
				     g_byte_array_new()};
	return &guest->guest;
}

void qemu_guest_destroy(struct guest *guest)
{
	if (guest)
		g_byte_array_unref(((struct qemu_guest *)guest)->bytes);
	g_free(guest);
}

static void find_runs(struct regset preserved)
{
	struct run *run = NULL;

	regset_each (index, regset_and(preserved, qemu.located)) {
		const size_t offset = qemu.places[index].offset;

		if (qemu.places[index].mask != UINT64_MAX)
			continue;
		regset_add(&qemu.in_runs, index);
		if (run && run->count == 1)
			run->stride = offset - run->offset;
		if (!run || run->first + run->count != (size_t)index ||
		    run->offset + run->count * run->stride != offset) {
			run = &qemu.runs[qemu.run_count++];
			*run = (struct run){.first = (size_t)index, .offset = offset};
		}
		run->count++;
	}
}

static bool locate_registers(struct fc_error *err)
{
	const struct arch *arch = qemu.machine->arch;
	struct guest *guest = qemu_guest_create();
	struct regs regs = {0};

	read_regs(guest, arch_all_regs(arch), &regs);
	regset_each (index, regs.known) {
		/* Register windows move the registers about. */
		if (index != REG_PC && !arch->regs[index].field && !guest_may_lack(arch, index) &&
		    !arch->has_register_windows)
			find_field((struct qemu_guest *)guest, index);
	}
	qemu.vectors = regset_and(arch_preserved_vectors(arch), regs.known);
	qemu.vectors_are_located =
		regset_any(qemu.vectors) && locate_second_halves((struct qemu_guest *)guest);
	qemu_guest_destroy(guest);
	find_runs(arch_regs_with_role(arch, ROLE_PRESERVED));
	int missing = regset_next(
		regset_minus(arch_all_regs(arch),
			     regset_or(regs.known, arch_regs_with_role(arch, ROLE_CONSTANT))),
		0);

	return missing < 0 ||
	       error_set(err, "its CPU has no register %s", arch->regs[missing].name);
}

bool qemu_probe(const struct machine *machine, struct fc_error *err)
{
	g_autofree char *getter = g_strconcat(machine->qemu_cpu, "_cpu_gdb_read_register", NULL);
	g_autofree char *setter = g_strconcat(machine->qemu_cpu, "_cpu_gdb_write_register", NULL);
	const struct source core = {.get = symbol(getter, err), .set = symbol(setter, err)};
	const uintptr_t *guest_base = symbol("guest_base", err);
	bool *has_xml = symbol("gdb_has_xml", err);

	qemu.machine = machine;
	qemu.singlestep = symbol("singlestep", err);
	qemu.loop_exit_restore = symbol("cpu_loop_exit_restore", err);
	if (!core.get || !core.set || !guest_base || !has_xml || !qemu.singlestep ||
	    !qemu.loop_exit_restore || !symbol("thread_cpu", err))
		return false;
	void **cpu = current_cpu();
	const size_t slot = find_list_slot(err);

	if (!slot)
		return false;
	qemu.env_offset = (uintptr_t)cpu[slot - ENV_BEFORE_SETS] - (uintptr_t)cpu;
	if (qemu.env_offset <= slot * sizeof(void *) || qemu.env_offset > MAX_CPU_SIZE)
		return error_set(err, "its CPUState has an unknown layout");
	qemu.guest_base = *guest_base;
	*has_xml = true; /* as after a debugger read target.xml; the numbering depends on it */
	for (int i = 0; i < machine->arch->reg_count; i++)
		find_source(i, core, cpu[slot]);
	return locate_registers(err);
}

uint64_t qemu_guest_base(void)
{
	return qemu.guest_base;
}

/* QEMU only tests the flag for zero, so it can count the threads that want it. */
static void add_steppers(int count)
{
	__atomic_add_fetch(qemu.singlestep, count, __ATOMIC_SEQ_CST);
}

void qemu_begin_stepping(void)
{
	add_steppers(1);
}

void qemu_end_stepping(void)
{
	add_steppers(-1);
}

/* This is how a faulting helper leaves: it restores the pc, which chained blocks do not store. */
void qemu_restart_block(void *host_pc)
{
	qemu.loop_exit_restore(current_cpu(), (uintptr_t)host_pc);
	g_assert_not_reached();
}
