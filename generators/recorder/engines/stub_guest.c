#include "generators/recorder/engines/stub_guest.h"

#include <stdlib.h>

#include "generators/recorder/engines/visitor.h"
#include "generators/recorder/truth/codemap.h"

static bool fetch_reg(struct stub_guest *guest, int index)
{
	const struct arch *arch = guest->machine->arch;
	const struct stub_place *place = &guest->places[index];
	struct buffer single = {0};

	if (place->number == NO_STUB_NUMBER)
		return guest_may_lack(arch, index);
	if (place->size && place->g_offset + place->size <= guest->core.size)
		return guest_decode_reg(arch, index, guest->core.bytes + place->g_offset,
					place->size, &guest->cached);
	stub_request(guest->stub, "p%x", place->number);
	const bool decoded =
		stub_reply_bytes(guest->stub, &single) &&
		guest_decode_reg(arch, index, single.bytes, single.size, &guest->cached);

	guest->second_halves[index] = arch_second_half(arch, single.bytes, single.size);

	/* In QEMU 11.1 another register has taken the number of Power's v0, which stays unknown. */
	const bool is_another = single.size && arch->regs[index].role == ROLE_SCRATCH;

	buffer_deinit(&single);
	return decoded || is_another || guest_may_lack(arch, index);
}

static uint64_t reg_value(struct stub_guest *guest, int index)
{
	if (!regset_has(guest->cached.known, index) && !fetch_reg(guest, index) &&
	    !guest->unreadable)
		guest->unreadable = guest->machine->arch->regs[index].name;
	return guest->cached.value[index];
}

static void read_regs(struct guest *base, struct regset wanted, struct regs *regs)
{
	struct stub_guest *guest = (struct stub_guest *)base;

	regset_each (index, wanted) {
		const uint64_t value = reg_value(guest, index);

		if (regset_has(guest->cached.known, index))
			regs_set(regs, index, value);
	}
}

static bool read_second_halves(struct guest *base, uint64_t *halves)
{
	struct stub_guest *guest = (struct stub_guest *)base;
	const struct regset vectors = arch_preserved_vectors(guest->machine->arch);

	regset_each (index, vectors) {
		reg_value(guest, index);
		*halves++ = guest->second_halves[index];
	}
	return true;
}

static bool send_bytes(struct stub *stub, const char *request, const uint8_t *bytes, size_t size)
{
	g_autoptr(GString) digits = g_string_new(NULL);

	for (size_t i = 0; i < size; i++)
		g_string_append_printf(digits, "%02x", bytes[i]);
	return strcmp(stub_request(stub, "%s%s", request, digits->str), "OK") == 0;
}

static bool write_single(struct stub_guest *guest, int index, uint64_t value,
			 const uint64_t *halves)
{
	const struct arch *arch = guest->machine->arch;
	g_autofree char *request = g_strdup_printf("P%x=", guest->places[index].number);
	struct buffer single = {0};

	stub_request(guest->stub, "p%x", guest->places[index].number);
	bool is_written =
		stub_reply_bytes(guest->stub, &single) && single.size >= arch->regs[index].size;

	if (is_written) {
		visitor_encode_reg(arch, index, value, single.size < 16 ? NULL : halves,
				   single.bytes);
		is_written = send_bytes(guest->stub, request, single.bytes, single.size);
	}
	buffer_deinit(&single);
	return is_written;
}

/* A `G` stops at the last register that changes, since to write some of the others has effects. */
void stub_guest_write_regs(struct guest *base, const struct regs *regs, const uint64_t *halves)
{
	struct stub_guest *guest = (struct stub_guest *)base;
	const struct arch *arch = guest->machine->arch;
	size_t core_end = 0;

	regset_each (index, regs->known) {
		const struct stub_place *place = &guest->places[index];

		regset_remove(&guest->cached.known, index);
		if (place->size && place->g_offset + place->size <= guest->core.size) {
			visitor_encode_reg(arch, index, regs->value[index], NULL,
					   guest->core.bytes + place->g_offset);
			core_end = MAX(core_end, place->g_offset + place->size);
		} else if (!write_single(guest, index, regs->value[index], halves)) {
			guest->unreadable = arch->regs[index].name;
		}
	}
	if (!core_end)
		return;
	if (!send_bytes(guest->stub, "G", guest->core.bytes, core_end))
		guest->unreadable = arch->regs[regset_next(regs->known, 0)].name;
	guest->core.size = 0;
	stub_request(guest->stub, "g");
	stub_reply_bytes(guest->stub, &guest->core);
}

static const uint8_t *view_memory(struct guest *base, uint64_t address, size_t size)
{
	struct stub_guest *guest = (struct stub_guest *)base;
	struct buffer bytes = {0};

	buffer_reserve(&bytes, size);
	bool whole = stub_read_memory(guest->stub, address, size, &bytes);

	g_ptr_array_add(guest->views, bytes.bytes);
	return whole ? bytes.bytes : NULL;
}

static void read_name(struct guest *guest, char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/comm", ((struct stub_guest *)guest)->pid);
	g_autofree char *text = NULL;
	gsize size;

	/* The file ends in a newline. */
	if (g_file_get_contents(path, &text, &size, NULL))
		g_strlcpy(name, text, MIN(size, THREAD_NAME_SIZE));
}

uint64_t stub_guest_reg(struct stub_guest *guest, int dwarf)
{
	return reg_value(guest, arch_reg_by_dwarf(guest->machine->arch, dwarf));
}

void stub_guest_init(struct stub_guest *guest, struct stub *stub, const struct machine *machine)
{
	*guest = (struct stub_guest){{read_regs, view_memory, read_name, read_second_halves},
				     stub,
				     machine,
				     .views = g_ptr_array_new_with_free_func(free)};
}

void stub_guest_deinit(struct stub_guest *guest)
{
	buffer_deinit(&guest->core);
	g_ptr_array_unref(guest->views);
}

uint64_t stub_guest_refresh(struct stub_guest *guest)
{
	g_ptr_array_set_size(guest->views, 0);
	guest->cached.known = (struct regset){0};
	struct buffer before = guest->core;
	const uint64_t pc_before = guest->cached.value[REG_PC];

	guest->core = (struct buffer){0};
	stub_request(guest->stub, "g");
	guest->unchanged = stub_reply_bytes(guest->stub, &guest->core) &&
			   before.size == guest->core.size &&
			   memcmp(before.bytes, guest->core.bytes, before.size) == 0;
	buffer_deinit(&before);
	const uint64_t pc = reg_value(guest, REG_PC);

	/* In QEMU 11.1, sparc64's reply lacks the pc. */
	guest->unchanged &= pc == pc_before;
	return pc;
}

void stub_guest_read_code(void *context, uint64_t pc, uint8_t *code)
{
	struct stub_guest *guest = context;
	size_t size = MAX_INSN_SIZE;
	const uint8_t *bytes = view_memory(&guest->guest, pc, size);

	if (!bytes) {
		size = MIN(size, GUEST_PAGE_SIZE - pc % GUEST_PAGE_SIZE);
		bytes = view_memory(&guest->guest, pc, size);
	}
	memset(code, 0, MAX_INSN_SIZE);
	if (bytes)
		memcpy(code, bytes, size);
}
