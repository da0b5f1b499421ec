/* x86_64: a longjmp whose CFI describes its destination calls a helper, in which a handler abandons
 * it. */
#include <setjmp.h>
#include <signal.h>

__asm__(".text\n"
	"save: .cfi_startproc\n"
	"	lea 8(%rsp), %rax; mov %rax, (%rdi); mov (%rsp), %rax; mov %rax, 8(%rdi)\n"
	"	xor %eax, %eax; ret\n"
	"	.cfi_endproc; .type save, @function; .size save, . - save\n"
	"own_longjmp: .cfi_startproc; .cfi_def_cfa %rdi, 0\n"
	"	push %rdi; call helper; pop %rdi\n"
	"	mov (%rdi), %rsp; mov $1, %eax; jmp *8(%rdi)\n"
	"	.cfi_endproc; .type own_longjmp, @function; .size own_longjmp, . - own_longjmp");
__attribute__((returns_twice)) int save(void **place);
void own_longjmp(void **place);
void helper(void);

static sigjmp_buf out;
static void *place[2];
static volatile int turn;

static void escape(__attribute__((unused)) int number)
{
	siglongjmp(out, 1);
}

void helper(void)
{
	if (turn != 2)
		raise(SIGUSR1);
}

int main(void)
{
	signal(SIGUSR1, escape);
	sigsetjmp(out, 1);
	save(place);
	if (++turn < 4)
		own_longjmp(place);
	return 0;
}
