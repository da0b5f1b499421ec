/* A tool for `core@` that misbehaves in the way that its first argument names. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static char bytes[65536];

	alarm(50);
	memset(bytes, 'x', sizeof(bytes));
	if (!strcmp(argv[1], "hang"))
		pause();
	while (!strcmp(argv[1], "floodline"))
		write(1, bytes, sizeof(bytes));
	while (!strcmp(argv[1], "flooderr"))
		write(2, bytes, sizeof(bytes));
	if (!strcmp(argv[1], "nothing"))
		return fputs("error: cannot open\n", stderr) >= 0;
	if (!strcmp(argv[1], "fork") && !fork())
		sleep(50);
	puts("#0 0x401000");
	return 0;
}
