#include "generators/recorder/engines/native_start.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/native.h"
#include "harness/base/io.h"

static const uintptr_t OPTIONS = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
				 PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
				 PTRACE_O_TRACESECCOMP;

static int await_status(pid_t pid)
{
	int status = 0;

	while (waitpid(pid, &status, __WALL) < 0 && errno == EINTR)
		;
	return status;
}

static void end_child(pid_t pid)
{
	kill(pid, SIGKILL);
	while (WIFSTOPPED(await_status(pid)))
		;
}

static bool seize(pid_t pid, struct fc_error *err)
{
	if (ptrace(PTRACE_SEIZE, pid, 0, OPTIONS) == 0)
		return true;
	const int cause = errno;
	g_autofree char *scope = NULL;

	if (g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL) &&
	    *scope >= '2')
		return error_set(err, "ptrace is forbidden here, as kernel.yama.ptrace_scope is %c",
				 *scope);
	return error_set(
		err,
		"ptrace is forbidden here (%s), as it is under a container's seccomp profile, "
		"an emulator or another tracer",
		g_strerror(cause));
}

static bool can_step(pid_t pid, struct fc_error *why)
{
	struct __ptrace_syscall_info info;
	struct utsname host;

	if (!seize(pid, why))
		return false;
	uname(&host);
	ptrace(PTRACE_INTERRUPT, pid, 0, 0);
	await_status(pid);
	if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), &info) < 0)
		return error_set(why, "the native engine needs Linux 5.3 or later, not %s",
				 host.release);
	return ptrace(PTRACE_SINGLESTEP, pid, 0, 0) == 0 ||
	       error_set(why, "the kernel of this %s machine cannot single-step (%s)", host.machine,
			 g_strerror(errno));
}

bool native_examine(const struct arch *arch, struct fc_error *why)
{
	const pid_t pid = fork();
	struct utsname host;

	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(0);
	}
	if (pid < 0)
		return error_set(why, "cannot start a process (%s)", g_strerror(errno));
	const bool steps = can_step(pid, why);

	end_child(pid);
	uname(&host);
	return steps &&
	       (native_of(arch)->is_host ||
		error_set(why, "the native engine cannot run %s programs on this %s machine",
			  arch->name, host.machine));
}

const struct arch *native_arch_of(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf32_Ehdr header; /* these fields lie alike in both classes, and in our own byte order */

	return fd >= 0 && io_read_all(fd, &header, sizeof(header))
		       ? arch_by_elf(header.e_machine, header.e_ident[EI_CLASS],
				     header.e_ident[EI_DATA])
		       : NULL;
}

/* The numbers are the first program's. One for another target just stops at some other calls. */
static bool install_filter(const struct machine *machine)
{
	const struct syscall_numbers *calls = &machine->syscalls;
	/* rt_sigprocmask has the number after rt_sigaction. */
	const int numbers[] = {calls->mmap,	    calls->munmap,
			       calls->mremap,	    native_of(machine->arch)->mprotect,
			       calls->rt_sigaction, calls->rt_sigaction + 1};
	struct sock_filter code[ARRAY_LEN(numbers) + 3] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
	unsigned short size = 1;

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		code[size++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, numbers[i],
							    ARRAY_LEN(numbers) - i, 0);
	code[size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	code[size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE);
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){.len = size, .filter = code}) == 0;
}

/* On TALK it waits for a byte, and sends whether it has a filter, and then why exec has failed. */
static _Noreturn void become_program(const struct launch *launch, char **envp, bool wants_filter,
				     int talk)
{
	const struct record_options *options = launch->options;
	bool is_filtered;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	/* So that two runs have the same addresses. */
	personality((unsigned)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
	close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
	if (options->guest_output_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!io_read_all(talk, &is_filtered, 1))
		_exit(127);
	is_filtered = wants_filter && install_filter(launch->machine);
	io_write_all(talk, &is_filtered, 1);
	execve(launch->program, (char **)options->argv, envp);
	io_write_all(talk, &errno, sizeof(errno));
	_exit(127);
}

/* False if it has ended instead. */
static bool await_exec(pid_t pid)
{
	for (int status; WIFSTOPPED(status = await_status(pid));) {
		if (status >> 16 == PTRACE_EVENT_EXEC)
			return true;
		ptrace(PTRACE_CONT, pid, 0, status >> 16 ? 0 : (uintptr_t)WSTOPSIG(status));
	}
	return false;
}

static bool explain_failure(const struct launch *launch, int talk, struct fc_error *err)
{
	const char *loader = launch_loader(launch);
	int cause = ECANCELED;

	io_read_all(talk, &cause, sizeof(cause));
	if (cause == ENOENT && loader)
		return error_set(err,
				 "%s needs the loader %s, which this machine lacks; install its C "
				 "library, link it statically, or leave out --engine",
				 launch->program, loader);
	return error_set(err, "the kernel cannot run %s (%s); leave out --engine to use QEMU",
			 launch->program, g_strerror(cause));
}

bool native_start(const struct launch *launch, bool wants_filter, struct native_start *started,
		  struct fc_error *err)
{
	g_autoptr(GPtrArray) envp = g_ptr_array_new();
	int talk[2] = {-1, -1};

	if (launch->options->environment)
		g_ptr_array_extend(envp, launch->options->environment, NULL, NULL);
	g_ptr_array_add(envp, NULL);
	const pid_t pid =
		socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, talk) == 0 ? fork() : -1;
	const int cause = errno;
	AUTO_CLOSE int ours = talk[0];

	if (pid == 0) {
		close(ours);
		become_program(launch, (char **)envp->pdata, wants_filter, talk[1]);
	}
	io_close(&talk[1]);
	if (pid < 0)
		return error_set(err, "cannot start a process (%s)", g_strerror(cause));
	if (!seize(pid, err)) {
		end_child(pid);
		return false;
	}
	*started = (struct native_start){.pid = pid};
	io_write_all(ours, "", 1);
	const bool runs = await_exec(pid);

	io_read_all(ours, &started->is_filtered, 1);
	return runs || explain_failure(launch, ours, err);
}
