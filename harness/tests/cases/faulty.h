/* For x86_64: a function whose CFI leaves out a push. */
__asm__(".pushsection .text; .globl faulty; .type faulty, @function\n"
	"faulty: .cfi_startproc; push %rbx; pop %rbx; ret; .cfi_endproc\n"
	".size faulty, . - faulty; .popsection");
void faulty(void) __asm__("faulty");
