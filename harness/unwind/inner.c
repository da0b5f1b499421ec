#include "harness/unwind/inner.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/cursor.h"
#include "harness/base/io.h"

/* Linkers put the section headers last. 0 if the file has none. */
static uint64_t size_by_header(const uint8_t *header)
{
	const bool wide = header[EI_CLASS] == ELFCLASS64, big = header[EI_DATA] == ELFDATA2MSB;

	if (wide)
		return load_uint(header + offsetof(Elf64_Ehdr, e_shoff), 8, big) +
		       load_uint(header + offsetof(Elf64_Ehdr, e_shnum), 2, big) *
			       sizeof(Elf64_Shdr);
	return load_uint(header + offsetof(Elf32_Ehdr, e_shoff), 4, big) +
	       load_uint(header + offsetof(Elf32_Ehdr, e_shnum), 2, big) * sizeof(Elf32_Shdr);
}

static enum fc_status read_inner(struct inner_file *inner, int fd, uint64_t base, uint64_t size)
{
	*inner = (struct inner_file){
		.base = base, .size = size, .bytes = size < SIZE_MAX / 2 ? malloc(size) : NULL};
	if (!inner->bytes)
		return FC_ERROR_MEMORY;
	if (lseek(fd, (off_t)base, SEEK_SET) >= 0 && io_read_all(fd, inner->bytes, size))
		return FC_OK;
	inner_file_close(inner);
	return FC_ERROR_FORMAT;
}

enum fc_status inner_file_open(struct inner_file *inner, const char *path, uint64_t offset)
{
	const uint64_t page = (uint64_t)getpagesize();
	struct stat info;

	if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || offset >= (uint64_t)info.st_size)
		return FC_ERROR_FORMAT;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint8_t header[sizeof(Elf64_Ehdr)];

	for (uint64_t base = offset - offset % page; fd >= 0 && base; base -= page) {
		if (pread(fd, header, sizeof(header), (off_t)base) != sizeof(header) ||
		    memcmp(header, ELFMAG, SELFMAG) != 0)
			continue;
		const uint64_t rest = (uint64_t)info.st_size - base, size = size_by_header(header);

		return read_inner(inner, fd, base, size && size < rest ? size : rest);
	}
	return FC_ERROR_FORMAT;
}

void inner_file_close(struct inner_file *inner)
{
	free(inner->bytes);
}
