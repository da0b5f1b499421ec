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

static void read_regs(struct guest *base, struct regset wanted, struct regs *regs)
{
	struct public_guest *guest = (struct public_guest *)base;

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
	}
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

	*guest = (struct public_guest){{read_regs, view_memory, read_name},
				       machine,
				       guest_base,
				       dlsym(RTLD_DEFAULT, "qemu_plugin_read_register"),
				       g_byte_array_new()};
	for (int index = REG_SP; index < arch->reg_count; index++) {
		find_register(guest, index, descriptors);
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
