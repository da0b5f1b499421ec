/*
 * Runs the code of an object file, and only then describes it in a jitdump. The arguments: "once",
 * "twice" (with other code at that address too) or "cut"; the file; the offset and size of its
 * .text and .eh_frame. The object's only relocations are its one FDE's start and size.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static _Alignas(8) char file[1 << 16];
static FILE *dump;

static void put32(uint32_t value)
{
	fwrite(&value, sizeof(value), 1, dump);
}

static void put64(uint64_t value)
{
	fwrite(&value, sizeof(value), 1, dump);
}

static void put_code(const char *code, size_t size, const char *frames, size_t frames_size)
{
	static const char header[20], name[] = "dumped";

	put32(4), put32(40 + frames_size + sizeof(header)), put64(0);
	put64(frames_size + sizeof(header)), put64(sizeof(header)), put64(0);
	fwrite(frames, 1, frames_size, dump);
	fwrite(header, 1, sizeof(header), dump);
	put32(0), put32(56 + sizeof(name) + size), put64(0), put32(getpid()), put32(getpid());
	put64((uintptr_t)code), put64((uintptr_t)code), put64(size), put64(1);
	fwrite(name, 1, sizeof(name), dump);
	fwrite(code, 1, size, dump);
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *code = page + 256, *frames = file + atol(argv[5]), name[32];
	const size_t size = atol(argv[4]);

	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	dump = fopen(name, "w+");
	mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
	read(open(argv[2], O_RDONLY), file, sizeof(file));
	memcpy(code, file + atol(argv[3]), size);
	__builtin___clear_cache(page, page + 4096);
	((void (*)(void))code)();
	const size_t start_at = 4 + *(uint32_t *)frames + 8;

	*(int32_t *)(frames + start_at) = -(int32_t)((size + 7) / 8 * 8 + start_at);
	*(uint32_t *)(frames + start_at + 4) = size;
	put32(0x4a695444), put32(1), put32(40), put32(0), put32(0), put32(getpid()), put64(0),
		put64(0);
	put_code(code, size, frames, atol(argv[6]));
	if (!strcmp(argv[1], "twice"))
		put_code(code, size - 1, frames, atol(argv[6]));
	if (!strcmp(argv[1], "cut"))
		put32(0);
	return fclose(dump);
}
