#include "generators/recorder/engines/plugin/qemu_public.h"

#include <dlfcn.h>
#include <glib.h>
#include <sys/prctl.h>

/*
 * qemu_plugin_reg_descriptor. Later releases add fields, so an array's
 * element size is asked for.
 */
struct descriptor {
	void *handle;
	const char *name, *feature;
};

struct public_guest {
	struct guest guest;
	const struct machine *machine;
	uint64_t guest_base;
	/* Its result changed its meaning between releases, and the array's length says as much. */
	void (*read_register)(void *handle, GByteArray *bytes);
	GByteArray *bytes;
	struct regset present;
	void *handles[MAX_REGS];
	struct regs kept;
	struct regset vectors;		    /* the preserved ones */
	uint64_t second_halves[MAX_REGS];   /* of those, as of their latest reading */
	struct regset keepable, by_bit[64]; /* the latter by their bits in `written` */
	uint64_t written;		    /* since `kept` was last brought up to date */
};

bool qemu_public_available(void)
{
	return dlsym(RTLD_DEFAULT, "qemu_plugin_get_registers") &&
	       dlsym(RTLD_DEFAULT, "qemu_plugin_read_register");
}

uint64_t qemu_public_guest_base(const struct qemu_plugin_insn *insn)
{
	return (uintptr_t)qemu_plugin_insn_haddr(insn) - qemu_plugin_insn_vaddr(insn);
}

static void ask_qemu(struct public_guest *guest, struct regset wanted, struct regs *regs)
{
	const struct regset readable = regset_and(wanted, guest->present);
	int latest = -1;

	regset_each (index, readable) {
		/* The fields of a condition register share one read. */
		if (latest < 0 || guest->handles[latest] != guest->handles[index]) {
			guest->bytes->len = 0;
			guest->read_register(guest->handles[index], guest->bytes);
		}
		latest = index;
		guest_decode_reg(guest->machine->arch, index, guest->bytes->data, guest->bytes->len,
				 regs);
		guest->second_halves[index] = arch_second_half(
			guest->machine->arch, guest->bytes->data, guest->bytes->len);
	}
}

void qemu_public_forget(struct guest *guest, uint64_t written)
{
	((struct public_guest *)guest)->written |= written;
}

static void confirm_kept(const struct public_guest *guest, struct regset known,
			 const struct regs *now)
{
	regset_each (index, known) {
		if (now->value[index] != guest->kept.value[index])
			g_error("framecheck missed a write to %s; report this, and use --engine "
				"gdb",
				guest->machine->arch->regs[index].name);
	}
}

static void read_regs(struct guest *base, struct regset wanted, struct regs *regs)
{
	struct public_guest *guest = (struct public_guest *)base;
	const struct regset keepable = regset_and(wanted, guest->keepable);
	struct regs *kept = &guest->kept;

	if (!regset_any(keepable)) {
		ask_qemu(guest, wanted, regs);
		return;
	}
	for (; guest->written; guest->written &= guest->written - 1)
		kept->known =
			regset_minus(kept->known, guest->by_bit[__builtin_ctzll(guest->written)]);
	/* A sample, which alone asks for sp too, is read afresh. So each tests may_write(). */
	if (regset_has(wanted, REG_SP)) {
		ask_qemu(guest, wanted, regs);
		confirm_kept(guest, regset_and(keepable, kept->known), regs);
		return;
	}
	ask_qemu(guest, regset_minus(keepable, kept->known), kept);
	ask_qemu(guest, regset_minus(wanted, keepable), regs);
	regs->known = regset_or(regs->known, keepable);
	regset_each_quickly (index, keepable)
		regs->value[index] = kept->value[index];
}

static bool read_second_halves(struct guest *base, uint64_t *halves)
{
	struct public_guest *guest = (struct public_guest *)base;
	struct regs regs;

	regs.known = (struct regset){0};
	read_regs(base, guest->vectors, &regs);
	regset_each_quickly (index, guest->vectors)
		*halves++ = guest->second_halves[index];
	return true;
}

static void note_keepable(struct public_guest *guest, int index)
{
	const struct arch *arch = guest->machine->arch;
	const struct reg *reg = &arch->regs[index];
	const int first =
		arch->first_vector && reg->dwarf >= arch->first_vector ? arch->first_vector : 0;

	if (!guest->machine->may_write || reg->role != ROLE_PRESERVED)
		return;
	const uint64_t bit = reg->field	       ? WRITES_FIELDS
			     : reg->dwarf < 32 ? writes_integer(reg->dwarf)
					       : writes_float(reg->dwarf - first);

	regset_add(&guest->keepable, index);
	regset_add(&guest->by_bit[__builtin_ctzll(bit)], index);
}

static const uint8_t *view_memory(struct guest *guest, uint64_t address, UNUSED size_t size)
{
	return (const uint8_t *)(uintptr_t)(((struct public_guest *)guest)->guest_base + address);
}

static void read_name(UNUSED struct guest *guest, char *name)
{
	prctl(PR_GET_NAME, name);
}

/* By name, since the numbering is not part of the interface. */
static void find_register(struct public_guest *guest, int index, GArray *descriptors)
{
	const size_t stride = g_array_get_element_size(descriptors);

	for (guint i = 0; i < descriptors->len; i++) {
		const struct descriptor *candidate = (const void *)(descriptors->data + i * stride);

		if (machine_reg_is_named(guest->machine, index, candidate->name)) {
			guest->handles[index] = candidate->handle;
			regset_add(&guest->present, index);
			return;
		}
	}
}

struct guest *qemu_public_guest_create(const struct machine *machine, uint64_t guest_base,
				       struct fc_error *err)
{
	GArray *(*get_registers)(void) = dlsym(RTLD_DEFAULT, "qemu_plugin_get_registers");
	g_autoptr(GArray) descriptors = get_registers();
	struct public_guest *guest = g_new(struct public_guest, 1);
	const struct arch *arch = machine->arch;

	*guest = (struct public_guest){{read_regs, view_memory, read_name, read_second_halves},
				       machine,
				       guest_base,
				       dlsym(RTLD_DEFAULT, "qemu_plugin_read_register"),
				       g_byte_array_new()};
	guest->vectors = arch_preserved_vectors(arch);
	for (int index = REG_SP; index < arch->reg_count; index++) {
		find_register(guest, index, descriptors);
		note_keepable(guest, index);
		if (!regset_has(guest->present, index) && !guest_may_lack(arch, index)) {
			error_format(err, "its CPU has no register %s", arch->regs[index].name);
			qemu_public_guest_destroy(&guest->guest);
			return NULL;
		}
	}
	return &guest->guest;
}

void qemu_public_guest_destroy(struct guest *guest)
{
	if (guest)
		g_byte_array_unref(((struct public_guest *)guest)->bytes);
	g_free(guest);
}
