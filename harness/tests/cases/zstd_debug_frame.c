/* clang's CFI for the tail calls of choose is wrong on x86_64. */
volatile long sink;
__attribute__((noinline)) void warm(void)
{
	sink++;
}
__attribute__((noinline)) void left(long v)
{
	sink += v;
}
__attribute__((noinline)) void right(long v)
{
	sink -= v;
}
__attribute__((noinline)) void choose(long v, int side)
{
	warm();
	if (side)
		left(v);
	else
		right(v);
}
int main(int n, char **v)
{
	choose(5, n);
	choose(7, n - 1);
	return 0;
}
