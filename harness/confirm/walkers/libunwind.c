/* libunwind's local unwinder. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <stdio.h>
#include <unistd.h>

void walk(void);

void walk(void)
{
	unw_context_t context;
	unw_cursor_t cursor;
	unw_word_t pc;

	unw_getcontext(&context);
	unw_init_local(&cursor, &context);
	for (int i = 0; i < 20 && unw_step(&cursor) > 0; i++) {
		unw_get_reg(&cursor, UNW_REG_IP, &pc);
		dprintf(STDOUT_FILENO, "0x%lx\n", (unsigned long)pc);
	}
}
