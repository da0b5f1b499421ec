// An exception that leaves several of the stacks of -fsplit-stack.
#include <stdio.h>
struct D {
	~D()
	{
		fputs("", stderr);
	}
};
int (*volatile next)(int);
int r(int n)
{
	D d;
	volatile char b[3000];
	b[0] = n;
	if (!n)
		throw 1;
	return next(n - 1) + b[0];
}
int main()
{
	next = r;
	for (int i = 0; i < 5; i++)
		try {
			r(40);
		} catch (int) {
		}
}
