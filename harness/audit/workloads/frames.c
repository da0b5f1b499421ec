/* One function for each shape of frame that compilers describe in a different way. */
#include "frames.h"

FRAME static long leaf_with_array(long n)
{
	volatile long values[48];

	for (long i = 0; i < n; i++)
		values[i] = i;
	return values[n - 1];
}

FRAME static long saves_integers(long a, long b, long c)
{
	long first = leaf_with_array(2);

	return first * a + leaf_with_array(3) * b + c;
}

FRAME static double saves_doubles(double a, double b)
{
	return (double)leaf_with_array(2) * a + b;
}

FRAME static long variable_frame(long size)
{
	char bytes[size];

	return touch(bytes) + size;
}

FRAME static long large_frame(long n)
{
	char bytes[40000];

	return touch(bytes) + n;
}

/* Its second way out needs .cfi_remember_state; the last branch never runs. */
FRAME static long two_exits(long n)
{
	long first = leaf_with_array(2);

	if (__builtin_expect(n & 1, 0))
		return saves_integers(n + 100, first + 200, 300);
	if (n > 1000)
		return large_frame(first);
	return first + n;
}

FRAME static long recursive(long depth)
{
	if (!depth)
		return 7;
	long below = recursive(depth - 1);

	KEEP(below);
	return below + depth;
}

long frames_run(long seed)
{
	long total = saves_integers(seed + 10, seed + 20, seed + 30);

	total += (long)saves_doubles(1.5, 2.5);
	total += variable_frame(seed * 16) + large_frame(seed + 40);
	return total + two_exits(seed) + two_exits(seed + 1) + recursive(seed);
}
