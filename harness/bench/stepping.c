/*
 * stepping bare N    steps a child N times, and reads its registers at each stop
 * stepping calls N   is that child: it makes calls for N rounds
 * stepping once N    works and makes system calls for N rounds, and calls `chosen` once
 */
#include <elf.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long sum;

__attribute__((noinline)) static void add(long value)
{
	sum += value;
}

__attribute__((noinline)) static void chosen(void)
{
	sum++;
}

static void calls(long rounds)
{
	for (long i = 0; i < rounds; i++)
		add(i);
}

static int bare(long steps)
{
	const pid_t pid = fork();
	long regs[128];

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGSTOP);
		calls(steps);
		_exit(0);
	}
	for (; steps && waitpid(pid, NULL, 0) == pid; steps--) {
		if (ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS,
			   &(struct iovec){.iov_base = regs, .iov_len = sizeof(regs)}) != 0 ||
		    ptrace(PTRACE_SINGLESTEP, pid, 0, 0) != 0)
			break;
	}
	if (pid > 0 && kill(pid, SIGKILL) == 0)
		waitpid(pid, NULL, 0);
	return steps != 0;
}

int main(int argc, char **argv)
{
	const long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	if (count <= 0)
		return 2;
	if (strcmp(argv[1], "bare") == 0)
		return bare(count);
	if (strcmp(argv[1], "calls") == 0) {
		calls(count);
		return 0;
	}
	for (long i = 0; i < count; i++) {
		calls(1000);
		getppid();
		if (i == count / 2)
			chosen();
	}
	return 0;
}
