/* With clang's machine outliner, these share fragments that change preserved registers. */
volatile int a, b, c, d;
#define SAME   \
	a = 1; \
	b = 2; \
	c = 3; \
	d = 4; \
	a = 5; \
	b = 6;
__attribute__((noinline)) int ext(int v)
{
	return v + a;
}
#define LEAF(n)                                      \
	__attribute__((noinline)) int leaf##n(int v) \
	{                                            \
		SAME return v * n;                   \
	}
#define CALL(n)                                      \
	__attribute__((noinline)) int call##n(int v) \
	{                                            \
		int r = ext(v);                      \
		b = r;                               \
		c = r;                               \
		r += ext(r);                         \
		d = r;                               \
		a = r;                               \
		b = r;                               \
		return r * n + v;                    \
	}
LEAF(3) LEAF(5) LEAF(7) CALL(3) CALL(5) CALL(7) int main(int n, char **v)
{
	a = leaf3(n) + leaf5(n) + leaf7(n) + call3(n) + call5(n) + call7(n);
	return 0;
}
