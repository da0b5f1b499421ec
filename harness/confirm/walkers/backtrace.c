/* For libgcc and LLVM's libunwind. */
#include <stdio.h>
#include <unistd.h>
#include <unwind.h>

void walk(void);

static _Unwind_Reason_Code print(struct _Unwind_Context *context, void *left)
{
	dprintf(STDOUT_FILENO, "0x%lx\n", (unsigned long)_Unwind_GetIP(context));
	return --*(int *)left ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

void walk(void)
{
	_Unwind_Backtrace(print, &(int){20});
}
