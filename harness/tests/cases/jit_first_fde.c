/* x86_64. Two JIT functions with right CFI, given in one of several lawful ways. With "wrong" as a
 * second argument the second function's CFI is wrong, so an audit that has read it must fail.
 *   cie      __register_frame(table), the usual libgcc way
 *   fde      __register_frame(first FDE): libgcc reads on to the terminator
 *   absptr   gdb's JIT interface, absolute FDE addresses
 *   textrel  gdb's JIT interface, FDE addresses relative to .text, as LuaJIT writes them */
#define _GNU_SOURCE
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unwind.h>
void __register_frame(void *);
struct entry {
	struct entry *next, *prev;
	void *file;
	uint64_t size;
};
struct {
	uint32_t version, action;
	struct entry *entry, *first;
} __jit_debug_descriptor = {1};
__attribute__((noipa)) void __jit_debug_register_code(void)
{
	__asm__ volatile("");
}
static struct {
	Elf64_Ehdr h;
	Elf64_Shdr s[4];
	char names[32];
	uint8_t table[256];
} file;
static uint8_t *at = file.table;
static void put(uint64_t v, int n)
{
	memcpy(at, &v, n);
	at += n;
}
static void bytes(const char *s, int n)
{
	memcpy(at, s, n);
	at += n;
}
static void finish(uint8_t *s)
{
	at += -(at - s) & 7;
	*(uint32_t *)s = at - s - 4;
}
static _Unwind_Reason_Code each(struct _Unwind_Context *c, void *n)
{
	++*(int *)n;
	return 0;
}
static int walks;
__attribute__((noipa)) void probe(void)
{
	int n = 0;
	if (walks) {
		_Unwind_Backtrace(each, &n);
		printf("libgcc: %d frames\n", n);
	}
}
int main(int c, char **v)
{
	const int rel = !strcmp(v[1], "textrel"), wrong = c > 2 && *v[2] == 'w', size = rel ? 4 : 8;
	uint8_t *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *fde[2];
	walks = c > 2 && *v[2] == 'b';
	put(0, 8);
	bytes("\1zR\0\1\x78\x10\1", 8);
	put(rel ? 0x23 : 0, 1);
	bytes("\x0c\7\x08\x90\1", 5);
	finish(file.table);
	for (int i = 0; i < 2; i++) {
		memcpy(code + 16 * i, "\x50\xff\xd7\x58\xc3", 5); /* push; call *%rdi; pop; ret */
		fde[i] = at;
		put(0, 4);
		put(at - file.table, 4);
		put(16 * i + (rel ? 0 : (uintptr_t)code), size);
		put(5, size);
		bytes(i && wrong ? "\0\x41\x0e\x18\x43\x0e\x08" : "\0\x41\x0e\x10\x43\x0e\x08", 7);
		finish(fde[i]);
	}
	if (!strcmp(v[1], "cie"))
		__register_frame(file.table);
	else if (!strcmp(v[1], "fde"))
		__register_frame(fde[0]);
	else {
		static struct entry e = {.file = &file, .size = sizeof file};
		memcpy(file.names, "\0.text\0.eh_frame\0.shstrtab", 27);
		file.h = (Elf64_Ehdr){{0x7f, 'E', 'L', 'F', 2, 1, 1},
				      ET_REL,
				      EM_X86_64,
				      1,
				      .e_shoff = 64,
				      .e_ehsize = 64,
				      .e_shentsize = 64,
				      .e_shnum = 4,
				      .e_shstrndx = 3};
		file.s[1] = (Elf64_Shdr){1, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, (uintptr_t)code,
					 0, 32,		.sh_addralign = 16};
		file.s[2] = (Elf64_Shdr){7,
					 SHT_PROGBITS,
					 SHF_ALLOC,
					 0,
					 file.table - (uint8_t *)&file,
					 at + 4 - file.table,
					 .sh_addralign = 8};
		file.s[3] = (Elf64_Shdr){17, SHT_STRTAB,       0, 0, file.names - (char *)&file,
					 27, .sh_addralign = 1};
		__jit_debug_descriptor.action = 1;
		__jit_debug_descriptor.entry = __jit_debug_descriptor.first = &e;
		__jit_debug_register_code();
	}
	for (int i = 0; i < 2; i++)
		((void (*)(void (*)(void)))(code + 16 * i))(probe);
}
