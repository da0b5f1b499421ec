/* Prints the pids of four children that never end: two spin, one sleeps and one waits. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(void)
{
	for (int i = 0; i < 4; i++) {
		if (fork())
			continue;
		printf("%d\n", getpid());
		fflush(stdout);
		for (volatile long n = 0;; n++)
			if (i == 1)
				pause(); /* a worker that waits for work */
			else if (i == 2)
				usleep(1000);
			else if (i == 3)
				for (;;)
					;
	}
	pause();
}
