#include "generators/recorder/truth/vdso.h"

#include <fcntl.h>

#include "generators/recorder/truth/memory.h"
#include "harness/base/io.h"

/* The first stack holds argc, the arguments and the environment, each list ended by 0, then this.
 */
static uint64_t auxiliary_value(struct shadow *shadow, uint64_t wanted)
{
	const struct machine *machine = shadow->context->machine;
	const uint64_t word = machine->arch->word_size;
	uint64_t at = shadow_reg(shadow, REG_SP) + machine->stack_reach;

	for (at += (memory_word(shadow, at) + 2) * word; memory_word(shadow, at);)
		at += word;
	for (uint64_t type; (type = memory_word(shadow, at + word)) != AT_NULL; at += 2 * word) {
		if (type == wanted)
			return memory_word(shadow, at + 2 * word);
	}
	return 0;
}

/* QEMU's gen-vdso stretches the one loaded segment over the whole file, section headers and all. */
static uint64_t image_size(struct shadow *shadow, uint64_t start)
{
	const struct arch *arch = shadow->context->machine->arch;
	const bool wide = arch->word_size == 8;
	const uint64_t segments =
		start + memory_word(shadow, start + (wide ? offsetof(Elf64_Ehdr, e_phoff)
							  : offsetof(Elf32_Ehdr, e_phoff)));
	uint8_t type[sizeof(Elf32_Word)];

	for (uint64_t at = segments; at < start + GUEST_PAGE_SIZE &&
				     memory_read(&(struct memory){shadow}, at, type, sizeof(type));
	     at += wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)) {
		if (load_uint(type, sizeof(type), arch->big_endian) == PT_LOAD)
			return memory_word(shadow, at + (wide ? offsetof(Elf64_Phdr, p_filesz)
							      : offsetof(Elf32_Phdr, p_filesz)));
	}
	return 0;
}

void vdso_announce(struct shadow *shadow, const char *path)
{
	struct shadow_context *context = shadow->context;
	const uint64_t start = auxiliary_value(shadow, AT_SYSINFO_EHDR);
	const uint64_t size = start ? image_size(shadow, start) : 0;

	if (!size || !memory_is_readable(context, start + size - 1))
		return;
	const uint8_t *image = shadow->guest->view_memory(shadow->guest, start, size);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

	/* Without a copy it is code with no module, which every report counts as no-cfi. */
	if (!image || fd < 0 || !io_write_all(fd, image, size))
		return;
	g_mutex_lock(&context->lock);
	codemap_add_image(&context->codemap, start, size, QEMU_VDSO_MAPPING, path);
	g_mutex_unlock(&context->lock);
}
