/* A library takes the place of another, whose frame has another size. */
/* @target x86_64 */
/* @libraries spin.S spin.S */
#include <dlfcn.h>

void inner(void);

static void run(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	((void (*)(void))dlsym(library, "spin"))();
	dlclose(library);
}

void inner(void)
{
	run("./0.so");
	run("./1.so");
}
