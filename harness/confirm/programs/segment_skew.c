/* lld gives the code another difference of address and file offset than the first segment. */
/* @target x86_64 */
/* @flags -fpie */
/* @link -fpie -pie -fuse-ld=lld */
/* @libraries spin.S */
#include <dlfcn.h>

void inner(void);

void inner(void)
{
	((void (*)(void))dlsym(dlopen("./0.so", RTLD_NOW), "spin"))();
	__asm__ volatile("");
}
