/*
 * With FRAME, a library whose f() begins the second page of its code. Without, a program that runs
 * argv[1]'s f(), puts argv[2]'s page in its place by the call that argv[3] names, and runs that.
 */
#ifdef FRAME
__attribute__((aligned(4096))) void first_page(void)
{
}

__attribute__((aligned(4096))) void f(void (*probe)(void))
{
	volatile char bytes[FRAME];

	bytes[0] = 1;
	probe();
	bytes[1] = 2;
}
#else
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

enum {
	PAGE = 4096
};

__attribute__((noipa)) void probe(void)
{
}

int main(__attribute__((unused)) int argc, char **argv)
{
	void (*f)(void (*)(void)) = dlsym(dlopen(argv[1], RTLD_NOW), "f");
	const int moves = strcmp(argv[3], "mmap") != 0;
	Dl_info library;

	f(probe);
	dladdr(f, &library);
	void *page = mmap(moves ? NULL : f, PAGE, PROT_READ | PROT_EXEC,
			  MAP_PRIVATE | (moves ? 0 : MAP_FIXED), open(argv[2], O_RDONLY),
			  (char *)f - (char *)library.dli_fbase);

	if (strcmp(argv[3], "mremap") == 0) {
		page = mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, f);
	} else if (moves) {
		const int id = shmget(IPC_PRIVATE, PAGE, 0700);

		memcpy(shmat(id, NULL, 0), page, PAGE);
		page = shmat(id, f, SHM_REMAP);
		shmctl(id, IPC_RMID, NULL);
	}
	/* This also makes QEMU forget what it has translated there. */
	if (page != f || mprotect(page, PAGE, PROT_NONE) ||
	    mprotect(page, PAGE, PROT_READ | PROT_EXEC))
		return 1;
	f(probe);
	return 0;
}
#endif
