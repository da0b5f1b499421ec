/* A library is loaded at a page that is not aligned as its segments are, as glibc did before 2.35.
 */
/* @target x86_64 */
/* @libraries calls_back.S */
/* @library-flags -g -Wl,-z,max-page-size=0x10000 */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>

void inner(void);
void stop(void);

enum {
	PAGE = 0x1000,
	ALIGNMENT = 0x10000
};

static void set_alignment(Elf64_Ehdr *file, Elf64_Xword alignment)
{
	Elf64_Phdr *segments = (void *)((char *)file + file->e_phoff);

	for (int i = 0; i < file->e_phnum; i++) {
		if (segments[i].p_type == PT_LOAD)
			segments[i].p_align = alignment;
	}
}

/* Today's loader must not see the alignment, but the core and the file must have it. */
static struct link_map *load(void)
{
	Elf64_Ehdr *file =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, open("0.so", O_RDWR), 0);

#ifndef CONTROL
	set_alignment(file, PAGE);
#endif
	struct link_map *library = dlopen("./0.so", RTLD_NOW);

#ifndef CONTROL
	if (library->l_addr % ALIGNMENT == 0) { /* by luck, so take its last page away */
		char *place = (char *)library->l_ld;

		dlclose(library);
		(void)mmap(place, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		library = dlopen("./0.so", RTLD_NOW);
	}
#endif
	set_alignment(file, ALIGNMENT);
	munmap(file, PAGE);
	return library;
}

void inner(void)
{
	((void (*)(void (*)(void)))dlsym(load(), "call_back"))(stop);
	__asm__ volatile("");
}
