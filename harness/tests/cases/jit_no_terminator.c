/* x86_64. A table for __register_frame ends in a zero (zero), at a guard page (guard) or in other
 * bytes (junk), or has a wrong CIE pointer (damaged). A second argument takes a backtrace. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unwind.h>
void __register_frame(void *);
static _Unwind_Reason_Code step(struct _Unwind_Context *c, void *p)
{
	return _URC_NO_REASON;
}
static int walk;
static void callback(void)
{
	if (walk)
		_Unwind_Backtrace(step, 0);
}
int main(int argc, char **argv)
{
	static const uint8_t code[] = {0x53, 0xff, 0xd7, 0x5b,
				       0xc3}; /* push rbx; call *rdi; pop rbx; ret */
	uint8_t table[] = {20,	 0,  0,	   0,	 0,    0,    0, 0,    1, 'z', 'R',  0,	  1,
			   0x78, 16, 1,	   0,	 0x0c, 7,    8, 0x90, 1, 0,   0,    36,	  0,
			   0,	 0,  28,   0,	 0,    0,    0, 0,    0, 0,   0,    0,	  0,
			   0,	 5,  0,	   0,	 0,    0,    0, 0,    0, 0,   0x41, 0x0e, 16,
			   0x83, 2,  0x43, 0x0e, 8,    0xc3, 0, 0,    0, 0,   0,    0};
	uint8_t *text = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *pages = mmap(0, 8192, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *mode = argv[1];
	uint8_t *at = pages + 4096 - sizeof table - (strcmp(mode, "guard") ? 64 : 0);

	walk = argc > 2;
	mprotect(pages + 4096, 4096, PROT_NONE);
	if (!strcmp(mode, "junk"))
		memset(pages, 0x55, 4096);
	memcpy(text, code, sizeof code);
	memcpy(table + 32, &text, 8);
	if (!strcmp(mode, "damaged"))
		table[28] = 20; /* the FDE points into the middle of its CIE */
	memcpy(at, table, sizeof table);
	__register_frame(at);
	((void (*)(void (*)(void)))text)(callback);
	return 0;
}
