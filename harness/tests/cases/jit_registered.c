/*
 * Copies the code of an object file, runs it, and tells unwinders of its CFI in the way that the
 * first argument names. Then: the file; the offset and size of its .text and .eh_frame; and the
 * offset of the header of .text. The object's only relocation is its one FDE's start.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void __register_frame(void *);
void __deregister_frame(void *);

struct jit_code_entry {
	struct jit_code_entry *next, *previous;
	const char *file;
	uint64_t size;
};

struct {
	uint32_t version, action;
	struct jit_code_entry *relevant, *first;
} __jit_debug_descriptor = {.version = 1};

__attribute__((noinline)) void __jit_debug_register_code(void)
{
	__asm__ volatile("" ::: "memory");
}

static _Alignas(8) char file[1 << 16];

int main(int argc, char **argv)
{
	struct jit_code_entry entry = {.file = file};
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *code = page + 256, *frames = page + 2048;

	entry.size = read(open(argv[2], O_RDONLY), file, sizeof(file));
	memcpy(code, file + atol(argv[3]), atol(argv[4]));
	memcpy(frames, file + atol(argv[5]), atol(argv[6]));
	__builtin___clear_cache(page, page + 4096);
	int32_t *start = (int32_t *)(frames + 4 + *(uint32_t *)frames + 8);

	*start = (int32_t)(code - (char *)start);
	if (!strcmp(argv[1], "gdb")) {
		((Elf64_Shdr *)(file + atol(argv[7])))->sh_addr = (uintptr_t)code;
		__jit_debug_descriptor.relevant = __jit_debug_descriptor.first = &entry;
		__jit_debug_descriptor.action = 1;
		__jit_debug_register_code();
	} else {
		if (!strcmp(argv[1], "late"))
			((void (*)(void))code)();
		__register_frame(frames);
		if (!strcmp(argv[1], "withdrawn"))
			__deregister_frame(frames);
	}
	((void (*)(void))code)();
	return 0;
}
