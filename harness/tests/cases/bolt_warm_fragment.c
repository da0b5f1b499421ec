/* BOLT 19 splits off route.warm, and gives it the CFA rsp+8 where it is rsp+32. */
volatile int open_ = 1;
__attribute__((noinline)) long leaf(long v)
{
	__asm__ volatile("");
	return v + 1;
}
long (*volatile hook)(long) = leaf;
__attribute__((noinline)) long route(long v, int rare)
{
	volatile long pad[2] = {1, 2};
	if (rare) {
		if (!open_)
			return 0;
		long kept = open_;
		v = hook(v) + kept;
	}
	return v + pad[0] + pad[1];
}
int main(void)
{
	long s = 0;
	for (int i = 0; i < 20000; i++)
		s += route(i, i % 1000 == 0);
	return s == 0;
}
