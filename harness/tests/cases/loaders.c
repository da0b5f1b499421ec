/* Calls `faulty` of ./libfaulty.so, which it reaches in the way that its argument names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SKIPPED = 1 << 16 /* bytes of an archive before the library; a whole page on every target */
};

static char image[1 << 18], path[64] = "./libfaulty.so";

/* A copy of the library in FD, at OFFSET. */
static int copy_to(int fd, long offset)
{
	const long size = read(open(path, O_RDONLY), image, sizeof(image));

	if (pwrite(fd, image, size, offset) != size)
		exit(10);
	sprintf(path, "/proc/self/fd/%d", fd);
	return fd;
}

static int unlinked_file(void)
{
	const int fd = open("copy.so", O_RDWR | O_CREAT | O_TRUNC, 0700);

	unlink("copy.so");
	return fd;
}

static void *load_and_call(void *unused)
{
	((void (*)(void))dlsym(dlopen(path, RTLD_NOW), "faulty"))();
	exit(0);
}

static void *after_first_thread(void *first)
{
	pthread_join((pthread_t)first, NULL);
	usleep(200000);
	return load_and_call(NULL);
}

/* Maps the copy by hand, closes it, and calls the code at that offset in the library. */
static int map_and_call(int fd, long offset, const char *entry)
{
	char *base = mmap(NULL, sizeof(image), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, offset);

	close(fd);
	((void (*)(void))(base + atol(entry)))();
	return 0;
}

int main(int argc, char **argv)
{
	const char *way = argv[1];
	char *again[] = {argv[0], "plain", NULL};
	pthread_t thread;
	pid_t child;

	if (!strcmp(way, "memfd"))
		copy_to(memfd_create("plugin", 0), 0);
	if (!strcmp(way, "deleted"))
		copy_to(unlinked_file(), 0);
	if (!strcmp(way, "closed"))
		return map_and_call(copy_to(unlinked_file(), 0), 0, argv[2]);
	if (!strcmp(way, "archive"))
		return map_and_call(copy_to(open("archive", O_RDWR | O_CREAT, 0700), SKIPPED),
				    SKIPPED, argv[2]);
	if (!strcmp(way, "chroot") && chroot("."))
		return 11;
	if (!strcmp(way, "thread")) {
		pthread_create(&thread, NULL, after_first_thread, (void *)pthread_self());
		pthread_exit(NULL);
	}
	if (!strcmp(way, "fork") && fork())
		return wait(NULL) < 0;
	if (!strcmp(way, "orphan") && fork())
		return 0;
	if (!strcmp(way, "exec"))
		return execv(argv[0], again);
	if (!strcmp(way, "spawn"))
		return posix_spawn(&child, argv[0], NULL, NULL, again, environ) || wait(NULL) < 0;
	if (!strcmp(way, "system"))
		return system(argv[2]);
	load_and_call(NULL);
}
