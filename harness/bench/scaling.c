/* Does N of one thing, to show what that thing costs: `scaling WHAT N`. It runs on the host's
 * target. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	PAGE = 4096,
	STACK_SIZE = 100 << 20,
	THREAD_STACK_SIZE = 1 << 18,
};

static long count;
static pthread_barrier_t all_started;

/* A new path through libc, and so some thousand samples. */
static long work(void)
{
	return printf("%f\n", 1.5);
}

static __attribute__((noinline)) long recurse(long depth)
{
	long result = depth ? recurse(depth - 1) : work();

	__asm__("" : "+r"(result));
	return result + 1;
}

static void *deep(void *unused)
{
	return (char *)unused + recurse(count);
}

static void *wide(void *unused)
{
	volatile char frame[count << 10];

	frame[0] = 1;
	frame[1] = (char)work();
	return (char *)unused + frame[0];
}

static void *wait_for_all(void *unused)
{
	pthread_barrier_wait(&all_started);
	return unused;
}

static int run_threads(void *(*function)(void *), long threads, size_t stack_size)
{
	pthread_t *all = calloc((size_t)threads, sizeof(*all));
	pthread_attr_t attributes;
	int failed = !all;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_size);
	pthread_barrier_init(&all_started, NULL, (unsigned)threads);
	for (long i = 0; !failed && i < threads; i++)
		failed = pthread_create(&all[i], &attributes, function, NULL);
	for (long i = 0; !failed && i < threads; i++)
		pthread_join(all[i], NULL);
	free(all);
	return failed;
}

static __attribute__((noinline)) void nothing(void)
{
	__asm__("");
}

static int run_pages(void)
{
	enum {
		CODE_SIZE = 16 /* enough for nothing() */
	};
	char *pages = mmap(NULL, (size_t)count * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (char *page = pages; page < pages + count * PAGE; page += PAGE) {
		memcpy(page, (const void *)nothing, CODE_SIZE);
		__builtin___clear_cache(page, page + CODE_SIZE);
		((void (*)(void))page)();
	}
	return 0;
}

/* ./0.so, ./1.so and so on, each closed before the next. */
static int run_modules(void)
{
	for (long i = 0; i < count; i++) {
		char path[32];

		snprintf(path, sizeof(path), "./%ld.so", i);
		void *library = dlopen(path, RTLD_NOW);

		if (!library)
			return 1;
		dlclose(library);
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	count = strtol(argv[2], NULL, 10);
	return strcmp(argv[1], "pages") == 0	 ? run_pages()
	       : strcmp(argv[1], "modules") == 0 ? run_modules()
	       : strcmp(argv[1], "threads") == 0
		       ? run_threads(wait_for_all, count, THREAD_STACK_SIZE)
	       : strcmp(argv[1], "depth") == 0 ? run_threads(deep, 1, STACK_SIZE)
					       : run_threads(wide, 1, STACK_SIZE);
}
