/* A hook overwrites the saved return address of its caller. Build it with frame pointers. */
void *real_return;
__asm__(".text\n.type tramp,@function\ntramp: jmp *real_return(%rip)\n.size tramp,.-tramp\n");
extern char tramp[];
volatile int sink;
__attribute__((noinline)) void hook(void **slot)
{
	real_return = *slot;
	*slot = tramp;
}
__attribute__((noinline)) void traced(void)
{
	hook((void **)__builtin_frame_address(0) + 1);
	sink++;
}
__attribute__((noinline)) void later(void)
{
	sink++;
}
int main(void)
{
	traced();
	later();
	return 0;
}
