#include "harness/unwind/inner.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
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

bool inner_file_open(struct inner_file *inner, const char *path, uint64_t offset)
{
	const uint64_t page = (uint64_t)getpagesize();
	struct stat info;

	if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || offset >= (uint64_t)info.st_size)
		return false;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint8_t header[sizeof(Elf64_Ehdr)];

	for (uint64_t base = offset - offset % page; fd >= 0 && base; base -= page) {
		if (pread(fd, header, sizeof(header), (off_t)base) != sizeof(header) ||
		    memcmp(header, ELFMAG, SELFMAG) != 0)
			continue;
		const uint64_t rest = (uint64_t)info.st_size - base, size = size_by_header(header);

		*inner = (struct inner_file){.base = base,
					     .size = size && size < rest ? size : rest};
		inner->bytes = mmap(NULL, inner->size, PROT_READ, MAP_PRIVATE, fd, (off_t)base);
		return inner->bytes != MAP_FAILED;
	}
	return false;
}

void inner_file_close(struct inner_file *inner)
{
	munmap((void *)inner->bytes, inner->size);
}
