/* Swift's convention lets a tail call move the return address, and clang's CFI does not follow. */
#define CC __attribute__((swiftasynccall, noinline))
volatile long sink;
__attribute__((noinline)) void mark(void)
{
	sink++;
}
CC void many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,
	     long l)
{
	mark();
	sink = a + b + c + d + e + f + g + h + i + j + k + l;
}
CC void few(long a)
{
	mark();
	return many(a, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
}
int main(int n, __attribute__((unused)) char **v)
{
	few(n);
	return 0;
}
